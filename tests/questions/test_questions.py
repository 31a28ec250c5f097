"""Asking every state in a store. The rules of each answer have unit tests; this has the engines and the commands."""

import base64
import csv
import io
import json
import re

import pytest
from harness.backend import state_bytes
from harness.scanner import leaks
from harness.stores import on

PASSWORD = "Hq4-sTr0ng&pass/w0rd-7Kd"
NETWORK = """
variable "generation" { default = 1 }
variable "password" { sensitive = true }
resource "terraform_data" "vpc" { triggers_replace = var.generation }
resource "terraform_data" "subnet" { input = { vpc = terraform_data.vpc.id, size = var.generation * 8 } }
output "vpc" { value = terraform_data.vpc.id }
output "unused" { value = "nobody-reads-this" }
output "password" {
  value     = var.password
  sensitive = true
}
"""
APP = """
variable "password" {}
data "terraform_remote_state" "network" {
  backend = "http"
  config  = { username = "outputs/../network" }
}
resource "terraform_data" "host" {
  input = { vpc = data.terraform_remote_state.network.outputs.vpc, script = base64encode("login ${var.password}") }
}
"""


@pytest.fixture
def repository(machine, tmp_path):
    """Has the stacks `network` and `app`, applied once."""
    root = machine.stack("repository", main=None)
    root.write("tfkeep.toml", f'store = "file://{tmp_path}/store"\n')
    root.network, root.app = machine.stack("repository/network", NETWORK), machine.stack("repository/app", APP)
    root.states = tmp_path / "store/states"
    machine.env["TF_VAR_password"] = PASSWORD
    root.network.apply()
    root.app.apply()
    root.vpc = root.network.state()["outputs"]["vpc"]["value"]
    return root


def rows(folder, *arguments, columns=("state", "address"), **options):
    return [tuple(row[one] for one in columns) for row in folder.run(*arguments, "--json", **options).json()]


@pytest.mark.quick
def test_an_incident_from_the_leak_to_the_rotation(engine, repository):
    root, network = repository, repository.network
    assert ("app", "terraform_data.host") in rows(root, "search", root.vpc.upper())
    assert root.run("search", "no such text").out == "Nothing was found.\n"
    assert rows(root, "search", PASSWORD) == []

    network.apply("-var=generation=2", "-var=password=an0ther-Password-9")
    found = root.run("search", "--secret", "--json", stdin=f"\ufeff{PASSWORD}\r\n".encode())
    assert {(one["state"], one["version"], one["address"], one["current"]) for one in found.json()} == {
        ("network", 1, "output.password", False),
        ("app", 1, "data.terraform_remote_state.network", True),
        ("app", 1, "terraform_data.host", True),
    }
    assert rows(network, "blame", "terraform_data.subnet", "input.size", columns=("version", "before", "after")) == [
        (2, "8", "16"),
        (1, None, "8"),
    ]
    assert ("network", 1) in rows(root, "search", root.vpc, "--all-versions", columns=("state", "version"))
    assert rows(root, "changes", "--since", "1h", columns=("state", "version"))[0] == ("network", 2)
    root.refuses("changes", "--since", "2999-01-01", saying=["in the future"])
    assert ("network", "output.password") in rows(root, "secrets", "--all")
    assert rows(root, "query", "SELECT state, count(*) n FROM resources GROUP BY 1", columns=("state", "n")) == [
        ("app", 2),
        ("network", 2),
    ]
    assert PASSWORD not in found.out + found.err
    assert leaks([root.states, root.machine.home], {"password": PASSWORD}) == {}


def test_a_review_and_impact_name_what_another_stack_would_lose(engine, repository):
    network = repository.network
    assert rows(network, "impact", "terraform_data.vpc", columns=("state", "address", "via")) == [
        ("app", "terraform_data.host", "holds its id"),
        ("network", "output.vpc", "has one of its values"),
        ("network", "terraform_data.subnet", "depends on it"),
        ("app", "data.terraform_remote_state.network", "reads the output vpc"),
    ]

    def risks(*arguments, folder=network):
        return {one["address"]: one["reason"] for one in folder.run("review", "--json", *arguments).json()["risks"]}

    network.write("main.tf", re.sub('output "(vpc|unused)".*', "", NETWORK))
    network.run("plan", "-out=tfplan", "-var=generation=2")
    found = risks("tfplan")
    assert found.keys() == {"terraform_data.vpc", "output.vpc"}
    assert "terraform_data.host in app holds its id" in found["terraform_data.vpc"]
    assert found["output.vpc"] == "is removed, but data.terraform_remote_state.network in app reads the output vpc"
    network.run("review", "tfplan", "--fail-on", "risk", code=2)
    assert risks("tfplan", "--alone") == {}

    repository.app.run("plan", "-out=tfplan")
    assert risks("network/tfplan", "app/tfplan", folder=repository) == found
    assert risks("network/tfplan", folder=repository) == found
    assert "no state has that address" in network.run("impact", "output.vcp", code=1).err

    network.write("plan.json", network.run("show", "-json", "tfplan").out)
    report = network.run("review", "--json", "plan.json", XDG_CONFIG_HOME="/nonexistent").json()
    assert "could not be opened, and may use what this plan removes: app, network" in report["notes"][-1]


def test_a_terragrunt_dependency_counts_as_reading_an_output(machine, tmp_path):
    root = machine.stack("live", main=None)
    root.write("tfkeep.toml", f'store = "file://{tmp_path}/store"\n')
    root.write("net/main.tf", 'output "zone" { value = "a" }\noutput "other" { value = "b" }')
    root.write("net/terragrunt.hcl", "")
    root.write("app/main.tf", 'variable "zone" {}\nresource "terraform_data" "a" { input = var.zone }')
    root.write(
        "app/terragrunt.hcl",
        'dependency "net" {\nconfig_path = "../net"\n}\ninputs = { zone = dependency.net.outputs.zone }',
    )
    root.call("terragrunt", "run", "--all", "--non-interactive", "apply", TG_TF_PATH="tfkeep")
    assert rows(root, "impact", "output.zone") == [("app", "dependency.net")]
    assert rows(root, "impact", "output.other") == []


def test_a_version_says_who_wrote_it_from_which_commit_and_with_what(engine, shared_store, stack, tmp_path):
    stack.write("part/main.tf", 'resource "null_resource" "a" {}')
    stack.write("more.tf", 'module "part" { source = "./part" }')
    stack.run("init")
    stack.commit()
    stack.git("config", "user.email", "ada@example.invalid")
    commit = stack.git("rev-parse", "HEAD").out.strip()
    stack.write("tfplan", "not configuration")
    stack.apply()
    stack.write("extra.tf", "")
    job = {"CI": "true", "GITHUB_ACTOR": "grace", "GITHUB_RUN_ID": "7", "GITHUB_REPOSITORY": "example/app"}
    stack.apply("-lock=false", TF_VAR_value="second", GITHUB_SERVER_URL="https://git.example.invalid", **job)
    stack.run("rollback", "1", TFKEEP_ACTOR="on-call")

    assert rows(stack, "history", columns=("actor", "commit", "tree", "job_url")) == [
        ("ada@example.invalid", commit, "clean", ""),
        ("grace", commit, "dirty", "https://git.example.invalid/example/app/actions/runs/7"),
        ("on-call", "", "", ""),
    ]
    assert re.search(f"grace .*{commit[:7]}\\+dirty", stack.run("blame", "terraform_data.thing").out)
    assert ("3.3.0", 1) in rows(stack, "query", "providers", columns=("version", "resources"))
    assert rows(stack, "query", "modules", columns=("address", "source")) == [("module.part", "./part")]
    assert leaks([tmp_path / "store"], {"actor": "ada@example.invalid", "commit": commit}) == {}


def test_a_state_that_cannot_be_opened_is_named_and_the_rest_are_answered(machine, shared_store, tmp_path):
    ours, theirs, opaque, damaged = (machine.stack(name) for name in ("ours", "theirs", "opaque", "damaged"))
    for stack in (ours, damaged):
        stack.seed(state_bytes(resources=["wanted"]))
    theirs.seed(state_bytes(resources=["wanted"]), TFKEEP_AGE_KEY_FILE=machine.new_age_key("other.txt")[0])
    opaque.seed(json.dumps({"serial": 1, "lineage": "a", "encrypted_data": "AA", "encryption_version": "v0"}).encode())
    next(tmp_path.glob("store/states/damaged/*.age")).write_bytes(b"damaged")
    for question in (
        ["search", "wanted"],
        ["search", "--secret"],
        ["changes"],
        ["query", "SELECT state FROM attributes"],
    ):
        answer = ours.run(*question, "--json", stdin=b"wanted", code=3)
        assert {one["state"] for one in answer.json()} == {"ours"}
        assert re.findall(r'cannot read all of "(\w+)"', answer.err) == ["damaged", "opaque", "theirs"]
    ours.run("search", "wanted", "--state", "ours")
    ours.refuses("search", "wanted", "--state", "typo", saying=['no state "typo"'])


@on("s3", "etcd")
def test_the_index_follows_writes_rotation_pruning_and_a_move(store, machine, stack, tmp_path):
    machine.env["TFKEEP_ACTOR"] = "ada"
    stack.seed(state_bytes(1, a="one-value"), state_bytes(2, a="two-value"))
    assert rows(stack, "search", "--all-versions", "e-value", columns=("version",)) == [(1,)]
    stack.seed(state_bytes(3, a="three-value"))
    stack.run("keys", "rotate")
    stack.run("prune", "--keep", "2")
    for _ in range(2):
        found = rows(stack, "blame", "output.a", columns=("version", "after", "actor"))
        assert found == [(3, "three-value", "ada"), (2, "two-value", "ada")]
    stack.run("doctor")

    before = machine.env["TFKEEP_STORE"]
    machine.env["TFKEEP_STORE"] = f"file://{tmp_path}/new"
    stack.run("migrate", "--from", before)
    assert rows(stack, "blame", "output.a", columns=("version", "after", "actor")) == found
    assert "moved" in stack.run("search", "two", TFKEEP_STORE=before, code=3).err


def test_a_git_that_hangs_does_not_hang_an_apply(stack, tmp_path):
    stack.commit()
    monitor = tmp_path / "monitor"
    monitor.write_text(
        "#!/bin/sh\ncase $(cat /proc/$PPID/cmdline | tr '\\0' ' ') in *porcelain*) sleep 600 ;; esac\nexit 1\n"
    )
    monitor.chmod(0o755)
    commit = stack.git("rev-parse", "HEAD").out.strip()
    stack.git("config", "core.fsmonitor", str(monitor))
    stack.apply()
    assert rows(stack, "history", columns=("commit", "tree")) == [(commit, "")]


def test_workspaces_count_and_a_state_that_has_left_only_in_its_history(stack):
    stack.apply(TF_VAR_value="value-of-default")
    stack.run("workspace", "new", "gone")
    stack.apply(TF_VAR_value="value-of-gone")
    assert rows(stack, "blame", "output.value", columns=("state", "after")) == [("app@gone", "value-of-gone")]
    stack.run("workspace", "select", "default")
    stack.run("workspace", "delete", "-force", "gone")
    assert set(rows(stack, "search", "value-of", columns=("state",))) == {("app",)}
    assert set(rows(stack, "search", "--secret", stdin=b"value-of-gone", columns=("state", "current"))) == {
        ("app@gone", False)
    }


def test_users_text_stays_text(stack):
    awkward = ["=cmd|' /C calc'!A0", 'a,"b"\nc', "\x1b[2Jcleared", "-12", "+x"]
    stack.seed(state_bytes(**{f"o{at}": text for at, text in enumerate(awkward)}))
    printed = stack.run("query", "-", "--csv", stdin=b"\xef\xbb\xbf-- mine\r\nSELECT value FROM outputs;\r\n").out
    cells = [row[0] for row in csv.reader(io.StringIO(printed))]
    assert cells[:3] + cells[4:] == ["value", f"'{awkward[0]}", awkward[1], "-12", "'+x"]
    for question in (["search", "cleared"], ["blame", "output.o2"], ["query", "SELECT * FROM outputs"]):
        printed += stack.run(*question).out
    assert printed.count("cleared") == 4
    assert "\x1b" not in printed


def test_a_secret_is_never_an_argument_and_is_asked_for_on_a_terminal(stack):
    stack.seed(state_bytes(script=base64.b64encode(b"echo " + PASSWORD.encode()).decode()))
    assert PASSWORD not in stack.refuses("search", "--secret", PASSWORD, saying=["takes no argument"]).err
    stack.refuses("search", "--secret", saying=["the secret is empty"])
    stack.refuses("search", "--secret", stdin=PASSWORD.encode("utf-16"), saying=["not UTF-8"])
    job = stack.start("search", "--secret", terminal=True)
    job.expect("The secret to look for:")
    job.type(PASSWORD + "\n")
    assert job.finish() == 0
    assert "output.script" in job.output
    assert PASSWORD not in job.output


@pytest.mark.parametrize("engine", ["terraform"])
def test_the_engines_own_query_still_reaches_it(engine, stack):
    assert stack.run("query", "-help").out == stack.bare("query", "-help").out
    assert "SELECT" in stack.run("query", "--help").out
    stack.run("init")
    assert "SQL" not in stack.run("query", "-no-color", "-var", "value=a", code=None).err
