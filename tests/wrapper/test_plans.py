"""Saved plans are encrypted on disk, and apply only to the version that they were made against."""

import pytest
from harness.scanner import leaks

SECRETS = {"value": "planned-secret-7be2d0"}


def assert_encrypted(file):
    assert not file.is_symlink()
    assert file.read_bytes().startswith(b"age-encryption.org/v1\n")


@pytest.mark.quick
def test_a_plan_is_encrypted_yet_shows_and_applies(engine, machine, stack):
    planned = stack.run("plan", "-no-color", "-out=saved", TF_VAR_value=SECRETS["value"])
    assert "Saved the plan to: saved" in planned.out
    assert "/proc/" not in planned.out
    assert_encrypted(stack / "saved")

    assert "terraform_data.thing will be created" in stack.run("show", "-no-color", "saved").out
    (change,) = stack.run("show", "-json", "saved").json()["resource_changes"]
    assert change["change"]["after"]["input"] == SECRETS["value"]
    stack.run("apply", "saved")
    assert stack.run("output", "-raw", "value").out == SECRETS["value"]
    assert leaks([machine.root], SECRETS) == {}
    stack.refuses("apply", "saved", saying=["stale"])


@pytest.mark.parametrize(
    ("arguments", "env"),
    [
        (["-out", "the plan"], {}),
        (["--out=the plan"], {}),
        (["-out=overridden", "-out=the plan"], {}),
        ([], {"TF_CLI_ARGS_plan": "-out='the plan'"}),
        ([], {"TF_CLI_ARGS": '-no-color -out "the plan"'}),
    ],
    ids=["two-words", "two-dashes", "twice", "TF_CLI_ARGS_plan", "TF_CLI_ARGS"],
)
def test_every_way_of_naming_the_file_encrypts_it(machine, stack, arguments, env):
    stack.run("plan", *arguments, TF_VAR_value=SECRETS["value"], **env)
    assert_encrypted(stack / "the plan")
    assert leaks([machine.root], SECRETS) == {}


def test_a_plans_path_starts_at_chdir(machine, stack):
    above = machine.stack("", main=None)
    above.run("-chdir=app", "plan", "-out=saved", "-detailed-exitcode", code=2)
    assert_encrypted(stack / "saved")
    above.run("-chdir=app", "apply", "-lock-timeout", "1s", "saved")
    assert stack.resources() == {"thing"}


def test_a_plan_is_stale_after_a_rollback_although_the_serial_matches(engine, stack):
    stack.apply()
    stack.run("plan", "-out=saved", TF_VAR_value="planned")
    planned_against = stack.export()
    stack.apply(TF_VAR_value="other")
    stack.run("rollback", "1")
    assert stack.export() == planned_against
    stack.refuses("apply", "saved", saying=["stale", "version 1", "version 3"])
    assert stack.versions() == [1, 2, 3]


def test_a_plan_that_goes_stale_while_waiting_for_the_lock_is_refused(stack):
    stack.apply()
    stack.run("plan", "-out=saved", TF_VAR_value="planned")
    same_serial = stack.export() + b"\n"
    with stack.backend() as holder:
        assert holder.lock("held") == 200
        job = stack.start("apply", "-lock-timeout=10m", "saved")
        job.expect("Acquiring state lock")
        assert holder.post(same_serial, "held") == 200
    job.expect("the saved plan is stale")
    assert job.finish() == 1
    assert stack.export() == same_serial
    assert stack.locks() == []


def test_another_stacks_plan_is_refused(machine, stack):
    stack.run("plan", "-out=../saved")
    namesake = machine.stack("elsewhere/app")
    namesake.run("init")
    namesake.refuses("apply", "../../saved", saying=["is not a plan for state"])
    assert namesake.versions() == []


def test_an_unencrypted_or_damaged_plan_is_not_applied(machine, stack):
    machine.stack("plain").bare("plan", "-out=../app/unsealed")
    stack.run("plan", "-out=saved")
    (stack / "truncated").write_bytes((stack / "saved").read_bytes()[:-1])
    stack.refuses("apply", "unsealed", saying=["not a plan that tfkeep encrypted"])
    stack.refuses("apply", "truncated", saying=["is not a plan for state"])
    assert stack.versions() == []


def test_a_failed_plan_keeps_the_old_file(engine, stack):
    stack.run("plan", "-out=saved")
    old = (stack / "saved").read_bytes()
    stack.write("broken.tf", "resource {")
    for file in ("saved", "new"):
        stack.run("plan", f"-out={file}", code=1)
    assert (stack / "saved").read_bytes() == old
    assert not (stack / "new").exists(follow_symlinks=False)
