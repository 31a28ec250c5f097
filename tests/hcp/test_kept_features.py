"""Projects, renames, sets, modules, triggers, notifications and identity keys, wherever a store's contents go."""

import shutil
from pathlib import Path

import pytest
from harness.agents import RemoteWorkspace, archive_of
from harness.backend import state_bytes
from harness.processes import wait_until
from harness.scanner import found_in, leaks
from harness.server import OURS, Server
from harness.stores import on

pytestmark = pytest.mark.sanitised

FROZEN = Path(__file__).parents[1] / "fixtures/organization-2"
OPTIONS = ("--identity-issuer", "https://issuer.example.com")
SECRETS = {"set": "canary-of-a-set", "module": "canary-of-a-module", "url": "canary-of-a-url"}
MODULE = f"# {SECRETS['module']}\n"


def furnish(server):
    for words in (
        ("project", "create", "shop"),
        ("team", "create", "developers"),
        ("team", "add", "developers", "ada"),
        ("grant", "add", "team:developers", "write", "project:shop"),
        ("workspace", "create", "first", "--project", "shop"),
        ("workspace", "create", "network"),
        ("varset", "create", "shared", "--project", "shop"),
        ("varset", "put", "shared", "region", SECRETS["set"]),
        ("trigger", "add", "first", "--after", "network"),
        ("notification", "set", "first", "chat", f"http://127.0.0.1:1/{SECRETS['url']}", "--format", "slack"),
        ("identity", "rotate"),
    ):
        server.admin(*words)
    server.write("first", state_bytes(1, which="renamed"))
    server.admin("workspace", "rename", "first", "app")
    server.admin("workspace", "create", "first")
    server.write("first", state_bytes(1, which="its successor"))
    server.call(
        "PUT", f"{OURS}/organizations/default/modules/vpc/aws/1.0.0", archive_of({"README.md": MODULE, "a.tf": ""})
    )


def check(server):
    def listed(*words):
        return server.admin(*words, "--json").json()

    token = server.token("ada")
    assert server.read("app", token=token) == state_bytes(1, which="renamed")
    assert server.read("first") == state_bytes(1, which="its successor")
    assert server.request("GET", "/state/default/first", token=token).status == 403
    assert [one["value"] for one in listed("variable", "list", "app", "--all")] == [SECRETS["set"]]
    assert [one["after"] for one in listed("trigger", "list", "app")] == ["network"]
    [notification] = server.call(
        "GET", f"/api/v2/workspaces/{server.workspace('app')['id']}/notification-configurations"
    ).data
    assert notification["attributes"]["url"].endswith(SECRETS["url"])
    link = server.call("GET", "/api/registry/v1/modules/default/vpc/aws/1.0.0/download").headers["x-terraform-get"]
    assert found_in(server.call("GET", link, token=None).body, SECRETS) == {"module"}
    assert [key["status"] for key in listed("identity", "show")["keys"]][-2:] == ["current", "next"]


def signing_keys(server):
    return server.call("GET", "/.well-known/jwks").json()


def test_they_are_encrypted_and_outlast_a_new_key_a_backup_and_a_restore(new_server, machine, tmp_path):
    server = new_server(*OPTIONS)
    furnish(server)
    keys, store = signing_keys(server), {"TFKEEP_STORE": f"file://{server.data}/store"}
    new_key, recipient = machine.new_age_key("new-key.txt")
    old = server.shell.call("age-keygen", "-y", server.machine.key_file).out.strip()
    server.shell.run("keys", "add", "--all", recipient, **store)
    server.shell.run("keys", "remove", "--all", old, TFKEEP_AGE_KEY_FILE=new_key, **store)
    server.stop()
    server.machine.env["TFKEEP_AGE_KEY_FILE"] = str(new_key)
    check(server.start())

    server.shell.run("server", "backup", tmp_path / "backup", "--data", server.data)
    assert not leaks([server.data / "store", tmp_path / "backup"], SECRETS | {"key": "PRIVATE KEY"})
    spare = Server(tmp_path / "spare", *OPTIONS, TFKEEP_AGE_KEY_FILE=new_key)
    spare.shell.run("server", "restore", tmp_path / "backup", "--data", spare.data)
    with spare:
        check(spare)
        assert signing_keys(spare) == keys


@on("etcd")
def test_they_move_to_another_store_where_two_servers_share_them(store, new_server, tmp_path):
    server = new_server(*OPTIONS)
    furnish(server)
    server.shell.run("server", "backup", tmp_path / "backup", "--data", server.data)
    shared = store.settings() | {"TFKEEP_AGE_KEY_FILE": server.machine.key_file}
    first = Server(tmp_path / "first", *OPTIONS, **shared)
    first.shell.run("server", "restore", tmp_path / "backup", "--data", first.data)
    with first:
        second = new_server(*OPTIONS, **shared)
        check(first)
        check(second)
        first.admin("identity", "rotate")
        first.admin("workspace", "rename", "app", "again")
        first.admin("varset", "put", "shared", "region", "changed")
        assert signing_keys(second) == signing_keys(first) != signing_keys(server)
        assert second.request("GET", "/state/default/app").status == 422
        assert second.admin("variable", "list", "again", "--all", "--json").json()[0]["value"] == "changed"

        source, follower = RemoteWorkspace(first), RemoteWorkspace(second)
        follower.finish(follower.job("apply"))
        second.admin("trigger", "add", follower.name, "--after", source.name)
        source.finish(source.job("apply"))
        wait_until(lambda: len(follower.runs()) > 1, "the triggered run")
    second.stop()
    second.start()
    assert len(follower.runs()) == 2


def test_the_frozen_store_is_served(tmp_path):
    server = Server(tmp_path / "server", *OPTIONS, "--no-tls", TFKEEP_AGE_KEY_FILE=FROZEN / "key.txt")
    shutil.copytree(FROZEN / "data", server.data)
    with server:
        check(server)
