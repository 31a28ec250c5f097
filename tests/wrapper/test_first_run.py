"""`tfkeep apply` with no set-up, and the engine feeling unchanged."""

import json

import pytest
from harness.files import files_below
from harness.machine import BACKEND_FILE
from harness.scanner import leaks


@pytest.mark.quick
def test_apply_needs_no_set_up_and_says_once_what_to_back_up(engine, machine, stack):
    first = stack.apply()
    assert str(machine.key_file) in first.err
    assert str(stack.store) in first.err
    assert "back it up" in first.err.lower()
    assert "tfkeep:" not in first.out
    assert "Initializing" not in first.out
    assert machine.key_file.stat().st_mode & 0o077 == 0

    second = stack.apply()
    assert "No changes" in second.out
    assert second.err == ""
    assert stack.versions() == [1]
    assert stack.locks() == []
    assert set(files_below(stack.path)) == {"main.tf", BACKEND_FILE, ".terraform/terraform.tfstate"}


@pytest.mark.quick
def test_no_value_rests_in_the_clear(engine, machine, stack):
    secrets = {"value": "a-value-nobody-marked"}
    stack.apply(TF_VAR_value=secrets["value"])
    assert secrets["value"].encode() in stack.export()
    assert leaks([machine.root], secrets) == {}


@pytest.mark.quick
def test_exit_codes_and_standard_output_are_the_engines(engine, machine, stack):
    control = machine.stack("control")
    stack.run("init")
    plan = ("plan", "-detailed-exitcode", "-no-color", "-lock=false")
    assert stack.run(*plan, code=2).out == control.bare(*plan, code=2).out
    stack.apply()
    control.bare("apply", "-auto-approve")
    for command in (["output", "-json"], ["output", "-raw", "value"], ["state", "list"], ["-version"]):
        assert stack.run(*command).stdout == control.bare(*command).stdout
    assert "no-such-flag" in stack.run("plan", "-no-such-flag", code=1).err


def test_machine_readable_output_of_a_first_apply_is_only_json(engine, stack):
    lines = stack.run("apply", "-auto-approve", "-json").out.splitlines()
    assert "change_summary" in [json.loads(line)["type"] for line in lines]


def test_commands_that_need_no_state_create_nothing(machine, stack):
    for command in (["-version"], ["validate"], ["fmt"], ["plan", "-help"], ["init", "-backend=false"], ["--help"]):
        stack.run(*command)
    assert not (stack / BACKEND_FILE).exists()
    assert not machine.data.exists()
    assert not machine.key_file.exists()


def test_the_help_of_a_command_names_the_commands_under_it(stack):
    assert stack.run("server", "--help").out.endswith("See also: tfkeep server backup, tfkeep server restore\n")
    assert "See also" not in stack.run("agent", "--help").out  # `agent job` is not for people.


def test_chdir_keeps_the_state_of_the_folder_it_names(engine, machine, stack):
    above = machine.stack("", main=None)
    above.run("-chdir=app", "apply", "-auto-approve")
    assert [path.name for path in above.path.iterdir()] == ["app"]
    assert above.run("-chdir=app", "export").stdout == stack.export()
    stack.assert_no_changes()


def test_the_engines_prompt_works_on_a_terminal(engine, stack):
    job = stack.start("apply", terminal=True)
    job.expect("Enter a value")
    job.type("yes\n")
    assert job.finish() == 0
    assert "\x1b[32m" in job.output
    assert stack.resources() == {"thing"}


def test_state_commands_and_destroy_each_write_a_version(engine, stack):
    stack.apply()
    stack.run("state", "mv", "terraform_data.thing", "terraform_data.moved")
    assert stack.resources() == {"moved"}
    stack.run("destroy", "-auto-approve")
    assert stack.resources() == set()
    assert [entry["operation"] for entry in stack.run("history", "--json").json()] == ["apply", "state mv", "destroy"]


def test_a_folder_keeps_the_engine_that_initialised_it(engine, machine):
    stack = machine.stack(main='resource "null_resource" "thing" {}')
    stack.run("init")
    assert stack.run("version", TFKEEP_ENGINE=None).stdout == stack.bare("version").stdout


def test_a_missing_engine_creates_no_state(machine, stack):
    stack.refuses("init", saying=["no-such-engine"], TFKEEP_ENGINE="no-such-engine")
    assert not (stack / BACKEND_FILE).exists()
    assert not machine.data.exists()


def test_the_other_commands_reach_the_state(engine, stack):
    stack.run("import", "terraform_data.thing", "imported-id")
    assert stack.run("console", stdin=b"terraform_data.thing.id").out == '"imported-id"\n'
    stack.run("taint", "terraform_data.thing")
    assert "tainted" in stack.run("show").out
    pulled = stack.run("state", "pull").json()
    stack.run("state", "push", "-", stdin=json.dumps(pulled | {"serial": 50, "resources": []}).encode())
    assert stack.resources() == set()
    assert set(files_below(stack.path)) == {"main.tf", BACKEND_FILE, ".terraform/terraform.tfstate"}
