"""Workspaces under the wrapper: each has a state of its own, and the engine knows which one it is in."""

import json

from harness.backend import state_bytes
from harness.machine import APPLY, BACKEND_FILE
from harness.scanner import leaks

NAMED = """
resource "terraform_data" "thing" { input = "in-${terraform.workspace}" }
output "where" { value = terraform_data.thing.output }
"""


def where(stack, **env):
    return stack.run("output", "-raw", "where", **env).out


def test_each_workspace_has_its_own_state_and_its_true_name(engine, machine):
    stack = machine.stack(main=NAMED)
    stack.apply()
    before = (stack / BACKEND_FILE).read_text()
    assert 'switched to workspace "dev"' in stack.run("workspace", "new", "dev").out
    assert stack.run("workspace", "list").out == "  default\n* dev\n\n"
    listed = {"format_version": "1.0", "workspaces": [{"name": "default"}, {"name": "dev", "is_current": True}]}
    assert stack.run("workspace", "list", "-json").json() == listed | {"diagnostics": []}
    assert stack.run("workspace", "show").out == "dev\n"
    stack.run("init")
    stack.run("plan", "-out=dev.plan")
    stack.refuses("apply", "dev.plan", saying=["another state"], TF_WORKSPACE="default")
    stack.run("apply", "dev.plan")
    stack.assert_no_changes()

    assert (where(stack), where(stack, TF_WORKSPACE="default")) == ("in-dev", "in-default")
    assert stack.state()["outputs"]["where"]["value"] == "in-dev"
    assert stack.versions(TF_WORKSPACE="default") == [1]
    assert (stack / BACKEND_FILE).read_text() == before
    assert leaks([stack.path, machine.home], {"state": "in-dev"}) == {}
    stack.bare("plan", code=1)

    stack.run("workspace", "select", "default")
    stack.refuses("workspace", "delete", "dev", saying=["still manages 1 resource", "-force"])
    stack.run("workspace", "delete", "-force", "dev")
    assert stack.run("workspace", "list").out == "* default\n\n"
    stack.run("workspace", "select", "-or-create", "dev")
    stack.run("plan", "-detailed-exitcode", code=2)
    stack.run("rollback", "1")
    stack.assert_no_changes()


def test_a_workspace_that_was_never_created_is_not_an_empty_state(stack):
    stack.run("init", TF_WORKSPACE="typo")
    for command in (["plan"], APPLY, ["output"], ["history"], ["workspace", "select", "typo"]):
        stack.refuses(*command, saying=['no workspace "typo"', "tfkeep workspace new typo"], TF_WORKSPACE="typo")
    stack.refuses("workspace", "new", "dev", saying=["TF_WORKSPACE"], TF_WORKSPACE="typo")
    stack.refuses("workspace", "new", "../dev", saying=["cannot be the name"])
    stack.refuses("workspace", "new", "default", saying=["already exists"])
    stack.refuses("workspace", "delete", "default", saying=["cannot be deleted"])
    assert stack.run("workspace", "list").out == "* default\n\n"


def test_a_lock_holds_one_workspace_and_can_be_broken(engine, stack):
    stack.run("init")
    stack.run("workspace", "new", "dev")
    with stack.backend() as rival:
        assert rival.lock("rivals-lock") == 200
        stack.refuses(*APPLY, saying=["locked by a test", "force-unlock rivals-lock"])
        stack.apply(TF_WORKSPACE="default")
        stack.refuses("workspace", "delete", "dev", saying=["locked"], TF_WORKSPACE="default")
        stack.run("force-unlock", "-force", "rivals-lock")
        stack.apply()
    assert stack.locks() == []


def test_modules_providers_and_the_users_cli_settings_work_in_a_workspace(engine, machine):
    stack = machine.stack(main='module "m" { source = "./m" }\noutput "id" { value = module.m.id }\n')
    stack.write("m/main.tf", 'resource "random_id" "r" { byte_length = 4 }\noutput "id" { value = random_id.r.hex }\n')
    stack.run("init")
    stack.run("workspace", "new", "dev")
    # With no TF_CLI_CONFIG_FILE, the engine reads this folder. It warns of an override that it has seen.
    override = {"dev_overrides": {"example.invalid/a/b": str(machine.home / "tmp")}}
    (machine.home / ".terraform.d").mkdir(exist_ok=True)
    (machine.home / ".terraform.d/own.tfrc.json").write_text(json.dumps({"provider_installation": [override]}))
    assert "example.invalid/a/b" in stack.apply(TF_CLI_CONFIG_FILE=None).out
    pulled = stack.run("state", "pull").json()
    assert len(pulled["outputs"]["id"]["value"]) == 8
    stack.run("state", "push", "-", stdin=json.dumps(pulled | {"serial": 40, "outputs": {}}).encode())
    assert stack.state()["outputs"] == {}


def test_a_stack_reads_the_outputs_of_the_same_workspace_in_another(machine):
    network = machine.stack("network", main=None)
    network.seed(state_bytes(where="default-network"))
    network.write("dev.json", state_bytes(where="dev-network").decode())
    network.run("workspace", "new", "-state=dev.json", "dev")
    reader = """
        data "terraform_remote_state" "network" {
          backend = "http"
          config  = { username = "outputs/../network@${terraform.workspace}" }
        }
        output "where" { value = data.terraform_remote_state.network.outputs.where }
    """
    app = machine.stack(main=reader)
    app.apply()
    app.run("workspace", "new", "dev")
    app.apply()
    assert (where(app), where(app, TF_WORKSPACE="default")) == ("dev-network", "default-network")
    app.run("workspace", "new", "test")
    app.refuses(*APPLY, saying=['no workspace "test"'])


def test_a_change_of_keys_covers_every_workspace(machine, stack):
    stack.seed(state_bytes(where="default"))
    for name in ("gone", "dev"):
        stack.run("workspace", "new", name)
        stack.seed(state_bytes(where=name))
    stack.run("workspace", "delete", "gone")
    key, recipient = machine.new_age_key("new.txt")
    both = key.read_text() + machine.key_file.read_text()
    stack.run("keys", "rotate", TFKEEP_KEYS=recipient, TFKEEP_AGE_KEY=both)
    machine.key_file.unlink()
    machine.env["TFKEEP_AGE_KEY_FILE"] = str(key)
    stack.run("workspace", "new", "gone")
    for name in ("default", "dev", "gone"):
        assert stack.export("--version", "1", TF_WORKSPACE=name) == state_bytes(where=name)


def test_all_workspaces_migrate_in_and_out(engine, machine):
    for name, backend in (("plain", ""), ("declared", 'terraform {\n backend "local" { path = "a.tfstate" }\n}\n')):
        stack = machine.stack(name, main=NAMED + backend)
        stack.bare("init")
        stack.bare(*APPLY)
        stack.bare("workspace", "new", "unused")
        stack.bare("workspace", "new", "dev")
        stack.bare(*APPLY)
        lineage = stack.bare("state", "pull").json()["lineage"]
        stack.refuses("plan", saying=["tfkeep migrate"])

        assert "terraform.tfstate.d" in stack.run("migrate").err
        assert stack.run("workspace", "list").out == "  default\n* dev\n  unused\n\n"
        assert stack.state()["lineage"] == lineage
        stack.assert_no_changes()
        stack.assert_no_changes(TF_WORKSPACE="default")

    stack = machine.stack("plain", main=NAMED)
    stack.run("eject")
    assert stack.bare("workspace", "list").out == "  default\n* dev\n  unused\n\n"
    for name in ("default", "dev"):
        stack.bare("plan", "-detailed-exitcode", TF_WORKSPACE=name)
