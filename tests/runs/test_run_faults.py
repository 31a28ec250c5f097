"""Agents, servers and networks fail. No run sticks, no apply runs twice, no saved state is lost."""

import threading

import pytest
from harness.agents import gated
from harness.backend import state_bytes
from harness.machine import APPLY, SIMPLE
from harness.processes import wait_until
from harness.proxy import Proxy, Request
from harness.scanner import leaks
from harness.server import OURS
from harness.stores import on

SECRET = {"state": "gated-secret-4f1c9a"}


@pytest.fixture
def team(new_server, new_team):
    """On a server of its own, without TLS so that a proxy can tell requests apart, and quick to miss an agent."""
    server = new_server("--no-tls", "--agent-timeout", "4s")
    team = new_team(server)
    services = ", ".join(f'"{name}" = "{server.url}/api/v2/"' for name in ("tfe.v2", "tfe.v2.1"))
    with (team.machine.home / ".terraformrc").open("a") as settings:
        settings.write(f'host "{server.host}" {{ services = {{ {services} }} }}\n')
    return team


@pytest.fixture
def network(team):
    with Proxy(team.server.url) as proxy:
        yield proxy


def apply_to_gate(team, folder):
    run = team.submit(gated(folder), auto_apply=True)
    wait_until((folder / "begun").exists, "the apply")
    return run


def cut(_):
    return None


# An agent's requests in the course of one run: the start of the path, and how many such come before it.
STEPS = {
    "claiming the plan": ("agent/claims", 0),
    "starting the plan": ("job/files/configuration", 0),
    "planning": ("job/progress", 0),
    "storing the plan": ("job/files/folder", 0),
    "ending the plan": ("job/outcome", 0),
    "claiming the apply": ("agent/claims", 1),
    "starting the apply": ("job/files/folder", 1),
    "saving the state": ("job/state", 2),
    "ending the apply": ("job/outcome", 1),
}
VICTIMS = ("host", "agent", "server", "network")


def faults():
    """Each victim at each step, before the request arrives or after. The soak has the half that the rest leave out."""
    for row, step in enumerate(STEPS):
        for column, victim in enumerate(VICTIMS):
            for arrives in (False, True):
                marks = [pytest.mark.soak] if (row + column + arrives) % 2 else []
                yield pytest.param(step, victim, arrives, marks=marks)


@pytest.mark.parametrize(("step", "victim", "arrives"), list(faults()))
def test_a_fault_at_any_step(step, victim, arrives, team, network, tmp_path):
    server, (path, earlier) = team.server, STEPS[step]
    (tmp_path / "open").touch()
    seen, only_once, struck = [], threading.Lock(), threading.Event()

    def strike(request):
        if request.path.startswith(f"{OURS}/{path}"):
            seen.append(request)
        if len(seen) <= earlier or not only_once.acquire(blocking=False):
            return request.forward()
        if arrives:
            request.forward()
        if victim == "server":
            server.kill()
        elif victim != "network":
            agent.kill(with_jobs=victim == "host")
        network.hook = cut
        struck.set()
        return None

    network.hook = strike
    cli = team.start(team.stack(main=gated(tmp_path)), *APPLY)
    cli.expect("To view this run")  # If the server died before it answered, the engine would ask for a second run.
    agent = team.agent(TFKEEP_ADDRESS=network.url)
    wait_until(struck.is_set, step)
    if victim == "server":
        server.start()
    network.hook = Request.forward
    if victim in ("host", "agent"):
        agent.start()

    status = team.wait()
    assert cli.finish() != 0 or status == "applied", cli.output
    begun = (tmp_path / "begun").read_text().count("x") if (tmp_path / "begun").exists() else 0
    assert begun <= 1
    assert status == "applied" or (status == "errored" and "plan" not in step), team.log()
    if status == "applied" or begun:
        wait_until(lambda: team.resources() == {"before", "gate"}, "the state")
    if status == "errored" and server.is_locked(team.name):
        server.admin("workspace", "unlock", team.name, code=None)
    assert team.wait(team.submit(SIMPLE, auto_apply=True)) == "applied"


@pytest.mark.sanitised
def test_while_the_server_is_away_the_state_is_encrypted_and_the_run_goes_on(team, tmp_path):
    agent = team.agent()
    run = apply_to_gate(team, tmp_path)
    team.server.kill()
    (tmp_path / "open").touch()
    wait_until(lambda: len(agent.log("saving the state")) >= 6, "longer than the server waits for an agent")
    assert list((agent.data / "unsaved").glob("*.age"))
    assert leaks([agent.data / "unsaved", agent.log_file], SECRET) == {}

    team.server.start()
    assert (team.wait(run), team.resources()) == ("applied", {"before", "gate"})
    assert not list((agent.data / "unsaved").iterdir())


@pytest.mark.sanitised
def test_an_agent_that_must_leave_prints_the_state_and_an_admin_recovers_it(team, network, tmp_path):
    server = team.server
    agent = team.agent("--stop-timeout", "8s", TFKEEP_ADDRESS=network.url)
    run = apply_to_gate(team, tmp_path)
    network.hook = cut
    (tmp_path / "open").touch()
    wait_until(lambda: agent.log("saving the state"), "the state")
    agent.stop()
    agent.wait()
    assert (team.wait(run), server.is_locked(team.name)) == ("errored", True)
    assert leaks([agent.log_file], SECRET) == {}

    stamped = tmp_path / "stamped.log"
    stamped.write_text("".join(f"2026-01-02T03:04:05Z {line}\r\n" for line in agent.log_file.read_text().split("\n")))
    server.admin("run", "recover", stamped, token=team.token, code=1)
    for _ in range(2):
        assert "is saved" in server.admin("run", "recover", stamped).err
    assert (len(server.versions(team.name)), "before" in team.resources()) == (1, True)
    assert not server.is_locked(team.name)


@pytest.mark.sanitised
def test_a_lost_agents_late_state_is_kept_and_overwrites_nothing(team, network, tmp_path):
    server = team.server
    agent = team.agent(TFKEEP_ADDRESS=network.url)
    run = apply_to_gate(team, tmp_path)
    network.hook = cut
    assert (team.wait(run), server.is_locked(team.name)) == ("errored", True)
    assert "stays locked" in team.log(run)
    server.admin("workspace", "unlock", team.name)
    server.write(team.name, state_bytes(newer="yes"))

    network.hook = Request.forward
    wait_until(lambda: len(agent.log("finished a job")) == 2, "the agent to hear that it was given up on")
    assert server.versions(team.name) == [state_bytes(newer="yes")]
    assert team.run(run)["state-set-aside"]
    assert "--force" in server.admin("run", "recover", run, code=1).err
    assert "newer than this run" in server.admin("workspace", "recover", team.name, run, code=1).err
    server.admin("run", "recover", run, "--force")
    assert not team.run(run)["state-set-aside"]
    assert "before" in team.resources()
    assert (len(server.versions(team.name)), (tmp_path / "begun").read_text()) == (2, "x\n")


@pytest.mark.parametrize("is_quick", [True, False])
@pytest.mark.sanitised
def test_sigterm_lets_a_job_finish_or_interrupts_it_once_and_takes_no_other(is_quick, team, tmp_path):
    agent = team.agent("--stop-timeout", "600s" if is_quick else "12s")
    run = apply_to_gate(team, tmp_path)
    waiting = team.submit(SIMPLE, speculative=True)
    agent.stop()
    agent.stop()
    if is_quick:
        (tmp_path / "open").touch()
    assert agent.wait() == 0
    assert (team.status(run), team.status(waiting)) == ("applied" if is_quick else "errored", "plan_queued")
    assert team.log(run).count("Interrupt received") == (0 if is_quick else 1)
    assert "before" in team.resources()
    assert not team.server.is_locked(team.name)


def test_a_plan_whose_agents_keep_dying_fails_in_the_end(team):
    run = team.submit(SIMPLE)
    for _ in range(3):
        assert team.wait(run, until=["plan_queued"]) == "plan_queued"
        job = team.claim(run, "plan")
        team.server.call("POST", f"{OURS}/job/outcome", {"ending": "abandoned"}, token=job["token"])
    assert team.status(run) == "errored"


@on("etcd")
@pytest.mark.parametrize("lost", [0, 1])
@pytest.mark.sanitised
def test_a_run_survives_the_loss_of_either_server(lost, store, team_key, new_server, new_team, tmp_path):
    servers = [new_server(**store.settings() | team_key) for _ in range(2)]
    team = new_team(servers[1])
    team.agent(TFKEEP_ADDRESS=",".join(server.url for server in servers))
    run = apply_to_gate(team, tmp_path)
    servers[lost].kill()
    team.server = servers[1 - lost]
    (tmp_path / "open").touch()
    assert (team.wait(run), team.resources()) == ("applied", {"before", "gate"})
    assert "Apply complete" in team.log(run)
    assert (tmp_path / "begun").read_text() == "x\n"
    assert team.wait(team.submit(SIMPLE, auto_apply=True)) == "applied"
