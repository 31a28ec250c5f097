"""One review of several plans: files, folders, saved plans, and the logs of real Terragrunt runs."""

import json

import pytest

UNIT = """
variable "size" { default = 1 }
resource "terraform_data" "db" { input = { size = var.size } }
"""


def plan(*actions):
    return json.dumps({"resource_changes": [{"address": "a.b", "change": {"actions": [one]}} for one in actions]})


def units(report):
    return {unit["name"]: "problem" if "problem" in unit else unit["verdict"] for unit in report["units"]}


@pytest.fixture
def plans(machine):
    folder = machine.stack(main=None)
    folder.write("plans/dev/db/tfplan.json", plan("create"))
    folder.write("plans/dev/db/tfplan.txt", "the same plan, as text")
    folder.write("plans/prod.json", plan("delete"))
    folder.write("plans/prod.auto.tfvars.json", "{}")
    folder.write("plans/.terraform/modules.json", "{}")
    return folder


def test_files_and_folders_name_their_units(plans):
    report = plans.run("review", "--json", "--title", "Week 1", "plans").json()
    assert units(report) == {"dev/db": "minor", "prod": "major"}
    assert (report["title"], report["verdict"]) == ("Week 1", "major")
    assert report["summary"] == {"add": 1, "change": 0, "destroy": 1}
    assert [entry["unit"] for entry in report["resources"]] == ["dev/db", "prod"]

    named = plans.run("review", "--json", "live=plans/prod.json", "plans/dev", "piped=-", stdin=plan().encode())
    assert units(named.json()) == {"live": "major", "db": "minor", "piped": "none"}
    assert "in another form: plans/dev/db/tfplan.txt" in named.err
    assert "units" not in plans.run("review", "--json", "plans/prod.json").json()
    results = plans.run("review", "--format=sarif", "plans").json()["runs"][0]["results"]
    assert results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "plans/prod.json"


def test_a_file_with_an_equals_sign_in_its_name_is_still_a_file(plans):
    plans.write("env=prod.json", plan("create"))
    assert "units" not in plans.run("review", "--json", "env=prod.json").json()


def test_a_unit_that_cannot_be_read_is_in_the_report_and_fails_the_command(plans):
    plans.write("plans/stage.json", "")
    result = plans.run("review", "--json", "plans", "absent.json", code=1)
    assert units(result.json()) == {"dev/db": "minor", "prod": "major", "stage": "problem", "absent": "problem"}
    assert "2 units failed, or could not be reviewed: stage, absent" in result.err
    plans.run("review", "--fail-on", "leak", "plans", code=1)
    plans.run("review", "--fail-on", "destroy", "plans", code=2)
    plans.refuses("review", "a=plans/prod.json", "a=plans/stage.json", saying=['two plans are named "a"'])
    plans.refuses("review", "plans/.terraform/..", "=x", saying=["NAME=FILE"])
    (plans / "empty").mkdir()
    plans.refuses("review", "empty", saying=["there is no plan in the folder"])


def test_each_saved_plan_is_shown_in_its_own_stack(machine):
    kept, plain = machine.stack("live/kept", main=UNIT), machine.stack("live/plain", main=UNIT)
    kept.apply()
    kept.run("plan", "-destroy", "-out=tfplan")
    plain.bare("plan", "-out=tfplan")
    above = machine.stack("above", main=None)
    assert units(above.run("review", "--json", "../live").json()) == {"kept": "major", "plain": "minor"}


def test_a_terragrunt_run_is_split_by_unit(machine):
    tree = machine.stack(main=None)
    for name in ("dev", "prod", "broken"):
        tree.write(f"{name}/terragrunt.hcl", "")
        tree.write(f"{name}/main.tf", "resource {" if name == "broken" else UNIT)
    options = ("--non-interactive", "--tf-path", machine.engine)
    run = tree.call("terragrunt", "run", "--all", *options, "--json-out-dir", tree / "out", "--", "plan", code=1)
    report = tree.run("review", "--json", stdin=run.stdout + run.err.encode(), code=1).json()
    assert units(report) == {"dev": "minor", "prod": "minor", "broken": "problem"}
    text = tree.run("review", "out").out
    assert "[dev, prod] terraform_data.db will be created" in text
    assert text.count("size") == 1


def test_a_runs_log_beside_its_plans_names_what_failed_and_what_was_skipped(machine):
    tree = machine.stack(main=None)
    for name in ("db", "app", "web"):
        tree.write(f"{name}/terragrunt.hcl", 'dependencies {\n paths = ["../db"]\n}' if name == "app" else "")
        tree.write(f"{name}/main.tf", UNIT)
    options = ("--non-interactive", "--tf-path", machine.engine, "--json-out-dir", tree / "out")
    for code, verdict in ((0, "minor"), (1, "problem")):
        run = tree.call("terragrunt", "run", "--all", *options, "--", "plan", code=code)
        tree.write("plan.log", run.out + run.err)
        report = tree.run("review", "--json", "out", "plan.log", code=code).json()
        assert units(report) == {"db": verdict, "app": verdict, "web": "minor"}
        assert not report["partial"]
        tree.write("db/main.tf", "resource {")  # The next run leaves the old plans of db and app in the folder.
