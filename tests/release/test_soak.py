"""Servers, agents and nodes at work for half an hour, while their peers are killed at random.

A process that is killed starts afresh, so one of each kind is spared, and those are measured. TFKEEP_SOAK_MINUTES and
TFKEEP_SOAK_SEED change the length and the dice. With `-s`, the figures are printed.
"""

import html
import http.client
import json
import os
import random
import re
import subprocess
import threading
from collections import Counter, defaultdict
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial

import pytest
from harness.agents import FINAL, RemoteWorkspace
from harness.backend import state_bytes
from harness.console import Visitor
from harness.footprint import Footprint, is_running
from harness.nodes import Host, Role
from harness.processes import end_group, wait_until
from harness.server import attributes, lock_info
from harness.stores import on

SECONDS = 60 * float(os.environ.get("TFKEEP_SOAK_MINUTES", "30"))
SEED = os.environ.get("TFKEEP_SOAK_SEED", "1")

# A server may have one more curl handle in use, which holds four. One descriptor lost at each kill would be far more.
SPARE_DESCRIPTORS = {"server": 6, "agent": 3, "node": 3}
# A server starts another worker at each new peak of simultaneous requests.
SPARE_THREADS = {"server": 3, "agent": 0, "node": 0}

wait_calmly = partial(wait_until, pause=1)


def configuration(mark, applies):
    """Its apply adds `mark` to the file `applies`, and lasts long enough to be hit."""
    return f"""
        resource "terraform_data" "step" {{
          input            = "{mark}"
          triggers_replace = "{mark}"
          provisioner "local-exec" {{ command = "echo {mark} >> {applies}; sleep 3" }}
        }}
        output "mark" {{ value = terraform_data.step.output }}
    """


def numbered_state(serial):
    """From 10 kB to 2 MB, so that both small and large buffers are in use."""
    size = 1_000_000 if serial % 50 == 0 else 5_000 + serial % 7 * 5_000
    return state_bytes(serial, filler=random.Random(serial).randbytes(64).hex() * (size // 64))


class Node(Host):
    """Logs to a file, since nothing would empty a pipe."""

    def start(self):
        with (self.machine.root / "node.log").open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            command = ["tfkeep", *self.command]
            self.process = subprocess.Popen(command, env=self.machine.env, start_new_session=True, **streams)
        return self

    def kill(self):
        if self.process.poll() is None:
            end_group(self.process)


class Soak:
    """Each method that takes `dice` is one round of a task, which has a thread of its own.

    The spared agent and node know only the server that is killed, and the other agents and nodes prefer the spared
    one. So each spared process keeps losing the peers that it talks to.
    """

    def __init__(self, servers, team, new_machine):
        self.servers, self.team = servers, team
        self.server, self.doomed_server = servers
        self.tally = Counter()
        self.done = threading.Event()
        self.samples = defaultdict(list)
        either = ",".join(server.url for server in servers)

        self.agents = [team.agent(TFKEEP_ADDRESS=address) for address in (self.doomed_server.url, either)]
        self.agent_kills = 0
        self.workspaces = [team, RemoteWorkspace(self.server)]
        self.server.call("PATCH", f"/api/v2/workspaces/{self.workspaces[1].id}", attributes(agent_pool_id=team.pool))
        self.applies = team.folder / "applies"
        self.applied = defaultdict(list)

        self.serial = 1
        self.server.write("written", numbered_state(1))

        self.server.write("settings", state_bytes(colour="0"))
        self.role = Role(self.server, "web")
        self.role.push("", "--output", "settings:colour", "--expiry", "15m")
        self.nodes = [
            Node(new_machine(), self.role, f"node-{number}", address, TFKEEP_JOIN_TOKEN=self.role.token())
            for number, address in enumerate((self.doomed_server.url, either, either))
        ]

        self.session = Visitor(self.server, self.server.operator).headers
        self.links = {"/": "/"}
        self.spared = {"server": self.server, "agent": self.agents[0], "node": self.nodes[0]}

    def insist(self, dice, *request, **options):
        """Repeats a request, as the engines do, until either server gives a definite answer."""
        answers = []

        def is_answered():
            try:
                answers.append(dice.choices(self.servers, (3, 1))[0].request(*request, **options))
            except OSError, http.client.HTTPException:
                self.tally["requests repeated"] += 1
                return False
            return answers[-1].status != 503

        wait_until(is_answered, request[:2])
        return answers[-1]

    def write(self, dice):
        path, lock = "/state/default/written", f"lock-{self.serial}"
        assert self.insist(dice, "LOCK", path, lock_info(lock)).status == 200
        assert self.insist(dice, "GET", path).body == numbered_state(self.serial)
        assert self.insist(dice, "POST", f"{path}?ID={lock}", numbered_state(self.serial + 1)).status == 200
        self.serial += 1
        assert self.insist(dice, "UNLOCK", path, lock_info(lock)).status == 200
        self.tally["state writes"] += 1

    def run(self, workspace, dice):
        mark, kills = f"mark-{dice.getrandbits(64)}", self.agent_kills
        run = workspace.submit(configuration(mark, self.applies), auto_apply=True)
        wait_calmly(lambda: workspace.status(run) in FINAL, run)
        status = workspace.status(run)
        self.tally[f"runs {status}"] += 1
        if status == "applied":
            self.applied[workspace].append(mark)
            return
        assert (status, self.agent_kills > kills) == ("errored", True), workspace.log(run)
        # Fails if there is no lock, which an agent that comes back with the state releases.
        self.server.admin("workspace", "unlock", workspace.name, code=None)

    def roll_out(self, dice):
        """A new bundle and a new output, which must reach every node."""
        colour = str(dice.getrandbits(64))
        self.server.write("settings", state_bytes(self.tally["rollouts"] + 2, colour=colour))
        self.role.push("sleep 2")
        wait_calmly(lambda: self.role.show()["rollout"] != "rolling", "the rollout")
        shown = self.role.show()
        assert shown["rollout"] == "done", self.role.nodes()
        for node in self.nodes:
            wait_calmly(lambda node=node: node.runs()[-1:] == [shown["version"]], node.name)
            outputs = node.data / "current/outputs.json"
            wait_calmly(lambda outputs=outputs: outputs.exists() and colour in outputs.read_text(), outputs)
        self.tally["rollouts"] += 1

    def browse(self, dice):
        """Follows a link that some page had. One of each shape is kept, or runs would crowd out the rest."""
        link = dice.choice(list(self.links.values()))
        page = self.insist(dice, "GET", link, token=None, headers=self.session)
        assert page.status < 500, f"{link}: {page.text}"
        self.tally[f"pages with status {page.status}"] += 1
        for found in [*re.findall(r'href="(/[^"#]*)', page.text), *page.headers.get_all("location", [])]:
            assert not found.startswith("/sign-in"), f"{link} ended the session"
            self.links[re.sub(r"run-[\w-]+|=[^&]*|[0-9a-f]{12,}", "", found)] = html.unescape(found)

    def kill(self, dice):
        kind = dice.choice(("server", "agent", "agent's host", "node"))
        victim = {"server": self.doomed_server, "node": dice.choice(self.nodes[1:])}.get(kind, self.agents[1])
        assert victim.process.poll() is None, f"the {kind} ended by itself"
        self.agent_kills += victim is self.agents[1]
        victim.kill(**{"with_jobs": False} if kind == "agent" else {})
        self.tally[f"kills of the {kind}"] += 1
        self.done.wait(dice.uniform(0, 4))
        victim.start()
        if kind == "agent":
            orphans = victim.jobs()
            wait_calmly(lambda: not any(map(is_running, orphans)), "the job that lost its agent")
            orphans.clear()  # Their ids may go to other processes.

    def measure(self, _):
        for kind, spared in self.spared.items():
            assert spared.process.poll() is None, f"the spared {kind} ended"
            self.samples[kind].append(Footprint.of(spared.process.pid))

    def repeat(self, name, task, pause):
        dice = random.Random(f"{SEED}-{name}")
        while not self.done.wait(dice.uniform(0.5, 1.5) * pause):
            task(dice)

    def work(self):
        """The pauses hold it all to a fraction of one core."""
        tasks = {
            "write": (self.write, 1.5),
            "roll out": (self.roll_out, 8),
            "browse": (self.browse, 0.6),
            "kill": (self.kill, 6),
            "measure": (self.measure, 1),
            **{f"run {number}": (partial(self.run, one), 30) for number, one in enumerate(self.workspaces)},
        }
        with ThreadPoolExecutor(len(tasks)) as pool:
            threads = [pool.submit(self.repeat, name, *task) for name, task in tasks.items()]
            try:
                wait(threads, SECONDS, FIRST_EXCEPTION)
            finally:
                self.done.set()
        for thread in threads:
            thread.result()

    def floors(self, kind):
        """Of each sixth of the time."""
        samples = self.samples[kind]
        return [Footprint.floor(samples[len(samples) * at // 6 : len(samples) * (at + 1) // 6]) for at in range(6)]


@pytest.fixture
def soak(store, team_key, new_server, new_team, new_machine):
    servers = [new_server("--agent-timeout", "30s", **store.settings() | team_key) for _ in range(2)]
    soak = Soak(servers, new_team(servers[0]), new_machine)
    for node in soak.nodes:
        node.start()
    yield soak
    for node in soak.nodes:
        node.kill()


def assert_nothing_is_lost(soak):
    versions = soak.server.versions("written")
    assert len(versions) == soak.serial
    assert [serial for serial, state in enumerate(versions, 1) if state != numbered_state(serial)] == []
    for workspace, marks in soak.applied.items():
        outputs = [json.loads(state)["outputs"] for state in soak.server.versions(workspace.name)]
        stored = dict.fromkeys(each["mark"]["value"] for each in outputs if each)
        assert [mark for mark in stored if mark in marks] == marks
    assert max(Counter(soak.applies.read_text().split()).values()) == 1, "an apply ran twice"
    soak.server.admin("audit", "verify")


def assert_nothing_is_stuck(soak):
    for workspace in soak.workspaces:
        soak.run(workspace, random.Random(workspace.name))  # With no kill, it has to apply.
        assert not soak.server.is_locked(workspace.name)
    soak.roll_out(random.Random(SEED))
    for agent in soak.agents:
        wait_calmly(lambda agent=agent: not list(agent.data.glob("unsaved/*")), "unsaved states to be handed over")
    wait_calmly(lambda: not list(soak.spared["agent"].data.glob("jobs/*")), "the jobs' folders to go")
    for node in soak.nodes:
        assert len(list((node.data / "releases").iterdir())) <= 2


@pytest.mark.soak
@on("etcd")
def test_nothing_leaks_sticks_or_is_lost_under_random_kills(soak):
    soak.work()
    soak.tally["jobs of the spared agent"] = len(soak.spared["agent"].log("took a job"))
    soak.tally["kinds of link"] = len(soak.links)
    print("", *(f"{count:6} {what}" for what, count in sorted(soak.tally.items())), sep="\n")
    for kind in soak.spared:
        print(kind, *soak.floors(kind), sep="\n  ")

    for what in ("state writes", "runs applied", "rollouts", "pages with status 200", "jobs of the spared agent"):
        assert soak.tally[what] >= SECONDS / 120, what
    assert len(soak.links) >= 10
    assert_nothing_is_stuck(soak)
    assert_nothing_is_lost(soak)
    for kind in soak.spared:
        _, _, warm, _, _, last = soak.floors(kind)
        assert last.heap <= warm.heap * 1.1 + 256, kind
        assert last.descriptors <= warm.descriptors + SPARE_DESCRIPTORS[kind], kind
        assert last.threads <= warm.threads + SPARE_THREADS[kind], kind
