"""The shell steps of examples/monorepo.yml. Only GitHub can run its actions, and the step that calls `gh`."""

import json

import yaml
from harness.machine import SIMPLE
from harness.pages import CHECKOUT

JOBS = yaml.safe_load((CHECKOUT / "examples/monorepo.yml").read_text())["jobs"]
STEPS = {step["id"]: step["run"] for job in JOBS.values() for step in job["steps"] if "id" in step}


def test_only_the_changed_stack_is_planned_and_its_saved_plan_is_applied_in_another_clone(
    machine, shared_store, tmp_path
):
    def step(where, name, **env):
        files = {"GITHUB_OUTPUT": tmp_path / "output", "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
        return where.call("bash", "-e", "-c", STEPS[name], CI="true", **files, **env)

    repository = machine.stack("repository", main=None)
    repository.write("tfkeep.toml", "")
    repository.git("init")
    for name in ("envs/my app", "envs/other"):
        machine.stack(f"repository/{name}").apply()
    repository.commit()
    repository.write("envs/my app/main.tf", SIMPLE.replace("first-value", "next-value"))
    repository.commit()

    pull, main = repository.clone(machine, "pull"), repository.clone(machine, "main")
    step(pull, "find", BASE="HEAD~")
    stacks = json.loads((tmp_path / "output").read_text().removeprefix("stacks="))
    assert stacks == [{"folder": "envs/my app", "plan": "plan-envs%2Fmy%20app"}]
    for name in ("plan", "review"):
        step(pull, name, STACK="envs/my app")
    assert "terraform_data.thing" in (tmp_path / "summary").read_text()
    (pull / "envs/my app/saved.plan").rename(main / "envs/my app/saved.plan")
    step(main, "apply", STACK="envs/my app")
    assert repository.run("-chdir=envs/my app", "output", "-raw", "value").out == "next-value"
