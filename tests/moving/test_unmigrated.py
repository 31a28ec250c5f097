"""Stacks that have not moved, beside stacks that have."""

import shutil

import pytest
from harness.machine import APPLY, BACKEND_FILE, SIMPLE


def test_a_stack_that_has_not_moved_runs_as_it_is_only_if_the_setting_says_so(engine, bucket):
    stack = bucket.stack("app")
    stack.refuses("plan", saying=['unmigrated = "run"'])
    stack.write("../tfkeep.toml", 'unmigrated = "Run"\n')
    for command in (["init"], ["output", "-json"], ["workspace", "list"], ["plan", "-var=value=next"]):
        ours, bare = stack.run(*command), stack.bare(*command)
        assert ours.out == bare.out
        assert ours.err == "tfkeep: this folder has no backend file, so it runs on its own s3 backend\n" + bare.err
    stack.apply(TF_VAR_value="next")
    assert bucket.outputs("app")["value"] == "next"
    assert stack.run("plan", "-detailed-exitcode", code=2).code == 2
    assert not (stack / BACKEND_FILE).exists()


def test_a_local_state_stays_local(stack):
    stack.bare(*APPLY)
    stack.apply(TFKEEP_UNMIGRATED="run", TF_VAR_value="next")
    assert stack.bare("output", "-raw", "value").out == "next"
    stack.refuses("plan", saying=["Use run or refuse"], TFKEEP_UNMIGRATED="yes")


def test_a_branch_from_before_the_move_is_stopped_even_with_no_fence(bucket):
    stack = bucket.stack("app")
    branch = stack.machine.stack("branch", main=None)
    shutil.copytree(stack.path, branch.path, dirs_exist_ok=True)
    stack.run("migrate")
    branch.refuses(*APPLY, saying=['frozen copy of state "app"'], TFKEEP_UNMIGRATED="run", TF_VAR_value="forked")
    assert bucket.outputs("app")["value"] == "first"
    stack.run("eject", "--to-backend")
    branch.apply(TFKEEP_UNMIGRATED="run")


@pytest.mark.parametrize(("name", "banner"), [("terraform", "Terraform v"), ("tofu", "OpenTofu v")])
def test_under_an_engines_name_it_runs_that_engine(stack, name, banner):
    (stack / name).symlink_to(shutil.which("tfkeep"))
    assert stack.call(f"./{name}", "version", TFKEEP_ENGINE=None).out.startswith(banner)
    assert stack.call(f"./{name}", "version", TFKEEP_ENGINE="tofu").out.startswith("OpenTofu v")


def test_its_own_version_goes_to_standard_error(stack):
    shown = stack.run("--version")
    assert shown.out == stack.bare("--version").out
    assert shown.err.startswith("tfkeep 0.")


def test_terragrunt_units_depend_on_each_other_in_both_directions_in_a_fresh_clone(bucket, machine, new_machine):
    machine.env |= {"TG_NON_INTERACTIVE": "true", "TG_TF_PATH": "tfkeep"}
    tree = machine.stack("tree", main=None)
    tree.write("tfkeep.toml", 'unmigrated = "run"\n')
    tree.write("module/main.tf", SIMPLE + 'terraform {\n  backend "s3" {}\n}\n')
    for name, before in {"a": None, "b": "a", "c": "b"}.items():
        text = 'terraform { source = "../module" }\n' + bucket.terragrunt_block(name)
        if before:
            text += f'dependency "up" {{ config_path = "../{before}" }}\n'
            text += f'inputs = {{ value = "${{dependency.up.outputs.value}}-{name}" }}\n'
        tree.write(f"{name}/terragrunt.hcl", text)
    tree.call("terragrunt", "run", "--all", "apply")
    tree.commit()
    earlier = tree.clone(machine, "earlier")
    earlier.call("terragrunt", "run", "--all", "init")
    tree.call("terragrunt", "run", "--working-dir", "b", "--no-auto-init", "--", "migrate", "--fence")
    tree.commit()
    earlier.git("pull")
    earlier.call("terragrunt", "run", "--working-dir", "c", "--", "plan", "-detailed-exitcode")

    colleague = new_machine()
    colleague.env |= {key: value for key, value in machine.env.items() if key.startswith(("AWS", "TG", "TFKEEP"))}
    clone = tree.clone(colleague)
    clone.write("a/terragrunt.hcl", (clone / "a/terragrunt.hcl").read_text() + 'inputs = { value = "next" }\n')
    clone.call("terragrunt", "run", "--working-dir", "c", "--", "plan", "-detailed-exitcode")
    clone.call("terragrunt", "run", "--all", "apply")
    assert bucket.outputs("c") == {"value": "next-b-c"}
    assert bucket.is_fenced("b")
    assert bucket.outputs("b") == {"value": "next-b"}
