"""What else comes along with a state, and what stays behind."""

from datetime import datetime

import pytest
from harness.machine import APPLY, BACKEND_FILE
from harness.old_bucket import WRITER
from harness.proxy import Proxy, Reply

ENCRYPTION = """
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = "a long enough test phrase"
      iterations = 200000
    }
    method "aes_gcm" "method" { keys = key_provider.pbkdf2.key }
    state { method = method.aes_gcm.method }
  }
}
"""


def history(stack):
    return stack.run("history", "--json").json()


def values(stack):
    return [
        stack.run("export", "--version", str(number)).json()["outputs"]["value"]["value"] for number in stack.versions()
    ]


def test_the_versions_of_an_s3_object_come_with_their_times(engine, bucket):
    stack = bucket.stack("app")
    stack.bare(*APPLY, TF_VAR_value="second")
    current = bucket.get("app")
    bucket.put("app", b"not a state")
    bucket.put("app", current)
    bucket.put("app-2", current)
    stack.bare(*APPLY, TF_VAR_value="third")
    times = bucket.times("app")
    stack.run("migrate", "--history", "--fence")
    assert values(stack) == ["first", "second", "third"]
    assert [datetime.fromisoformat(one["created"]) for one in history(stack)[:2]] == times[:2]
    assert [one["operation"] for one in history(stack)] == ["history", "history", "migrate"]
    stack.assert_no_changes(TF_VAR_value="third")


def test_a_history_that_is_cut_short_is_not_used_and_goes_on(bucket, servers):
    stack = bucket.stack("app")
    for value in ("second", "third"):
        stack.bare(*APPLY, TF_VAR_value=value)
    second = bucket.s3.list_object_versions(Bucket=bucket.name, Prefix="app")["Versions"][1]["VersionId"]
    with Proxy(servers("s3").url) as proxy:
        denied = Reply(403, b"<Error><Code>AccessDenied</Code></Error>")
        proxy.hook = lambda request: denied if second in request.path else request.forward()
        stack.refuses("migrate", "--history", saying=["cannot read the history"], AWS_ENDPOINT_URL=proxy.url)
    assert not (stack / BACKEND_FILE).exists()
    stack.refuses("trust", saying=["only a part of its history"])
    stack.run("migrate", "--history")
    assert values(stack) == ["first", "second", "third"]


@pytest.mark.parametrize("kind", ["cloud", "remote"])
def test_from_a_tfe_api_history_comes_and_variables_are_listed(engine, kind, machine, shared_server, name):
    shared_server.create_workspace(name)
    shared_server.connect(machine, shared_server.token(name, "admin", name))
    stack = shared_server.stack(machine, kind, name, main=WRITER)
    for value in ("first", "second"):
        stack.bare(*APPLY, TF_VAR_value=value)
    shared_server.admin("variable", "set", name, "API_TOKEN", "--env", "--sensitive", stdin=b"never-shown-value")
    before = history(stack)
    said = stack.run("migrate", "--history", "--fence").err
    assert f"{name}: API_TOKEN (environment, sensitive)" in said
    assert "never-shown-value" not in said
    assert values(stack) == ["first", "second"]
    assert history(stack)[0]["created"] == before[0]["created"]
    stack.apply(TF_VAR_value="third")
    assert b"third" in shared_server.read(name)
    assert b"only-in-a-resource" not in shared_server.read(name)
    stack.run("eject", "--to-backend")
    stack.bare("init")
    stack.bare("plan", "-detailed-exitcode", TF_VAR_value="third")


def test_a_state_that_tofu_encrypts_comes_over_encrypted(bucket):
    stack = bucket.stack("app", WRITER + ENCRYPTION)
    stack.bare(*APPLY, TF_VAR_value="second")
    lineage = stack.bare("state", "pull").json()["lineage"]
    stack.refuses("migrate", "--fence", saying=["tofu encrypts"])
    for _ in range(2):
        stack.run("migrate", "--history")
    assert stack.versions() == [1, 2]
    assert "encrypted_data" in stack.state()
    assert stack.state()["lineage"] == lineage
    stack.assert_no_changes(TF_VAR_value="second")


def test_a_backend_with_no_history_to_read_says_so(stack):
    stack.bare(*APPLY)
    stack.refuses("migrate", "--history", saying=["only the s3, azurerm, gcs, cloud and remote"])
    assert not (stack / BACKEND_FILE).exists()
