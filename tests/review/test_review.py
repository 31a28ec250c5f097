"""`tfkeep review` with real engines, and on other projects' plans."""

import json
import re
from pathlib import Path

import pytest
from harness.files import files_below
from harness.machine import BACKEND_FILE

FORMATS = ("text", "markdown", "json", "html", "sarif")
TOKEN = "canary0token0c4e6f8b2d1a7c9"

MOUNTS = """
variable "mounts" {
  type    = list(string)
  default = ["socket", "sys", "log"]
}
variable "config" { default = null }
resource "terraform_data" "pod" {
  triggers_replace = var.config
  input            = { mount = [for name in var.mounts : { name = name, path = "/${name}" }] }
}
"""
FEWER = ("-var", 'mounts=["sys","log"]')
LEAKY = ("-var", f'config={{"api_token":"{TOKEN}"}}')


def changes(report, address=None):
    found = [entry for entry in report["resources"] if address in (None, entry["address"])]
    return [f"{change['kind']} {change['path']}" for entry in found for change in entry["changes"]]


def engine_counts(text):
    counts = dict.fromkeys(("add", "change", "destroy"), 0)
    for line in re.findall(r"Plan:.*to destroy", re.sub(r"\x1b\[[\d;]*m", "", text)):
        for number, what in re.findall(r"(\d+) to (add|change|destroy)", line):
            counts[what] += int(number)
    return counts


def counts(report):
    return {name: report["summary"][name] for name in ("add", "change", "destroy")}


@pytest.fixture
def pod(machine):
    stack = machine.stack(main=MOUNTS)
    stack.apply()
    return stack


@pytest.mark.quick
def test_every_form_of_one_plan_gives_the_same_change(engine, pod):
    text = pod.run("plan", "-out=encrypted", *FEWER).stdout
    shown = pod.run("show", "-json", "encrypted").stdout
    (pod / "plan.json").write_bytes(shown)
    for arguments, stdin in [
        (["encrypted"], b""),
        (["plan.json"], b""),
        (["-"], shown),
        ([], shown),
        (["-"], (pod / "encrypted").read_bytes()),
        (["--", *FEWER], b""),
    ]:
        report = pod.run("review", "--json", *arguments, stdin=stdin).json()
        assert changes(report) == ["remove input.mount[name=socket]"]
        assert not report["partial"]

    from_text = pod.run("review", "--json", "-", stdin=text).json()
    assert changes(from_text) == ["remove input.mount[name=socket]"]
    assert from_text["partial"]


def test_planning_now_prints_no_secret_and_leaves_nothing(engine, pod):
    assert TOKEN in pod.run("plan", *LEAKY).out
    before = files_below(pod.path)
    result = pod.run("review", "--fail-on", "leak", "--", *LEAKY, code=2)
    assert TOKEN not in result.out + result.err
    assert "triggers_replace.api_token" in result.out
    assert files_below(pod.path) == before
    assert pod.locks() == []
    assert pod.run("review").out.startswith("Verdict: none")


def test_a_project_without_tfkeep_is_reviewed_and_left_so(engine, machine):
    stack = machine.stack(main=MOUNTS)
    stack.bare("apply", "-auto-approve")
    stack.bare("plan", "-out=plain", *FEWER)
    for arguments in (["plain"], ["--", *FEWER]):
        assert "remove input.mount[name=socket]" in changes(stack.run("review", "--json", *arguments).json())
    assert not (stack / BACKEND_FILE).exists()
    assert not machine.key_file.exists()


def test_a_failed_plan_is_an_error(pod):
    pod.refuses("review", "--", "-var", "nothing=1", saying=["nothing", "planning failed"])


def test_a_file_needs_no_store_key_or_engine(machine):
    stack = machine.stack(main=None)
    stack.write("tfkeep.toml", 'store = "nonsense://"\n')
    stack.write("plan.json", json.dumps({"resource_changes": []}))
    assert stack.run("review", "plan.json", TFKEEP_ENGINE="/nowhere", CI="true").out.startswith("Verdict: none")
    stack.refuses("review", saying=["store"])
    stack.refuses("review", "absent.json", saying=["absent.json"])


@pytest.mark.parametrize("around", ["{}", "```json\n{}\n```\n"], ids=["alone", "fenced"])
def test_a_plan_with_sorted_keys_gives_the_same_report(pod, around):
    pod.run("plan", "-out=encrypted", *FEWER)
    shown = pod.run("show", "-json", "encrypted")
    text = around.format(json.dumps(shown.json(), indent=2, sort_keys=True))
    clean, variant = (pod.run("review", "--format=json", stdin=plan).json() for plan in (shown.stdout, text.encode()))
    assert changes(clean)
    assert variant == clean


@pytest.mark.parametrize(
    ("actions", "fails"),
    [(["no-op"], ""), (["forget"], "patch"), (["create"], "patch minor"), (["delete"], "patch minor major destroy")],
)
def test_fail_on_exits_with_2(stack, actions, fails):
    plan = json.dumps({"resource_changes": [{"address": "a.b", "change": {"actions": actions}}]}).encode()
    for gate in ("patch", "minor", "major", "destroy", "leak", "risk"):
        stack.run("review", "--fail-on", gate, "-", stdin=plan, code=2 if gate in fails else 0)
    stack.run("review", "-", "--fail-on=leak,PATCH", stdin=plan, code=2 if fails else 0)


def test_a_gate_passes_no_plan_that_failed(stack):
    plan = json.dumps({"errored": True}).encode()
    assert "Planning failed" in stack.run("review", "-", stdin=plan).out
    stack.refuses("review", "-", "--fail-on", "major", stdin=plan, saying=["planning failed"])


def test_rules_live_beside_the_other_settings(pod):
    rule = "id = 'x'\nreason = 'is harmless'\ntype = 'terraform_data'\nverdict = 'patch'\n"
    pod.write("tfkeep.toml", f"view = 'none'\n[[review.rules]]\n{rule}")
    assert pod.run("review", "--json", "--", *FEWER).json()["reasons"] == ["is harmless: terraform_data.pod"]


def test_the_daemonset_has_exactly_its_real_changes(stack, corpus):
    plan = corpus / "daemonset/plan.json"
    report = stack.run("review", plan, "--json").json()
    spec, container = "spec.template.spec", "spec.template.spec.container[name=collector]"
    assert sorted(changes(report, "kubernetes_daemonset.collector")) == sorted(
        [
            "change spec.template.metadata.annotations",
            f"change {spec}.dns_policy",
            f"change {spec}.termination_grace_period_seconds",
            f"add {spec}.affinity",
            f"add {container}.env[name=CollectorAccessToken]",
            f"change {container}.security_context.run_as_user",
            f"remove {container}.volume_mount[name=run-sock]",
            f"remove {container}.volume_mount[name=run-pid]",
            f"add {container}.volume_mount[name=hostcollectorcontroller]",
            f"add {spec}.toleration[key=node-role.kubernetes.io/infra]",
            f"remove {spec}.volume[name=run-sock]",
            f"remove {spec}.volume[name=run-pid]",
            f"add {spec}.volume[name=hostcollectorcontroller]",
            f"change {spec}.volume[name=config].secret.secret_name",
            *(f"add {spec}.volume[name=podinfo].downward_api.items[path={n}]" for n in ("name", "poduid", "namespace")),
        ]
    )
    assert (report["verdict"], report["summary"]) == ("major", {"add": 4, "change": 1, "destroy": 2})
    assert [(leak["address"], leak["path"]) for leak in report["leaks"]] == [
        ("random_id.config_name_tail", "keepers.data.tokens.AccessToken")
    ]
    assert [risk["rule"] for risk in report["risks"]] == ["root-container", "host-mount"]
    assert len(stack.run("review", plan).out.splitlines()) <= 70


@pytest.mark.parametrize("file", ["plan.json", "plan.txt"])
def test_the_daemonsets_token_is_in_no_format(stack, corpus, file):
    for name in FORMATS:
        for exact in ([], ["--exact"]):
            out = stack.run("review", corpus / "daemonset" / file, "--format", name, *exact).out
            assert "keepers.data.tokens.AccessToken" in out
            assert "madeup0token" not in out


def test_a_pasted_comment_gives_the_same_mount_changes(stack, corpus):
    report = stack.run("review", corpus / "pasted/daemonset-comment.txt", "--json").json()
    assert [re.sub(r" .*\.", " ", change) for change in changes(report) if "volume_mount" in change] == [
        "remove volume_mount[name=run-sock]",
        "remove volume_mount[name=run-pid]",
        "add volume_mount[name=hostlaceworkcontroller]",
    ]


def test_every_plan_in_json_has_the_engines_counts(stack, corpus):
    files = [*(corpus / "plans").iterdir(), corpus / "generated-edge/plan.json"]
    assert len(files) > 40
    for file in files:
        resources = json.loads(file.read_bytes()).get("resource_changes") or []
        actions = [action for one in resources if one.get("mode") != "data" for action in one["change"]["actions"]]
        expected = {
            "add": actions.count("create"),
            "change": actions.count("update"),
            "destroy": actions.count("delete"),
        }
        assert counts(stack.run("review", file, "--json").json()) == expected, file
        for name in FORMATS:
            stack.run("review", file, "--format", name)


def test_every_plan_in_text_has_the_engines_counts(stack, corpus):
    files = [*(corpus / "plan-text").iterdir(), corpus / "generated-edge/plan.txt", corpus / "daemonset/plan.txt"]
    assert len(files) > 10
    for file in files:
        assert counts(stack.run("review", file, "--json").json()) == engine_counts(file.read_text()), file


COMPLAINTS = sorted((Path(__file__).parent.parent / "fixtures/complaints").glob("*.json"))


@pytest.mark.parametrize("file", COMPLAINTS, ids=lambda file: file.stem)
def test_a_plan_that_people_have_complained_of_comes_out_right(stack, file):
    case = json.loads(file.read_text())
    plan = json.dumps(case["plan"]).encode()
    text, report = stack.run("review", stdin=plan).out, stack.run("review", "--json", stdin=plan).json()
    assert [len(re.findall(pattern, text)) for pattern in case["shows"]] == [1] * len(case["shows"]), text
    assert [pattern for pattern in case["hides"] if re.search(pattern, text)] == [], text
    assert report["verdict"] in case["verdicts"]
    for kind in {"risk", "leak"} & case.keys():
        assert bool(report[f"{kind}s"]) == case[kind]


CHECKED = """
variable "stage" { default = "prod" }
resource "terraform_data" "a" { input = var.stage }
resource "terraform_data" "b" {}
check "stage" {
  assert {
    condition     = var.stage == "prod"
    error_message = "wrong stage"
  }
}
"""


def test_a_failed_check_and_a_target_are_said_as_the_engine_says_them(engine, machine):
    stack = machine.stack(main=CHECKED)
    first = stack.run("review", "--", "-target=terraform_data.a").out
    assert "-target" in first
    stack.apply()
    stack.run("review", "--fail-on", "check,incomplete")
    failing = stack.run("review", "--fail-on", "check", "--", "-var=stage=dev", code=2).out
    assert "check.stage: fails its check: wrong stage" in failing
    targeted = ("-var=stage=dev", "-target=terraform_data.a")
    assert stack.run("review", "--json", "--fail-on", "incomplete", "--", *targeted, code=2).json()["incomplete"]
    for whole in ("-destroy", "-refresh-only"):
        assert "-target" not in stack.run("review", "--fail-on", "incomplete", "--", whole).out

    for colour in ([], ["-no-color"]):
        text = stack.run("plan", "-var=stage=dev", *colour).stdout
        assert [check["address"] for check in stack.run("review", "--json", stdin=text).json()["checks"]] == [
            "check.stage"
        ]
        assert stack.run("review", "--json", stdin=stack.run("plan", *targeted, *colour).stdout).json()["incomplete"]
