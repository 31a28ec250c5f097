"""Real Terragrunt, with TG_TF_PATH=tfkeep."""

import shutil

import pytest
from harness.backend import state_bytes
from harness.machine import BACKEND_FILE, SIMPLE
from harness.scanner import leaks

SOURCE = 'terraform { source = "../../module" }\n'
DEPENDENT = """
dependency "network" { config_path = "../network" }
inputs = { value = "${dependency.network.outputs.value}-and-app" }
"""
REMOTE_STATE = """
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_terragrunt_dir()}/old.tfstate" }
}
"""


@pytest.fixture
def live(machine):
    """The folder above the units. Their module is beside it."""
    machine.env |= {"TG_TF_PATH": "tfkeep", "TG_NON_INTERACTIVE": "true", "TG_NO_COLOR": "true"}
    machine.stack("module", main=SIMPLE)
    return machine.stack("live", main=None)


def unit(live, name, text=""):
    stack = live.machine.stack(f"live/{name}", main=None)
    stack.write("terragrunt.hcl", SOURCE + text)
    return stack


def follow_hint(stack, refusal, label):
    """Runs the command that a refusal gives after `label`."""
    stack.call(*refusal.err.split(label)[1].splitlines()[0].split())


def assert_no_changes(stack, *flags, **env):
    stack.call("terragrunt", "run", *flags, "--", "plan", "-detailed-exitcode", **env)


def test_run_all_passes_outputs_between_units_and_caches_hold_nothing(engine, machine, live):
    network, app = unit(live, "network"), unit(live, "app", DEPENDENT)
    live.call("terragrunt", "run", "--all", "apply")
    assert app.state()["outputs"]["value"]["value"] == "first-value-and-app"
    assert network.state()["outputs"]["value"]["value"] == "first-value"
    assert leaks([machine.root], {"output": "first-value-and-app"}) == {}

    shutil.rmtree(network / ".terragrunt-cache")
    assert_no_changes(live, "--all", "--source-update")
    assert app.versions() == network.versions() == [1]


def test_a_generated_backend_stops_the_run_until_it_is_migrated(live):
    network = unit(live, "network", REMOTE_STATE)
    network.call("terragrunt", "apply", "-auto-approve", TG_TF_PATH="tofu")
    old = (network / "old.tfstate").read_bytes()
    follow_hint(network, network.call("terragrunt", "plan", code=1), "Bring that state in:")
    assert_no_changes(network)
    app = unit(live, "app", DEPENDENT)
    shutil.rmtree(network / ".terragrunt-cache")
    app.call("terragrunt", "apply", "-auto-approve")
    assert app.state()["outputs"]["value"]["value"] == "first-value-and-app"
    assert (network / "old.tfstate").read_bytes() == old


def test_a_new_unit_with_a_generated_backend_uses_tfkeep_once_trusted(live):
    network = unit(live, "network", REMOTE_STATE)
    network.run("trust", "--new")
    network.call("terragrunt", "apply", "-auto-approve")
    assert network.resources() == {"thing"}
    assert not (network / "old.tfstate").exists()


@pytest.mark.parametrize(
    "source", [SOURCE, 'terraform { source = "../..//module" }\n', ""], ids=["module", "subfolder", "none"]
)
def test_another_download_folder_needs_a_backend_file_in_the_unit(machine, live, source):
    machine.env["TG_DOWNLOAD_DIR"] = str(machine.root / "downloads")
    network = unit(live, "network")
    network.write("terragrunt.hcl", source)
    if not source:
        network.write("main.tf", SIMPLE)
    assert "tfkeep trust --new" in network.call("terragrunt", "apply", "-auto-approve", code=1).err
    assert not machine.data.exists()

    network.run("trust", "--new")
    network.call("terragrunt", "apply", "-auto-approve")
    assert network.resources() == {"thing"}
    assert "unit's own folder" in network.call("terragrunt", "run", "--", "eject", code=1).err
    assert_no_changes(network, "--source-update")


@pytest.mark.quick
def test_a_saved_plan_is_encrypted_and_applies(live):
    network = unit(live, "network")
    live.call("terragrunt", "run", "--all", "--out-dir", live / "plans", "plan")
    (plan,) = (live / "plans").rglob("*.tfplan")
    assert plan.read_bytes().startswith(b"age-encryption.org/v1")
    live.call("terragrunt", "run", "--all", "--out-dir", live / "plans", "apply")
    assert network.resources() == {"thing"}


def test_an_ejected_unit_keeps_its_state_under_plain_terragrunt(live):
    network = unit(live, "network")
    network.call("terragrunt", "apply", "-auto-approve")
    assert "`remote_state`" in network.run("eject").err
    assert not (network / BACKEND_FILE).exists()
    assert_no_changes(network, TG_TF_PATH="tofu")


def test_a_local_state_in_the_cache_is_migrated(live):
    network = unit(live, "network")
    network.call("terragrunt", "apply", "-auto-approve", TG_TF_PATH="tofu")
    network.refuses("migrate", saying=["terragrunt run --no-auto-init -- migrate"])
    follow_hint(network, network.call("terragrunt", "plan", code=1), "Bring it in:")
    assert_no_changes(network, "--source-update")


def test_a_run_without_terragrunt_does_not_hide_a_units_backend_behind_a_new_state(live):
    network = unit(live, "network", REMOTE_STATE)
    network.write("main.tf", SIMPLE)
    for command in (["init"], ["plan"], ["exec", "true"]):
        network.refuses(*command, saying=["Terragrunt unit", "TG_TF_PATH=tfkeep"])
    assert not (network / BACKEND_FILE).exists()


def test_a_stray_errored_state_in_the_cache_is_recovered(live):
    network = unit(live, "network")
    network.call("terragrunt", "init")
    (copy,) = (network / ".terragrunt-cache").rglob("main.tf")
    copy.with_name("errored.tfstate").write_bytes(state_bytes())
    follow_hint(network, network.call("terragrunt", "plan", code=1), "Run:")
    assert network.export() == state_bytes()


def test_a_pulled_state_is_migrated_from_the_units_own_folder(machine, live):
    machine.env["TG_DOWNLOAD_DIR"] = str(machine.root / "downloads")
    network = unit(live, "network", REMOTE_STATE)
    network.call("terragrunt", "apply", "-auto-approve", TG_TF_PATH="tofu")
    pulled = network.call("terragrunt", "run", "--", "state", "pull", TG_TF_PATH="tofu").stdout
    network.run("migrate", "-", stdin=pulled)
    assert_no_changes(network)
    assert network.export() == pulled


def test_the_units_of_a_stack_keep_their_states_when_they_are_generated_again(live, shared_store, new_machine):
    live.write("unit/terragrunt.hcl", "")
    live.write("unit/main.tf", SIMPLE)
    live.write("prod/terragrunt.stack.hcl", 'unit "app" {\n  source = "../unit"\n  path = "app"\n}\n')
    live.write(".gitignore", ".terragrunt-*\n")
    live.git("init")
    prod = live.machine.stack("live/prod", main=None)
    prod.call("terragrunt", "stack", "run", "apply")
    prod.call("terragrunt", "stack", "clean")
    assert "No changes" in prod.call("terragrunt", "stack", "run", "plan").out
    live.commit()
    other = new_machine()
    other.env |= shared_store | {name: value for name, value in live.machine.env.items() if name.startswith("TG_")}
    live.clone(other)
    assert "No changes" in other.stack("clone/prod", main=None).call("terragrunt", "stack", "run", "plan").out


@pytest.mark.parametrize("generates", [True, False], ids=["generated block", "arguments"])
def test_a_unit_whose_remote_state_follows_a_variable_never_uses_the_other_state(live, generates):
    text = REMOTE_STATE.replace("old.tfstate", '${get_env("STAGE")}.tfstate')
    network = unit(live, "network", text if generates else text.replace("generate =", "# generate ="))
    if not generates:
        live.write("../module/backend.tf", 'terraform {\n  backend "local" {}\n}\n')
    network.call("terragrunt", "apply", "-auto-approve", TG_TF_PATH="tofu", STAGE="prod")
    network.call("terragrunt", "run", "--no-auto-init", "--", "migrate", STAGE="prod")
    assert_no_changes(network, STAGE="prod")
    assert "are not those of" in network.call("terragrunt", "plan", code=1, STAGE="dev").err
    assert_no_changes(network, STAGE="prod")
