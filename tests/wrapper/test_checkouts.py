"""A folder keeps its link to its state through git, exports and CI, and a copy does not take the link along."""

import shutil

import pytest
from harness.backend import state_bytes
from harness.machine import BACKEND_FILE

USUAL_GITIGNORE = ".terraform/\n*.tfstate\noverride.tf\n*_override.tf\n"
COPIED = ["moved here, or copied?", "tfkeep trust --new"]


def committed(stack):
    return stack.git("ls-files").out.split()


def copy_of(stack, machine, name):
    copy = machine.stack(name, main=None)
    shutil.copytree(stack.path, copy.path, ignore=shutil.ignore_patterns(".git", ".terraform"), dirs_exist_ok=True)
    return copy


@pytest.mark.parametrize("place", ["folder", "repository", "before git init", "the user's own rules"])
def test_a_plain_git_add_commits_the_backend_file_whatever_ignores_overrides(machine, place):
    top, stack = machine.stack("top", main=None), machine.stack("top/envs/prod")
    rules = {"folder": stack / ".gitignore", "the user's own rules": machine.home / "config/git/ignore"}
    top.write(rules.get(place, ".gitignore"), USUAL_GITIGNORE.replace("\n", "\r\n"))
    stack.write("my_override.tf", "")
    if place != "before git init":
        top.git("init")
    stack.seed(state_bytes())
    top.commit()
    assert f"envs/prod/{BACKEND_FILE}" in committed(top)
    assert "envs/prod/my_override.tf" not in committed(top)


def test_doctor_reports_a_backend_file_that_git_ignores_and_init_mends_it(stack):
    stack.seed(state_bytes())
    stack.write(".gitignore", USUAL_GITIGNORE)
    stack.commit()
    assert "a clone would plan from nothing" in stack.run("doctor", code=1).out
    stack.run("init")
    stack.commit()
    assert BACKEND_FILE in committed(stack)
    stack.run("doctor")


@pytest.mark.parametrize("elsewhere", [False, True], ids=["same machine", "another machine"])
def test_a_repository_that_is_copied_as_a_template_gets_a_state_of_its_own(stack, shared_store, new_machine, elsewhere):
    stack.commit()
    stack.seed(state_bytes())
    stack.commit()
    machine = new_machine() if elsewhere else stack.machine
    machine.env |= shared_store
    copy = copy_of(stack, machine, "second")
    copy.commit()
    copy.refuses("plan", saying=COPIED)
    copy.run("trust", "--new")
    assert copy.versions() == []
    assert stack.export() == stack.clone(machine).export() == state_bytes()


def test_the_first_shallow_checkout_of_a_template_copy_is_noticed(stack, shared_store, new_machine):
    stack.git("init")
    stack.seed(state_bytes())
    stack.commit()
    assert "does not name this repository" in stack.run("doctor").out
    stack.run("trust")
    assert "does not name this repository" not in stack.run("doctor").out
    copy = copy_of(stack, new_machine(), "second")
    copy.commit()
    checkout = copy.clone(new_machine(), "shallow", "--depth=1")
    checkout.refuses("init", saying=COPIED, CI="true", **shared_store)


def test_a_copy_on_the_authors_machine_is_noticed_before_it_has_a_history(machine, stack):
    stack.git("init")
    stack.seed(state_bytes())
    copy = copy_of(stack, machine, "second")
    copy.refuses("plan", saying=COPIED)
    copy.run("trust", "--new")
    assert (copy.versions(), stack.versions()) == ([], [1])


@pytest.mark.parametrize("part", ["", "envs", "envs/prod"])
def test_an_export_of_any_part_of_the_repository_finds_the_state(machine, shared_store, new_machine, part):
    top, stack = machine.stack("top", main=None), machine.stack("top/envs/prod")
    top.git("init")
    stack.seed(state_bytes())
    top.commit()
    runner = new_machine()
    runner.env |= shared_store | {"CI": "true"}
    copy_of(machine.stack(f"top/{part}", main=None), runner, "image")
    assert runner.stack("image/" + "envs/prod".removeprefix(part), main=None).export() == state_bytes()


def test_a_shallow_clone_finds_the_state(stack, shared_store):
    stack.commit()
    stack.seed(state_bytes())
    stack.commit()
    assert stack.clone(stack.machine, "shallow", "--depth=1").export() == state_bytes()


def test_a_teammate_is_told_that_the_state_is_still_on_its_authors_machine(stack, new_machine):
    stack.git("init")
    stack.seed(state_bytes())
    stack.commit()
    clone = stack.clone(new_machine())
    for command in ("init", "plan", "history", "view"):
        assert "trust --new" not in clone.refuses(command, saying=["on the machine of whoever wrote"]).err


def test_init_in_ci_starts_no_state_and_plan_does_not_run_without_one(engine, stack, shared_store, tmp_path):
    assert "no state was started" in stack.run("init", CI="true").err
    stack.run("validate", CI="true")
    for command in (["plan"], ["workspace", "new", "dev"], ["workspace", "select", "-or-create", "dev"]):
        stack.refuses(*command, saying=[f"no {BACKEND_FILE}"], CI="true")
    assert not (stack / BACKEND_FILE).exists()
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize("folder", ["modules/network", "shared"])
def test_init_in_a_module_that_others_call_starts_no_state(machine, folder):
    machine.stack("top", main='module "it" { source = "./shared" }\n').git("init")
    module = machine.stack(f"top/{folder}")
    assert "looks like a module" in module.run("init").err
    module.run("validate")
    assert not (module / BACKEND_FILE).exists()
    assert not machine.data.exists()
    module.apply()
    assert module.resources() == {"thing"}


def test_the_automatic_first_init_gets_the_commands_variables(machine):
    stack = machine.stack(main='variable "folder" {}\nmodule "it" { source = var.folder }\n')
    stack.write("child/main.tf", 'resource "terraform_data" "inside" {}\n')
    stack.apply("-var", "folder=./child")
    assert stack.resources() == {"inside"}
