"""moto, which stands in for AWS on loopback."""

import contextlib
import sys
from pathlib import Path

from harness.processes import free_port, server

REGION = "us-east-1"


def variables_for(url):
    """Those that send a program's calls to the mock at `url`."""
    return {"AWS_ENDPOINT_URL": url, "AWS_REGION": REGION, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}


def moto_command(port):
    # -P keeps the harness's own modules from hiding any that moto imports.
    return [sys.executable, "-P", Path(__file__).with_name("moto_server.py"), str(port)]


@contextlib.contextmanager
def mock_aws(folder, env):
    """Runs an empty one for the length of the block, and gives its URL."""
    port = free_port()
    with server(moto_command(port), port, folder / "moto.log", env):
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def mock_aws_for(machine):
    """The same, with `machine` pointed at it."""
    with mock_aws(machine.root, machine.env) as url:
        machine.env |= variables_for(url)
        yield url
