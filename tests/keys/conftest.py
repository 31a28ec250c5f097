import pytest
from harness.aws_user import User
from harness.proxy import Proxy


@pytest.fixture
def user(stack, aws):
    with Proxy(aws.url) as proxy:
        proxy.hook = User(stack, proxy, aws.new_key()["alias"])
        yield proxy.hook
