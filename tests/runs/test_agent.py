"""`tfkeep agent`: its settings, its engines, and what a job may and may not do."""

import hashlib
import io
import json
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness.agents import gated
from harness.backend import state_bytes
from harness.machine import SIMPLE
from harness.network import CONNECT_PROXY, Namespace, has_run_in_isolation
from harness.processes import wait_until
from harness.proxy import Proxy, Reply
from harness.server import OURS

pytestmark = pytest.mark.sanitised


def test_hashicorps_variables_a_filter_and_single_execution(team):
    server = team.server
    theirs = {"TFKEEP_ADDRESS": None, "TFKEEP_AGENT_TOKEN": None, "TFC_ADDRESS": server.url}
    theirs |= {"TFC_AGENT_TOKEN": team.pool_token, "TFC_AGENT_SINGLE": "true", "TFC_AGENT_LOG_LEVEL": "TRACE"}
    applier = team.agent(**theirs, TFC_AGENT_NAME="applier", TFC_AGENT_ACCEPT="apply, policy")
    wait_until(lambda: applier.log("registered"), "the agent")
    [listed] = server.admin("pool", "agents", team.name, "--json").json()
    assert (listed["name"], listed["status"], listed["accepts"]) == ("applier", "idle", ["apply"])

    run = team.submit(SIMPLE, auto_apply=True)
    planner = team.agent("--single", "--accept", "plan", "--name", "planner")
    assert (team.wait(run), planner.wait(), applier.wait()) == ("applied", 0, 0)
    assert [[job["phase"] for job in one.log("took a job")] for one in (planner, applier)] == [["plan"], ["apply"]]
    assert server.admin("pool", "agents", team.name, "--json").json() == []


def test_bad_settings_and_tokens_are_named(team):
    for env, saying in (
        ({"TFKEEP_AGENT_TOKEN": None}, "has no token"),
        ({"TFKEEP_AGENT_TOKEN": team.token}, "for an agent"),
        ({"TFKEEP_ADDRESS": None}, "no server is named"),
        ({"TFC_AGENT_ACCEPT": "plans"}, "--accept"),
        ({"TFC_AGENT_SINGLE": "maybe"}, "true or false"),
    ):
        agent = team.agent(**env)
        assert agent.wait() == 1
        assert saying in agent.log_file.read_text()
    team.server.admin("pool", "delete", team.name)
    agent = team.agent()
    assert agent.wait() == 1
    assert "pool has been deleted" in agent.log_file.read_text()


def test_a_revoked_token_claims_nothing_and_soon_cannot_poll(team):
    server = team.server
    run = team.submit(SIMPLE)

    def status(path, body):
        return server.request("POST", f"{OURS}/agent/{path}", body, token=team.pool_token).status

    assert status("offers", {"accepts": ["plan"]}) == 200
    [token] = server.call("GET", f"/api/v2/agent-pools/{team.pool}/authentication-tokens").data
    server.call("DELETE", f"/api/v2/authentication-tokens/{token['id']}")
    assert status("claims", {"offer": {"run": run, "phase": "plan"}, "attempt": "0" * 32}) in (401, 429)
    wait_until(lambda: status("offers", {"accepts": ["plan"]}) in (401, 429), "the poll to be refused")


def test_a_pool_serves_only_the_workspaces_that_it_allows(team, new_team):
    server, other = team.server, new_team(team.server)
    run = team.submit(SIMPLE)
    claim = {"offer": {"run": run, "phase": "plan"}, "attempt": "0" * 32}
    assert server.request("POST", f"{OURS}/agent/claims", claim, token=other.pool_token).status == 409

    server.admin("pool", "set", team.name, "--allow", other.name)
    team.agent()
    assert team.wait(run) == "errored"
    assert "may no longer use" in team.log(run)
    refused = server.request("POST", f"/api/v2/workspaces/{team.id}/configuration-versions", {"data": {}})
    assert (refused.status, "no agent pool that it may use" in refused.text) == (422, True)
    server.admin("pool", "set", team.name, "--allow", team.name)
    assert team.wait(team.submit(SIMPLE, auto_apply=True)) == "applied"


def test_a_jobs_tokens_are_good_for_that_job_alone_and_a_plans_cannot_write(team):
    server, other = team.server, f"{team.name}-other"
    server.write(other, state_bytes())
    server.grant(f"workspace:{team.name}", "read", other)
    run = team.submit(SIMPLE)
    job = team.claim(run, "plan")

    def status(token, method, path):
        return server.request(method, path, None if method == "GET" else state_bytes(5), token=job[token]).status

    assert status("token", "GET", f"{OURS}/job/files/configuration") == 200
    assert status("token", "PUT", f"{OURS}/job/state") == 403
    assert status("token", "POST", f"/state/default/{team.name}") in (401, 429)
    assert status("engine_token", "GET", f"/state/default/{other}") == 200
    for path in (f"/state/default/{other}", f"/state/default/{team.name}", "/api/v2/runs", f"{OURS}/agent/claims"):
        assert status("engine_token", "POST", path) == 403
    assert status("engine_token", "GET", f"{OURS}/job/state") in (401, 429)

    server.admin("run", "cancel", run, "--force")
    assert status("token", "GET", f"{OURS}/job/files/configuration") == 409
    assert status("engine_token", "GET", f"/state/default/{other}") in (401, 429)
    assert server.versions(team.name) == []


def test_an_archive_that_leads_outside_fails_its_run_and_writes_nothing(team, tmp_path):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("../" * 20 + str(tmp_path / "escaped").lstrip("/")))
    team.agent()
    run = team.submit("", archive=packed.getvalue())
    assert team.wait(run) == "errored"
    assert "leads outside" in team.log(run)
    assert not (tmp_path / "escaped").exists()


def test_the_engine_comes_from_a_folder_or_from_a_mirror_whose_checksum_it_matches(team, tmp_path):
    def release(version):
        """The real tofu, under another version's name."""
        about = json.dumps({"terraform_version": version})
        return f"#!/bin/sh\n[ $1 = version ] && echo '{about}' && exit\nexec {shutil.which('tofu')} \"$@\"\n"

    local = tmp_path / "engines/0.9.1/tofu"
    local.parent.mkdir(parents=True)
    local.write_text(release("0.9.1"))
    local.chmod(0o755)
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        entry = zipfile.ZipInfo("tofu")
        entry.external_attr = 0o100755 << 16
        archive.writestr(entry, release("0.9.2"))
    digest = hashlib.sha256(zipped.getvalue()).hexdigest()

    def serve(request):
        if request.path.startswith("/v0.9.4/"):
            return Reply(404)
        if request.path.endswith("SHA256SUMS"):
            names = [f"tofu_0.9.{last}_linux_{cpu}.zip" for last in (2, 3) for cpu in ("amd64", "arm64")]
            return Reply(200, "".join(f"{digest}  {name}\n" for name in names).encode())
        if not request.path.startswith("/moved/"):
            return Reply(302, headers={"location": f"{mirror.url}/moved{request.path}"})
        return Reply(200, zipped.getvalue() + (b"tampered" if "0.9.3" in request.path else b""))

    with Proxy("http://127.0.0.1:1", serve) as mirror:
        agent = team.agent("--engine-dir", tmp_path / "engines", "--tofu-mirror", mirror.url)

        def plan_with(version):
            team.set("--version", version)
            run = team.submit(SIMPLE, speculative=True)
            return team.wait(run) == "planned_and_finished", team.log(run)

        for version, works, saying in (
            ("0.9.1", True, "tofu 0.9.1"),
            ("0.9.2", True, "tofu 0.9.2"),
            ("0.9.3", False, "does not match the mirror's checksum"),
            ("0.9.4", False, "status 404"),
        ):
            worked, log = plan_with(version)
            assert (worked, saying in log) == (works, True), log

        assert (
            "one exact version" in team.server.admin("workspace", "set", team.name, "--version", "~> 1.5", code=1).err
        )
        [kept] = (agent.data / "downloads").iterdir()
        kept.write_bytes(b"what an earlier job left here")
        assert plan_with("0.9.2")[0]


def test_an_ecs_task_is_protected_for_the_length_of_an_apply(team, tmp_path):
    with Proxy("http://127.0.0.1:1", lambda _: Reply(200, b'{"protection": {}}')) as ecs:
        team.agent(ECS_AGENT_URI=f"{ecs.url}/api/task")
        run = team.submit(gated(tmp_path), auto_apply=True)
        wait_until((tmp_path / "begun").exists, "the apply")
        assert [json.loads(request.body)["ProtectionEnabled"] for request in ecs.requests] == [True]
        (tmp_path / "open").touch()
        assert team.wait(run) == "applied"
        wait_until(lambda: len(ecs.requests) == 2, "the protection to end")
    assert ecs.requests[1].path == "/api/task/task-protection/v1/state"
    assert json.loads(ecs.requests[1].body) == {"ProtectionEnabled": False}


def test_a_run_changes_a_service_that_only_the_agent_can_reach(engine, request, tmp_path):
    if has_run_in_isolation(request, tmp_path):
        return

    server = request.getfixturevalue("new_server")("--hostname", "tfkeep.test")
    team = request.getfixturevalue("new_team")(server)
    with Namespace("10.9.0.1", "10.9.0.2") as private:
        service = Path(__file__).parents[1] / "harness/counting_service.py"
        private.start(sys.executable, service, tmp_path / "count")
        private.start_outside(sys.executable, CONNECT_PROXY, "10.9.0.1")
        wait_until(lambda: private.accepts(8080), "the service")
        private.drop_all_inbound()
        assert not private.accepts(8080)

        address = f"https://tfkeep.test:{server.port}"
        team.agent(before=private.enter, TFKEEP_ADDRESS=address, https_proxy="http://10.9.0.1:3128")
        post = "import urllib.request as r; r.urlopen('http://10.9.0.2:8080', b'')"
        main = (
            f'resource "terraform_data" "a" {{\n provisioner "local-exec" {{ command = "python3 -c \\"{post}\\"" }}\n}}'
        )
        team.stack(main=main).bare("apply", "-auto-approve")
    assert (tmp_path / "count").read_text() == "1"
