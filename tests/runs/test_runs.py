"""Remote runs, from the stock CLI through a real agent."""

import base64
import hashlib
import hmac
import json
import re
import signal

import pytest
from harness.agents import gated
from harness.backend import state_bytes
from harness.machine import APPLY, SIMPLE
from harness.processes import wait_until
from harness.proxy import Proxy, Reply
from harness.scanner import found_in, leaks
from harness.server import OURS, attributes, lock_info

pytestmark = pytest.mark.sanitised

TWO = """
variable "value" { default = "first" }
resource "terraform_data" "a" { input = "${var.value} in ${terraform.workspace}" }
resource "terraform_data" "b" {}
output "a" { value = terraform_data.a.output }
"""
BOTH = pytest.mark.parametrize("block", ["cloud", "remote"])


@BOTH
def test_plan_confirm_discard_and_destroy(engine, block, team):
    agent = team.agent()
    stack = team.stack(block, main=TWO)
    planned = stack.bare("plan", "-no-color", "-detailed-exitcode", code=2).out
    assert planned.index("2 to add") < planned.index("minor"), "the review ends the log"
    assert f"{engine} 1." in planned

    for answer, status in (("no", "discarded"), ("yes", "applied")):
        job = team.start(stack, "apply", "-no-color")
        job.expect("Enter a value")
        job.type(f"{answer}\n")
        assert (job.finish() == 0) == (answer == "yes"), job.output
        assert team.status() == status
    assert "Apply complete! Resources: 2 added" in job.output
    assert stack.bare("output", "-raw", "a").out == f"first in {team.name}"

    stack.bare("destroy", "-auto-approve")
    assert team.resources() == set()
    assert not team.server.is_locked(team.name)
    agent.wait_until_tidy()


def test_the_options_of_a_run_reach_the_engine(engine, team):
    team.agent()
    stack = team.stack(main=TWO)
    stack.bare(*APPLY, "-target=terraform_data.a", "-var", 'value=sa"y ${x}')
    assert team.resources() == {"a"}
    assert stack.bare("output", "-raw", "a").out.startswith('sa"y ${x} in')
    assert "as requested" in stack.bare(*APPLY, "-replace=terraform_data.a", "-refresh=false").out
    stack.write("more.tf", 'resource "terraform_data" "c" {}')
    stack.bare("plan", "-refresh-only", "-detailed-exitcode")
    assert team.run()["refresh-only"]


def test_a_saved_plan_is_shown_and_applied_and_a_stale_one_is_discarded(engine, team):
    team.agent()
    stack = team.stack(main=TWO)
    stack.bare("plan", "-out=stale", "-var=value=stale")
    stale = team.runs()[0]
    stack.bare("plan", "-out=good")
    assert "terraform_data.a will be created" in stack.bare("show", "-no-color", "good").out
    assert len(stack.bare("show", "-json", "good").json()["resource_changes"]) == 2
    assert team.resources() == set()

    stack.bare("apply", "good")
    assert team.resources() == {"a", "b"}
    assert team.wait(stale) == "discarded"
    stack.bare("apply", "stale", code=1)
    assert "state has changed" in team.log(stale)


@BOTH
def test_the_log_is_live_and_ctrl_c_cancels_with_the_state_saved(engine, block, team, tmp_path):
    team.agent()
    job = team.start(team.stack(block, main=gated(tmp_path)), "apply", "-no-color")
    job.expect("Enter a value")
    job.type("yes\n")
    job.expect("Provisioning with")
    job.output = ""
    job.type("\x03")
    job.expect("Enter a value")
    job.type("yes\n")
    assert team.wait() == "canceled"
    assert "before" in team.resources()
    assert not team.server.is_locked(team.name)


@BOTH
def test_a_failed_apply_fails_the_cli_and_keeps_what_it_made(engine, block, team, tmp_path):
    team.agent()
    job = team.start(team.stack(block, main=gated(tmp_path).replace("; done", "; done; exit 3")), *APPLY)
    job.expect("Provisioning with")
    (tmp_path / "open").touch()
    assert (job.finish(), job.output.count("local-exec provisioner error")) == (1, 1)
    assert (team.status(), team.resources()) == ("errored", {"before", "gate"})
    assert not team.server.is_locked(team.name)


@BOTH
def test_an_apply_that_fails_before_the_cli_has_read_the_plan_still_says_why(engine, block, team, tmp_path):
    team.server.call("PATCH", f"/api/v2/workspaces/{team.id}", attributes(auto_apply=True))  # For `remote`.
    job = team.start(team.stack(block, main=gated(tmp_path).replace("until", "exit 3; until")), *APPLY)
    wait_until(team.runs, "the run")
    job.process.send_signal(signal.SIGSTOP)
    team.agent()
    assert team.wait() == "errored"
    job.process.send_signal(signal.SIGCONT)
    assert (job.finish(), job.output.count("local-exec provisioner error")) == (1, 1)
    assert team.log().count("local-exec provisioner error") == 1


def test_runs_take_turns_and_wait_for_a_lock_but_a_speculative_plan_does_not(team):
    team.agent()
    team.server.call("LOCK", f"/state/default/{team.name}", lock_info("mine"))
    first, second = team.submit(SIMPLE), team.submit(TWO, auto_apply=True)
    assert team.wait(team.submit(SIMPLE, speculative=True)) == "planned_and_finished"
    assert team.status(first) == "pending"

    team.server.admin("workspace", "unlock", team.name)
    assert (team.wait(first, until=["planned"]), team.status(second)) == ("planned", "pending")
    team.server.write(team.name, state_bytes())
    assert (team.wait(first), team.wait(second)) == ("discarded", "applied")
    assert [run["status"] for run in team.server.admin("run", "list", team.name, "--json").json()] == [
        "planned_and_finished",
        "applied",
        "discarded",
    ]


def test_secrets_reach_the_engine_and_no_log_store_or_answer(new_server, new_team):
    server = new_server()
    team = new_team(server)
    secrets = {"variable": 'tf-"canary"-${5d0c}\\2e', "environment": "env-canary-81b7a3", "member": "hcl-canary-77e1"}
    secrets |= {"state": "state-canary-c3d94e"}
    private = {"configuration": "configuration-canary-0b6f", "argument": "argument-canary-9d12"}

    def set_variable(*arguments):
        server.admin("variable", "set", team.name, *arguments, "--sensitive")

    set_variable("password", secrets["variable"])
    set_variable("SECRET", secrets["environment"], "--env")
    set_variable("map", f'{{ a = "{secrets["member"]}" }}', "--hcl")
    old = json.loads(state_bytes(old=secrets["state"]))
    old["outputs"]["old"]["sensitive"] = True
    server.write(team.name, old)
    agent = team.agent(HOST_ONLY="host-only-value", PASSED="passed-value", TFKEEP_AGENT_PASS_ENV="PASS*")
    main = f"""
        variable "password" {{}}
        variable "map" {{}}
        variable "argument" {{}}
        resource "terraform_data" "shows" {{
          input = [var.password, var.map.a, var.argument, "{private["configuration"]}", "{secrets["state"]}"]
          provisioner "local-exec" {{ command = "env; echo a$SECRET | base64" }}
        }}
        output "sum" {{ value = sha256("${{var.password}}!") }}
    """
    stack = team.stack(main=main)
    shown = stack.bare(*APPLY, f"-var=argument={private['argument']}").out
    assert stack.bare("output", "-raw", "sum").out == hashlib.sha256(f"{secrets['variable']}!".encode()).hexdigest()
    assert "SECRET=(sensitive)" in shown
    assert "PASSED=passed-value" in shown
    assert "host-only-value" not in shown
    assert "canary" not in shown.replace(private["configuration"], "").replace(private["argument"], "")
    assert base64.b64encode(f"a{secrets['environment']}".encode()).decode()[4:20] not in shown

    run = team.runs()[0]
    write_only = {name: text for name, text in secrets.items() if name != "state"}
    for path in (f"/api/v2/plans/plan{run[3:]}/json-output", f"{OURS}/runs/{run}/review"):
        answer = server.call("GET", path).body
        assert found_in(answer, private) == set(private)
        assert b"{5d0c}" not in answer  # However the rest of it is quoted.
        assert found_in(answer, write_only) == set()
    assert team.pool_token not in shown
    agent.wait_until_tidy()
    assert leaks([server.data, server.log_file, agent.machine.root], secrets | private) == {}

    server.shell.run("server", "backup", "../backup", "--data", server.data)
    server.kill()
    server.data.rename(server.data.with_name("lost"))
    server.shell.run("server", "restore", "../backup", "--data", server.data)
    server.start()
    assert "SECRET=(sensitive)" in team.log(run)


@BOTH
def test_a_plan_above_the_chosen_verdict_waits_for_an_admin(block, team):
    server = team.server
    team.agent()
    server.admin("workspace", "set", team.name, "--approval-above", "minor", token=team.token, code=1)
    team.set("--approval-above", "minor")
    stack = team.stack(block, main=TWO)
    stack.bare(*APPLY)

    for decision, code, left in (("discard", 1, {"a", "b"}), ("approve", 0, set())):
        job = team.start(stack, "destroy", "-auto-approve", "-no-color")
        job.expect("tfkeep admin run approve")
        wait_until(lambda: not team.run()["actions"]["is-confirmable"], "the CLI's confirmation")
        assert "only an admin" in server.admin("run", "approve", team.runs()[0], token=team.token, code=1).err
        server.admin("run", decision, team.runs()[0])
        assert (job.finish(), team.resources()) == (code, left)


def test_drift_is_found_on_a_schedule_and_reported_with_a_signature(team, tmp_path):
    server, watched = team.server, tmp_path / "watched"
    watched.write_text("as applied")
    replies = iter([500])
    with Proxy("http://127.0.0.1:1", lambda _: Reply(next(replies, 200))) as receiver:
        secret = server.admin("webhook", "add", team.name, receiver.url, "--workspaces", team.name).out.strip()
        team.agent()
        applied = team.submit(f'resource "terraform_data" "a" {{ input = file("{watched}") }}', auto_apply=True)
        assert team.wait(applied) == "applied"

        def drift():
            return server.admin("workspace", "show", team.name, "--json").json()["drift"]

        team.set("--drift-interval", "1s")
        wait_until(lambda: drift()["checked"], "a check")
        assert not drift()["is_drifted"]
        shown = server.admin("workspace", "show", team.name).out
        assert re.search(r"^drift +none at 20\S+Z, by run-", shown, re.MULTILINE), shown
        assert team.pool not in shown, "a pool goes by its name"
        watched.write_text("changed by hand")

        def events():
            return [json.loads(request.body)["event"] for request in receiver.requests]

        wait_until(lambda: "drift.found" in events() and events().count("run.finished") == 2, "both reports")
        team.set("--drift-interval", "off")
        server.admin("webhook", "remove", team.name)

    assert drift()["is_drifted"]
    assert len(server.versions(team.name)) == 1
    for request in receiver.requests:
        time, signature = re.fullmatch(r"t=(\d+),v1=(\w+)", request.headers["tfkeep-signature"]).groups()
        assert signature == hmac.new(secret.encode(), f"{time}.".encode() + request.body, "sha256").hexdigest()
    assert secret not in server.admin("webhook", "list", "--json").out


def test_a_run_has_its_folder_its_modules_and_the_outputs_that_it_was_granted(engine, team):
    server, other = team.server, f"{team.name}-network"
    server.write(other, state_bytes(vpc="vpc-1"))
    team.set("--working-directory", "envs/prod")
    team.agent()
    root = team.machine.stack(main=None)
    root.write("modules/naïve/main.tf", 'resource "random_id" "r" { byte_length = 4 }')
    main = f"""
        module "m" {{ source = "../../modules/naïve" }}
        data "terraform_remote_state" "network" {{
          backend = "remote"
          config  = {{ hostname = "{server.host}", organization = "default", workspaces = {{ name = "{other}" }} }}
        }}
        output "vpc" {{ value = data.terraform_remote_state.network.outputs.vpc }}
    """
    stack = team.stack(name="app/envs/prod", main=main)
    assert "needs the role outputs" in " ".join(stack.bare("plan", code=1).out.replace("│", "").split())
    assert "only read" in server.admin("grant", "add", f"workspace:{team.name}", "write", other, code=1).err
    server.admin("grant", "add", f"workspace:{team.name}", "outputs", other)
    stack.bare(*APPLY)
    assert stack.bare("output", "-raw", "vpc").out == "vpc-1"
    assert "r" in team.resources()


def test_files_that_a_plan_generates_reach_an_apply_on_another_agent(engine, team):
    planner, applier = (team.agent("--accept", phase) for phase in ("plan", "apply"))
    main = """
        data "local_command" "build" {
          command   = "sh"
          arguments = ["-c", "mkdir out && echo echo built by $$ > out/script && chmod +x out/script && out/script"]
        }
        resource "terraform_data" "deploy" {
          input = data.local_command.build.stdout
          provisioner "local-exec" { command = "out/script > out/said" }
        }
        data "local_file" "said" {
          filename   = "out/said"
          depends_on = [terraform_data.deploy]
        }
        output "planned" { value = terraform_data.deploy.output }
        output "applied" { value = data.local_file.said.content }
    """
    stack = team.stack(main=main)
    stack.bare(*APPLY)
    outputs = stack.bare("output", "-json").json()
    assert outputs["applied"]["value"] == outputs["planned"]["value"]
    assert outputs["applied"]["value"].startswith("built by")
    assert [len(agent.log("took a job")) for agent in (planner, applier)] == [1, 1]


def test_runs_and_webhooks_outlast_the_key_that_they_were_encrypted_under(new_server, new_team, machine):
    (old_file, old), (new_file, new) = machine.new_age_key("old.txt"), machine.new_age_key("new.txt")
    held = machine.root / "held.txt"
    held.write_text(old_file.read_text())
    server = new_server(TFKEEP_AGE_KEY_FILE=held)
    team = new_team(server)
    server.admin("webhook", "add", "chat", "https://127.0.0.1:1/hook", "--workspaces", "none")
    team.agent()
    run = team.submit(SIMPLE)
    assert team.wait(run, until=["planned"]) == "planned"
    server.stop()

    held.write_text(old_file.read_text() + new_file.read_text())
    settings = {"TFKEEP_STORE": f"file://{server.data}/store", "TFKEEP_KEYS": new}
    server.shell.run("keys", "rotate", "--all", **settings)
    listed = server.shell.run("keys", "list", "--all", "--json", **settings).json()
    of_old = {one["state"]: (one["status"], one["can_retire"]) for one in listed if one["key"] == old}
    assert of_old == {"tfkeep-server": ("retired", True), f"default/{team.name}": ("retired", True)}

    held.write_text(new_file.read_text())
    server.start()
    server.admin("run", "approve", run)
    assert (team.wait(run), team.resources()) == ("applied", {"thing"})
    assert "1 to add" in team.log(run)
    assert [one["name"] for one in server.admin("webhook", "list", "--json").json()] == ["chat"]


@pytest.mark.quick
def test_the_embedded_agent_runs_a_new_workspace(engine, machine, new_server):
    server = new_server("--agent")
    server.connect(machine, server.operator)
    assert "Apply complete" in server.stack(machine, "cloud", "first-try").bare(*APPLY).out
    assert [run["agent"] for run in server.admin("run", "list", "first-try", "--json").json()] == ["embedded"]
    server.stop()
