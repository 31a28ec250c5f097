"""Whatever chose a state for the engine alone chooses the matching one in tfkeep, or stops the run."""

import shutil

import pytest
from harness.backend import state_bytes
from harness.machine import APPLY, BACKEND_FILE
from harness.scanner import leaks

PARTIAL = 'terraform {\n  backend "local" {}\n}\n'
UNKNOWN = ["are not those of", "migrate", "trust --new", "trust --backend"]


def with_path(path):
    return f'terraform {{\n  backend "local" {{ path = "{path}" }}\n}}\n'


def init_with(stack, environment, **options):
    return stack.run("init", "-reconfigure", f"-backend-config={environment}.hcl", **options)


def which(stack, **env):
    return stack.run("output", "-raw", "which", **env).out


@pytest.fixture
def stack(stack):
    """Has a partial backend, and for each of prod and dev a -backend-config file and an old state."""
    stack.write("backend.tf", PARTIAL)
    for name in ("prod", "dev"):
        stack.write(f"{name}.hcl", f'path = "../{name}.tfstate"\n')
        (stack / f"../{name}.tfstate").write_bytes(state_bytes(lineage=name, which=name))
    return stack


@pytest.mark.quick
def test_each_environment_is_migrated_and_then_chosen_by_its_usual_init(engine, stack, shared_store, new_machine):
    stack.run("migrate", "--backend-config", "prod.hcl")
    assert which(stack) == "prod"
    stack.refuses("init", "-reconfigure", "-backend-config=dev.hcl", saying=UNKNOWN)
    stack.refuses("plan", saying=UNKNOWN)

    stack.run("migrate", "--backend-config", "dev.hcl")
    assert 'using state "app-dev", which has the settings of dev' in stack.apply().err
    init_with(stack, "prod")
    assert (which(stack), stack.versions()) == ("prod", [1])

    stack.commit()
    clone = stack.clone(new_machine())
    clone.machine.env |= shared_store
    clone.refuses("init", saying=["choose none of: app, app-dev", "-backend-config"])
    clone.run("init", TF_CLI_ARGS_init="-backend-config path=../dev.tfstate")
    clone.assert_no_changes()


def test_a_new_environment_starts_only_when_asked_to(stack):
    stack.run("migrate", "--backend-config", "prod.hcl")
    stack.write("test.hcl", 'path = "../test.tfstate"\n')
    init_with(stack, "test", code=1)
    assert 'created state "app-test"' in stack.run("trust", "--new").err
    init_with(stack, "test")
    assert stack.versions() == []
    init_with(stack, "prod")
    assert which(stack) == "prod"


def test_environments_keep_their_own_workspaces_and_saved_plans(stack):
    for name in ("prod", "dev"):
        stack.run("migrate", "--backend-config", f"{name}.hcl")
    stack.refuses("plan", saying=["choose none of: app, app-dev", "Run `init`"])  # It had been initialised for prod.
    init_with(stack, "dev")
    stack.run("plan", "-out=dev.plan")
    stack.run("workspace", "new", "only-in-dev")
    stack.run("workspace", "select", "default")
    init_with(stack, "prod")
    assert stack.run("workspace", "list").out.split() == ["*", "default"]
    stack.run("apply", "dev.plan", code=1)
    assert stack.versions() == [1]


def test_a_name_that_contradicts_the_settings_is_refused(stack):
    for name in ("prod", "dev"):
        stack.run("migrate", "--backend-config", f"{name}.hcl", TFKEEP_NAME=name)
    init_with(stack, "dev")
    stack.refuses("plan", saying=['choose state "dev", but TFKEEP_NAME is "prod"'], TFKEEP_NAME="prod")
    assert stack.export(TFKEEP_NAME="prod") != stack.export()


def test_a_new_name_does_not_hide_an_environment_that_has_not_moved(stack):
    stack.run("migrate", "--backend-config", "prod.hcl", TFKEEP_NAME="prod")
    stack.refuses("init", "-reconfigure", "-backend-config=dev.hcl", saying=UNKNOWN, TFKEEP_NAME="dev")


def test_the_folders_name_does_not_choose_among_its_environments(stack):
    stack.write("tfkeep.toml", 'name = "app"\n')
    for name in ("prod", "dev"):
        stack.run("migrate", "--backend-config", f"{name}.hcl")
    stack.write("dev.hcl", 'path = "../renamed.tfstate"\n')
    init_with(stack, "dev", code=1)
    stack.refuses("trust", "--backend", saying=["several states", "TFKEEP_NAME"])
    stack.run("trust", "--backend", TFKEEP_NAME="app-dev")
    init_with(stack, "dev")
    assert which(stack) == "dev"
    shutil.rmtree(stack / ".terraform")
    stack.refuses("prune", saying=["several states"])


def test_the_same_settings_in_two_accounts_are_told_apart_by_name(stack):
    stack.run("migrate", "--backend-config", "prod.hcl", TFKEEP_NAME="one")
    (stack / "../prod.tfstate").write_bytes(state_bytes(lineage="other", which="other"))
    stack.run("migrate", "--backend-config", "prod.hcl", TFKEEP_NAME="other")
    assert (which(stack, TFKEEP_NAME="one"), which(stack, TFKEEP_NAME="other")) == ("prod", "other")
    stack.refuses("plan", saying=["fit several states"])


def test_a_fork_gets_its_own_state_once_its_settings_are_complete(stack, shared_store, new_machine):
    stack.commit()
    stack.run("migrate", "--backend-config", "prod.hcl")
    stack.commit()
    fork = stack.clone(new_machine())
    fork.machine.env |= shared_store
    fork.write("tfkeep.toml", 'name = "fork"\n')
    fork.refuses("trust", "--new", saying=["incomplete"])
    init_with(fork, "prod")
    fork.run("trust", "--new")
    init_with(fork, "prod")
    assert (fork.versions(), stack.versions()) == ([], [1])


def test_a_block_that_has_changed_stops_the_run_until_it_is_explained(stack):
    stack.write("backend.tf", with_path("../prod.tfstate"))
    stack.run("migrate")
    stack.write("backend.tf", with_path("../dev.tfstate"))
    for command in (["init"], APPLY, ["output"], ["workspace", "list"], ["exec", "true"], ["prune"], ["rollback", "1"]):
        stack.refuses(*command, saying=UNKNOWN)
    stack.run("trust", "--backend")
    assert which(stack) == "prod"
    (stack / "backend.tf").unlink()
    assert which(stack) == "prod"


def test_a_block_that_a_variable_completes_needs_a_name(stack):
    stack.write("backend.tf", 'variable "env" {}\n' + with_path("../${var.env}.tfstate"))
    stack.run("migrate", TF_VAR_env="prod", TFKEEP_NAME="prod")
    stack.refuses("plan", saying=["`path` is an expression", "TFKEEP_NAME"], TF_VAR_env="dev")
    assert which(stack, TF_VAR_env="prod", TFKEEP_NAME="prod") == "prod"


def test_an_address_in_a_variable_chooses_the_state_and_no_credential_is_kept(machine, shared_server, name):
    token = shared_server.token(name, "write", f"{name}*")
    shared_server.connect(machine, token)
    stack = machine.stack()
    stack.write("backend.tf", 'terraform {\n  backend "http" {}\n}\n')
    addresses = {one: f"{shared_server.url}/state/default/{name}-{one}" for one in ("prod", "dev")}
    for one in addresses:
        shared_server.write(f"{name}-{one}", state_bytes(lineage=one, which=one))

    stack.run("migrate", "--backend-config", f"password={token}", TF_HTTP_ADDRESS=addresses["prod"])
    assert which(stack, TF_HTTP_ADDRESS=addresses["prod"]) == "prod"
    stack.refuses("plan", saying=UNKNOWN, TF_HTTP_ADDRESS=addresses["dev"])
    stack.run("init", "-backend-config=password=a-rotated-password", TF_HTTP_ADDRESS=addresses["prod"])
    assert leaks([stack.path, machine.data], {"token": token[-32:], "next": "a-rotated-password"}) == {}


def test_a_backend_file_that_records_no_settings_still_works_and_can_be_told_them(stack):
    stack.run("migrate", "--backend-config", "prod.hcl")
    lines = (stack / BACKEND_FILE).read_text().replace("marker: 2", "marker: 1").splitlines(keepends=True)
    stack.write(BACKEND_FILE, "".join(line for line in lines if not line.startswith("# backend:")))
    assert "trust --backend" in init_with(stack, "prod").err
    assert "trust --backend" in stack.run("doctor").out
    stack.refuses("init", "-reconfigure", "-backend-config=dev.hcl", saying=["differs from that of the last `init`"])
    stack.refuses("plan", saying=["not initialised"])
    stack.run("trust", "--backend")
    assert "trust --backend" not in init_with(stack, "prod").err
    stack.refuses("init", "-reconfigure", "-backend-config=dev.hcl", saying=UNKNOWN)


@pytest.mark.usefixtures("shared_store")
def test_a_lost_backend_file_comes_back_with_every_environment(stack):
    for name in ("dev", "prod"):
        stack.run("migrate", "--backend-config", f"{name}.hcl")
    before = (stack / BACKEND_FILE).read_text()
    (stack / BACKEND_FILE).unlink()
    shutil.rmtree(stack / ".terraform")
    assert "has the states app, app-prod" in stack.run("trust").err
    assert (stack / BACKEND_FILE).read_text() == before


@pytest.mark.usefixtures("shared_store")
def test_environments_leave_together_and_each_comes_back_to_its_own_state(stack):
    for name in ("dev", "prod"):
        stack.run("migrate", "--backend-config", f"{name}.hcl")
    init_with(stack, "prod")
    stack.run("workspace", "new", "blue")
    stack.apply()
    stack.run("workspace", "select", "default")
    stack.refuses("eject", saying=["eject --all"])
    stack.run("eject", "--all")
    assert {file.stem for file in stack.path.glob("*.tfstate")} == {"app", "app-prod", "app-prod@blue"}

    (stack / "app-prod.tfstate").write_bytes(state_bytes(2, "prod", which="prod, later"))
    stack.run("migrate", "app-prod.tfstate", "--backend-config", "prod.hcl")
    assert (which(stack), stack.versions()) == ("prod, later", [1, 2])
    stack.refuses("init", "-reconfigure", "-backend-config=dev.hcl", saying=["ejected to", "app.tfstate"])


def test_a_state_that_comes_from_a_file_is_chosen_by_no_settings_until_it_is_told_them(stack):
    stack.run("migrate", "../prod.tfstate")
    assert which(stack) == "prod"
    stack.refuses("init", "-backend-config=prod.hcl", saying=UNKNOWN)
    stack.run("trust", "--backend")
    init_with(stack, "prod")
    stack.refuses("init", "-backend-config=dev.hcl", saying=UNKNOWN)
