"""Folders whose backend is a tfkeep server, and moving to one."""

import json
from datetime import datetime

import pytest
from harness.machine import APPLY, BACKEND_FILE
from harness.old_bucket import WRITER
from harness.server import BLOCKS, OURS


@pytest.fixture
def server(shared_server, machine, name):
    shared_server.connect(machine, shared_server.token(name, "admin", f"{name}*"))
    return shared_server


def listed(server, name):
    return server.call("GET", f"{OURS}/organizations/default/workspaces/{name}/versions").json()


@pytest.mark.parametrize("kind", BLOCKS)
def test_the_same_commands_work_through_the_servers_api(kind, server, machine, name):
    server.create_workspace(name)
    stack = machine.stack(main=WRITER)
    stack.write("backend.tf", server.block(kind, name))
    assert stack.run("init").err == ""
    server.admin("variable", "set", name, "value", "--sensitive", stdin=b"known-only-as-a-variable")
    for value in ("first", "known-only-as-a-variable"):
        stack.apply(TF_VAR_value=value)
    assert not (stack / BACKEND_FILE).exists()
    assert stack.versions() == [1, 2]
    assert stack.export() == server.read(name)
    changes = stack.run("diff", "1", "--json").json()
    assert {one["address"] for one in changes} == {"output.secret", "output.value"}
    assert "known-only" not in json.dumps(changes) + stack.run("diff", "1", "2").out + stack.run("view").out
    assert stack.run("view").json()["tfkeep_version"] == 2
    assert "output.secret" in stack.run("secrets").out
    stack.run("rollback", "1")
    stack.assert_no_changes()
    assert stack.run("review", "--json").json()["verdict"] == "none"

    server.lock(server.workspace(name)["id"])
    assert [(one["state"], one["version"], one["status"]) for one in stack.run("states", "--json").json()] == [
        (name, 3, "locked")
    ]
    stack.run("locks", "--break", *stack.locks())
    assert not server.is_locked(name)

    server.connect(machine, server.token(f"{name}-reader", "read", name))
    assert stack.versions() == [1, 2, 3]
    stack.refuses("rollback", "2", saying=["write"])


def test_a_block_that_has_changed_since_init_names_no_workspace(server, machine, name):
    server.create_workspace(name)
    stack = server.stack(machine, "remote", name)
    stack.write("backend.tf", server.block("remote", f"{name}-other"))
    stack.refuses("rollback", "1", saying=["does not say which workspace"])


@pytest.mark.parametrize("kind", ["cloud", "remote"])
def test_review_of_remote_runs_needs_only_the_role_plan(kind, team, machine):
    team.agent()
    stack = team.stack(kind)
    if kind == "cloud":
        stack.run("plan", "-out=saved")
    team.server.connect(machine, team.server.token(f"{team.name}-pr", "plan", team.name))
    for arguments in ([], ["saved"]) if kind == "cloud" else ([],):
        assert "terraform_data.thing" in stack.run("review", *arguments).out


def test_from_s3_with_its_history(engine, server, bucket, name):
    stack = bucket.stack(name)
    stack.bare(*APPLY, TF_VAR_value="second")
    first = bucket.times(name)[0]
    stack.write(".gitignore", ".terraform/\n*_override.tf\n")
    stack.commit()
    for _ in range(2):
        stack.run("migrate", "--to", f"{server.url}/default", "--history", "--fence")
    assert len(listed(server, name)) == 2
    assert datetime.fromisoformat(listed(server, name)[0]["created"]) == first
    assert bucket.is_fenced(name)
    assert "zz_server_override.tf" in stack.git("status", "--porcelain").out
    stack.run("init")
    stack.assert_no_changes(TF_VAR_value="second")


def test_from_a_store_with_workspaces_and_then_from_their_folders(server, machine, shared_store, name):
    stack = machine.stack(name)
    stack.apply()
    stack.apply(TF_VAR_value="second")
    stack.run("workspace", "new", "prod")
    stack.apply(TF_VAR_value="prod")
    history = stack.run("history", "--json", TF_WORKSPACE="default").json()
    stack.run("migrate", "--from", shared_store["TFKEEP_STORE"], "--to", f"{server.url}/default")
    assert [one["created"] for one in listed(server, f"{name}.main")] == [one["created"] for one in history]
    assert [one["actor"] for one in listed(server, f"{name}.main")] == [one["actor"] or one["who"] for one in history]
    asked = stack.run("search", "second")
    assert "only the history of 2 states that left it" in asked.err
    stack.refuses(*APPLY, saying=[f"ejected to {server.url}/default/{name}"])

    machine.stack(".", main=None).run("migrate", "--all", "--to", f"{server.url}/default")
    assert len(listed(server, f"{name}.main")) == 2
    stack.run("init")
    stack.assert_no_changes(TF_VAR_value="prod")
    stack.assert_no_changes(TF_VAR_value="second", TF_WORKSPACE="main")


def test_another_state_on_the_server_is_never_buried(server, machine, name):
    server.create_workspace(name)
    server.stack(machine, "http", name, name="theirs").bare(*APPLY)
    stack = machine.stack(name)
    for command in (["init"], APPLY):
        stack.run(*command)
        stack.refuses("migrate", "--to", f"{server.url}/default", saying=["already has another state"])
    assert len(server.versions(name)) == 1
    stack.assert_no_changes()


def test_a_fence_that_readers_depend_on_is_not_left_to_freeze(server, bucket, name):
    stack = bucket.stack(name)
    stack.run("migrate", "--fence")
    stack.refuses("migrate", "--to", f"{server.url}/default", saying=["--outputs none"])
    stack.run("fence", "--outputs", "none")
    stack.run("migrate", "--to", f"{server.url}/default")


def test_environments_and_workspaces_each_get_a_name_of_their_own(server, bucket, machine, name):
    stack = machine.stack(name, WRITER)
    stack.write("backend.tf", bucket.block("x").replace('key = "x"', ""))
    for environment in ("dev", "prod"):
        stack.write(f"{environment}.hcl", f'key = "{environment}"')
        stack.bare("init", "-reconfigure", f"-backend-config={environment}.hcl")
        stack.bare(*APPLY, TF_VAR_value=environment)
    stack.bare("workspace", "new", "blue")
    stack.bare(*APPLY, TF_VAR_value="blue")
    stack.run("migrate", "--to", f"{server.url}/default", "--backend-config", "prod.hcl")
    stack.bare("workspace", "select", "default")
    stack.run("migrate", "--to", f"{server.url}/default", "--backend-config", "dev.hcl")
    for suffix, value in {"prod.main": "prod", "prod.blue": "blue", "dev": "dev"}.items():
        assert json.loads(server.read(f"{name}-{suffix}"))["outputs"]["value"]["value"] == value
    assert not (stack / "zz_server_override.tf").exists()
