"""A whole tree of stacks: `migrate --all`, and moving them one at a time while work goes on."""

import random
import re

import pytest
from harness.machine import APPLY, BACKEND_FILE, SIMPLE, Stack
from harness.old_bucket import OldBucket

MODULE = SIMPLE + 'terraform {\n  backend "s3" {}\n}\n'


def by_stack(listed):
    return {one["stack"]: one for one in listed.json()}


def test_all_shows_a_table_moves_what_it_can_and_can_be_run_again(bucket, machine):
    root = machine.stack(".", main=None)
    root.write("tfkeep.toml", "")
    network = bucket.stack("envs/network")
    network.bare("workspace", "new", "prod")
    network.bare(*APPLY)
    bucket.reader("envs/app", "envs/network")
    machine.stack("local").bare(*APPLY)
    machine.stack("never").write("backend.tf", bucket.block("never"))
    broken = bucket.stack("broken")
    broken.write("oops.tf", "terraform {")
    root.write("modules/unit/main.tf", MODULE)
    source = 'terraform { source = "../../modules/unit" }\n'
    root.write("live/db/terragrunt.hcl", source + bucket.terragrunt_block("db"))
    root.write(
        "live/web/terragrunt.hcl",
        source + bucket.terragrunt_block("web") + 'dependency "db" { config_path = "../db" }\n',
    )
    root.call("terragrunt", "run", "--all", "--non-interactive", "--working-dir", "live", "apply", TG_TF_PATH="tofu")
    root.call("rm", "-r", "live/db/.terragrunt-cache", "envs/app/.terraform")

    found = by_stack(root.run("migrate", "--all", "--dry-run", "--json"))
    assert {name: one["status"] for name, one in found.items()} == {
        "broken": "blocked",
        "never": "empty",
        **dict.fromkeys(("envs/app", "envs/network", "live/db", "live/web", "local"), "ready"),
    }
    assert found["envs/network"]["read_by"] == ["envs/app"]
    assert found["live/db"]["read_by"] == ["live/web"]
    assert [one["name"] for one in found["envs/network"]["workspaces"]] == ["default", "prod"]
    assert found["envs/app"]["workspaces"][0]["size"] == pytest.approx(len(bucket.get("envs/app")), abs=2)
    assert list(root.path.rglob(BACKEND_FILE)) == []

    failed = root.refuses("migrate", "--all", "--history", saying=["1 of 7 stacks did not move", "[5/5] moving"])
    assert re.search(r"envs/network +prod +s3 +\d+ +envs/app +ready", failed.out)
    (broken / "oops.tf").unlink()
    moved = by_stack(root.run("migrate", "--all", "--fence", "--json"))
    assert {name for name, one in moved.items() if one["status"] != "fenced"} == {"never", "local"}
    assert all(map(bucket.is_fenced, ("broken", "envs/app", "env:/prod/envs/network", "db", "web")))
    assert "moving" not in root.run("migrate", "--all", "--fence").err
    root.call(
        "terragrunt",
        "run",
        "--all",
        "--non-interactive",
        "--working-dir",
        "live",
        "--",
        "plan",
        "-detailed-exitcode",
        TG_TF_PATH="tfkeep",
    )

    Stack(machine, root / "live/db").run("eject", "--to-backend")
    root.call("terragrunt", "run", "--working-dir", "live/db", "--", "plan", "-detailed-exitcode", TG_TF_PATH="tofu")


def test_what_could_lead_to_the_wrong_state_blocks(bucket, machine):
    root = machine.stack(".", main=None)
    root.write("tfkeep.toml", "")
    bucket.stack("one", key="shared")
    bucket.stack("two", key="shared")
    partial = machine.stack("partial")
    partial.write("backend.tf", bucket.block("x").replace('key = "x"', ""))
    partial.bare("init", "-backend-config=key=prod")
    said = ["one: two uses the same state", "two: one uses the same state", "partial: its backend's settings are given"]
    root.refuses("migrate", "--all", saying=said)
    assert list(root.path.rglob(BACKEND_FILE)) == []


class Tree:
    """Stacks that read each other's outputs, and a chain of Terragrunt units. `program` runs them all."""

    def __init__(self, bucket, folder, reads, program):
        self.root, self.program = bucket.machine.stack(folder, main=None), program
        self.root.write("module/main.tf", MODULE)
        for name, others in reads.items():
            if name.startswith("unit"):
                text = 'terraform { source = "../module" }\n' + bucket.terragrunt_block(name)
                text += "".join(f'dependency "{other}" {{ config_path = "../{other}" }}\n' for other in others)
                seen = "".join(f"${{dependency.{other}.outputs.value}}" for other in others)
                text += f'inputs = {{ value = md5("${{file("value")}}{seen}") }}\n'
                self.root.write(f"{name}/terragrunt.hcl", text)
            else:
                text = bucket.block(name) + "".join(bucket.remote_state(other, other) for other in others)
                seen = "".join(f"${{data.terraform_remote_state.{other}.outputs.value}}" for other in others)
                text += f'resource "terraform_data" "thing" {{ input = md5("${{file("value")}}{seen}") }}\n'
                self.root.write(f"{name}/main.tf", text + 'output "value" { value = terraform_data.thing.output }\n')
                self.run(name, "init")
            self.apply(name, "first")

    def run(self, name, *arguments, options=()):
        stack = Stack(self.root.machine, self.root / name)
        if not name.startswith("unit"):
            return stack.call(self.program, *arguments)
        variables = {"TG_TF_PATH": self.program, "TG_TF_FORWARD_STDOUT": "true", "TG_NON_INTERACTIVE": "true"}
        return stack.call("terragrunt", "run", *options, "--", *arguments, **variables)

    def apply(self, name, value):
        self.root.write(f"{name}/value", value)
        self.run(name, *APPLY)

    def plan(self, name):
        """Without the ids, which are random."""
        lines = self.run(name, "plan", "-no-color").out.splitlines()
        kept = [line for line in lines if re.match(r" +[-+~] (?!id )|Plan:|No changes", line)]
        assert kept
        return kept


@pytest.mark.parametrize(
    ("count", "all_plans_every"),
    [(20, 12), pytest.param(20, 1, marks=pytest.mark.soak), pytest.param(150, 80, marks=pytest.mark.soak)],
)
def test_stacks_move_in_random_order_and_every_plan_is_the_bare_engines(
    bucket, machine, servers, count, all_plans_every
):
    """The twin never moves. After each step, the plans that it could change are compared, and at times all of them."""
    chance = random.Random(count)
    reads = {"unit0": [], "unit1": ["unit0"], "unit2": ["unit1"]}
    for number in range(count):
        reads[f"stack{number}"] = chance.sample(list(reads), chance.randint(0, 2))
    twin = Tree(OldBucket(servers("s3"), machine), "twin", reads, machine.engine)
    machine.stack("real", main=None).write("tfkeep.toml", 'unmigrated = "run"\n')
    real = Tree(bucket, "real", reads, "tfkeep")

    expected = {}
    for step, moving in enumerate(chance.sample(list(reads), len(reads)), 1):
        real.run(moving, "migrate", "--fence", options=["--no-auto-init"])
        applied = chance.choice(list(reads))
        for tree in (real, twin):
            tree.apply(applied, f"step-{step}")
        readers = {name for name, others in reads.items() if applied in others}
        expected = {name: plan for name, plan in expected.items() if name not in readers | {applied}}
        touched = readers | {moving} | {name for name, others in reads.items() if moving in others}
        for name in reads if step % all_plans_every == 0 or step == len(reads) else sorted(touched):
            expected[name] = expected.get(name) or twin.plan(name)
            assert real.plan(name) == expected[name], f"{name}, after {moving} moved and {applied} was applied"
    assert any("No changes" not in plan[0] for plan in expected.values())
    assert {one["status"] for one in real.root.run("migrate", "--all", "--dry-run", "--json").json()} == {"fenced"}
