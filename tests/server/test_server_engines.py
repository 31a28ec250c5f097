"""Stock terraform and tofu against `tfkeep server`, under each block."""

import json
from secrets import token_hex

import pytest
from harness.backend import state_bytes
from harness.machine import APPLY, SIMPLE
from harness.scanner import found_in, leaks
from harness.server import BLOCKS, lock_info

pytestmark = pytest.mark.sanitised

each_block = pytest.mark.parametrize("block", BLOCKS)

OUTPUTS = """
output "hidden" {
  value     = "hidden-${var.value}"
  sensitive = true
}
output "long" { value = 12345678901234567890123 }
"""

ENCRYPTION = """
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = "a passphrase of the test's own"
      iterations = 200000
    }
    method "aes_gcm" "method" { keys = key_provider.pbkdf2.key }
    state { method = method.aes_gcm.method }
  }
}
"""


@pytest.fixture
def server(shared_server, machine, name):
    """The machine's user may write to the workspaces that start with `name`."""
    shared_server.connect(machine, shared_server.token(name, "write", f"{name}*"))
    return shared_server


def said(result):
    """Without the engines' line breaks."""
    return " ".join((result.out + result.err).replace("│", "").split())


def assert_nowhere(server, name, secrets):
    server.view(name)
    assert leaks([server.data / "store", server.log_file], secrets) == {}
    assert found_in(server.call("GET", "/metrics").body, secrets) == set()


@each_block
@pytest.mark.quick
def test_apply_output_pull_and_push_work_and_leave_no_secret_on_the_server(engine, block, server, machine, name):
    canary = machine.env["TF_VAR_value"] = f"canary-{token_hex(12)}"
    stack = server.stack(machine, block, name, main=SIMPLE + OUTPUTS)
    stack.bare(*APPLY)
    stack.bare("plan", "-detailed-exitcode")
    outputs = {key: output["value"] for key, output in stack.bare("output", "-json").json().items()}
    assert outputs == {"value": canary, "hidden": f"hidden-{canary}", "long": 12345678901234567890123}

    secrets = {"canary": canary, "token": machine.env["TF_HTTP_PASSWORD"].split("_")[-1]}
    assert found_in(server.read(name), secrets) == {"canary"}
    assert [resource["name"] for resource in server.view(name)["resources"]] == ["thing"]
    assert_nowhere(server, name, secrets)

    state = stack.bare("state", "pull").json()
    assert state["resources"] == json.loads(server.read(name))["resources"] != []
    state["serial"] += 1
    state["outputs"]["value"]["value"] = "pushed"
    stack.write("pushed.json", json.dumps(state))
    stack.bare("state", "push", "pushed.json")
    assert json.loads(server.read(name))["outputs"]["value"]["value"] == "pushed"

    (stack / "pushed.json").write_bytes(state_bytes(value="another lineage"))
    stack.bare("state", "push", "-force", "pushed.json", code=int(block == "cloud"))
    if block == "cloud":  # There the engines do not tell the server of -force.
        server.admin("workspace", "unlock", name)
        server.admin("workspace", "recover", name, *server.set_aside(name), "--force")
    assert json.loads(server.read(name))["lineage"] == "lineage-a"
    assert not server.is_locked(name)


@each_block
def test_outputs_that_tofu_sends_beside_its_own_encrypted_state_are_not_kept(block, server, machine, name):
    canary = machine.env["TF_VAR_value"] = f"canary-{token_hex(12)}"
    stack = server.stack(machine, block, name, main=SIMPLE + OUTPUTS + ENCRYPTION)
    stack.bare(*APPLY)
    assert stack.bare("output", "-raw", "hidden").out == f"hidden-{canary}"
    assert "encrypted_data" in json.loads(server.read(name))
    assert_nowhere(server, name, {"canary": canary})


@each_block
def test_anothers_lock_stops_an_apply_survives_it_and_yields_only_to_an_admin(engine, block, server, machine, name):
    stack = server.stack(machine, block, name)
    holder = server.token(f"{name}-holder", "write", name)
    server.call("LOCK", f"/state/default/{name}", lock_info("theirs"), token=holder)
    before = server.versions(name)

    refusal = said(stack.bare(*APPLY, code=1))
    assert "Error acquiring the state lock" in refusal
    assert block != "http" or f"user:{name}-holder" in refusal  # The other blocks show nothing of an answer.
    force_unlock = ("force-unlock", "-force", "theirs" if block == "http" else f"default/{name}")
    stack.bare(*force_unlock, code=1)
    assert server.workspace(name)["attributes"]["lock"]["owner"] == f"user:{name}-holder"
    assert server.versions(name) == before

    server.grant(f"user:{name}", "admin", name)
    stack.bare(*force_unlock)
    assert not server.is_locked(name)


@pytest.mark.parametrize("block", ["cloud", "remote"])
def test_workspaces_are_made_listed_selected_and_deleted(engine, block, server, machine, name):
    # `remote` hides its prefix from the names that the user sees.
    selection, shown = (f'tags = ["{name}"]', f"{name}-") if block == "cloud" else (f'prefix = "{name}-"', "")
    server.create_workspace(f"{name}-one")
    tag = {"data": [{"type": "tags", "attributes": {"name": name}}]}
    server.call("POST", f"/api/v2/workspaces/{server.workspace(f'{name}-one')['id']}/relationships/tags", tag)
    server.create_workspace(f"{name}other")
    stack = machine.stack()
    stack.write("backend.tf", server.block(block, workspaces=selection))
    stack.bare("init", "-input=false", TF_WORKSPACE=f"{shown}one")

    stack.bare("workspace", "new", f"{shown}two")
    stack.bare(*APPLY)
    assert stack.bare("workspace", "list").out.split() == [f"{shown}one", "*", f"{shown}two"]
    stack.bare("workspace", "select", f"{shown}one")
    assert stack.bare("output", "-json").json() == {}
    applied = server.read(f"{name}-two")

    stack.bare("workspace", "delete", f"{shown}two", code=1)
    assert "needs the role admin" in said(stack.bare("workspace", "delete", "-force", f"{shown}two", code=1))
    server.grant(f"user:{name}", "admin", f"{name}-two")
    stack.bare("workspace", "delete", "-force", f"{shown}two")
    assert stack.bare("workspace", "list").out.split() == ["*", f"{shown}one"]

    stack.bare("workspace", "new", f"{shown}two")
    assert json.loads(server.read(f"{name}-two"))["resources"] == []
    assert applied in server.versions(f"{name}-two")
    stack.bare("workspace", "select", f"{shown}one")
    stack.bare("workspace", "delete", f"{shown}two")


def test_every_block_sees_the_same_state(engine, server, machine, name):
    server.stack(machine, "cloud", name).bare(*APPLY)
    for block in ("http", "remote"):
        server.stack(machine, block, name, name=block).bare("plan", "-detailed-exitcode")


@pytest.mark.parametrize("role", ["outputs", "read"])
def test_remote_state_gives_outputs_and_resources_only_to_a_reader(engine, role, shared_server, machine, name):
    server = shared_server
    state = json.loads(state_bytes(vpc="vpc-123"))
    instances = [{"schema_version": 0, "attributes": {"id": "the-password"}}]
    provider = 'provider["terraform.io/builtin/terraform"]'
    state["resources"] = [
        {"mode": "managed", "type": "terraform_data", "name": "db", "provider": provider, "instances": instances}
    ]
    server.write(name, state)
    server.connect(machine, server.token(name, role, f"{name}*"))

    def consumer(workspace):
        remote = f'hostname = "{server.host}", organization = "default", workspaces = {{ name = "{workspace}" }}'
        configs = {"remote": remote, "http": f'address = "{server.url}/state/default/{workspace}"'}
        return "".join(
            f'data "terraform_remote_state" "{kind}" {{\nbackend = "{kind}"\nconfig = {{ {config} }}\n}}\n'
            f'output "{kind}" {{ value = data.terraform_remote_state.{kind}.outputs.vpc }}\n'
            for kind, config in configs.items()
        )

    stack = machine.stack(main=consumer(name))
    stack.bare(*APPLY)
    outputs = json.loads((stack / "terraform.tfstate").read_text())["outputs"]
    assert [outputs[kind]["value"] for kind in ("http", "remote")] == ["vpc-123", "vpc-123"]
    pulled = server.stack(machine, "cloud", name).bare("state", "pull").out
    assert "vpc-123" in pulled
    assert ("the-password" in pulled) == (role == "read")

    stack.write("main.tf", consumer(f"{name}-typo"))
    stack.bare(*APPLY, code=1)
    assert server.request("GET", f"/api/v2/organizations/default/workspaces/{name}-typo").status == 404


@each_block
def test_the_role_plan_plans_and_stores_nothing(block, shared_server, machine, name):
    shared_server.create_workspace(name)
    shared_server.connect(machine, shared_server.token(name, "plan", name))
    stack = shared_server.stack(machine, block, name)
    stack.bare("plan", "-detailed-exitcode", code=2)
    stack.bare(*APPLY, code=1)
    assert shared_server.versions(name) == []
    # Only the http backend says what a lock is for, so that the apply can be stopped before it begins.
    assert (stack / "errored.tfstate").exists() == shared_server.is_locked(name) == (block != "http")


@each_block
def test_a_workspace_that_is_not_the_users_never_looks_empty(block, server, machine):
    stack = machine.stack()
    stack.write("backend.tf", server.block(block, "not-theirs"))
    stack.bare("init", "-input=false", code=1)
    stack.bare("plan", "-lock=false", code=1)
