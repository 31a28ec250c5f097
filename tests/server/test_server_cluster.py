"""Several servers over one store, with no leader and no sticky sessions."""

import contextlib
import http.client
import json
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from secrets import token_hex
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from harness.backend import state_bytes
from harness.login import CALLBACK, VERIFIER, authorize_url, paste
from harness.machine import APPLY
from harness.processes import wait_until
from harness.server import OURS, Server, lock_info
from harness.stores import Etcd, Postgres, etcd_store_on, on, three_etcd_members

WRITERS = 16
WORKSPACES = 4


@contextlib.contextmanager
def started_together(folder, count, env):
    """They race to set up the store."""
    with contextlib.ExitStack() as running:
        servers = [Server(folder / f"server-{number}", **env) for number in range(count)]
        for server in servers:
            running.callback(server.kill)
            server.launch()
        yield [server.wait() for server in servers]


@on("dynamodb", "etcd", "postgres")
@pytest.mark.sanitised
def test_any_server_can_take_any_step(store, machine, team_key, tmp_path):
    with started_together(tmp_path, 2, store.settings() | team_key) as (one, other):
        assert one.ca.read_text() == other.ca.read_text()
        assert other.admin("workspace", "list", "--json").json() == []
        token = one.token("writer", "write")

        back = paste(one, authorize_url(one), token).headers["location"]
        code = dict(parse_qsl(urlsplit(back).query))["code"]
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": CALLBACK, "code_verifier": VERIFIER}
        traded = [server.request("POST", "/oauth/token", urlencode(form).encode(), None) for server in (other, one)]
        assert [answer.json().get("access_token") for answer in traded] == [token, None]

        one.connect(machine, token)
        one.stack(machine, "cloud", "app").bare(*APPLY)
        other.stack(machine, "http", "app", name="again").bare("plan", "-detailed-exitcode")
        assert [entry["name"] for entry in other.admin("workspace", "list", "--json").json()] == ["app"]

        other.call("POST", f"/api/v2/workspaces/{one.workspace('app')['id']}/actions/lock", token=token)
        assert one.request("LOCK", "/state/default/app", lock_info("rival")).status == 423
        later = state_bytes(9, json.loads(one.read("app"))["lineage"])
        url = one.announce(one.workspace("app")["id"], later, token=token)["hosted-state-upload-url"]
        one.admin("audit", "verify")
        one.kill()
        other.call("PUT", url.replace(one.url, other.url), later, token=None)
        versions = other.versions("app")
        assert versions[-1] == later

        other.admin("token", "revoke", token)
        assert one.start().request("GET", f"{OURS}/whoami", token=token).status == 401
        one.shell.run("server", "backup", tmp_path / "backup")

    restored = Server(tmp_path / "restored", **store.server.new_store().settings() | team_key)
    restored.shell.run("server", "restore", tmp_path / "backup")
    with restored:
        assert restored.versions("app") == versions


@on("etcd", "postgres")
def test_without_its_store_a_server_is_alive_but_not_ready_and_no_state_looks_empty(store, team_key, new_server):
    server = new_server(**store.settings() | team_key)
    server.write("app", state_bytes())
    with store.server.stopped(), ThreadPoolExecutor() as pool:
        answers = pool.map(lambda path: server.request("GET", path), ("/healthz", "/readyz", "/state/default/app"))
        assert [answer.status for answer in answers] == [200, 503, 503]
    assert server.read("app") == state_bytes()


class Team:
    """Writers who each lock a workspace, read its list of marks, add one, and unlock: by any server, at each step."""

    def __init__(self, servers):
        self.servers = servers
        self.acknowledged = {f"w{number}": [] for number in range(WORKSPACES)}
        self.holders = {}
        self.failures = Counter()
        self.done = threading.Event()
        self.writers = []

    def count(self):
        return sum(map(len, self.acknowledged.values()))

    def wait_for_writes(self, count):
        goal = self.count() + count
        wait_until(lambda: self.count() >= goal or any(writer.done() for writer in self.writers), "more writes")

    def insist(self, dice, *request, **options):
        """Repeats a request, as the engines do, until a server gives a definite answer."""
        answers = []

        def is_answered():
            try:
                answers.append(dice.choice(self.servers).request(*request, **options))
            except (OSError, http.client.HTTPException) as error:
                self.failures[type(error).__name__] += 1
                return False
            return answers[-1].status != 503

        wait_until(is_answered, request)
        return answers[-1]

    def write(self, number, token, seed):
        dice = random.Random(f"{seed}-{number}")
        name = f"w{number % WORKSPACES}"
        path = f"/state/default/{name}"

        def must(*request, statuses=(200,)):
            answer = self.insist(dice, *request, token=token)
            assert answer.status in statuses, answer.text
            return answer

        while not self.done.is_set():
            mark = token_hex(4)
            if must("LOCK", path, lock_info(mark), statuses=(200, 423)).status == 423:
                self.done.wait(0.1)
                continue
            assert self.holders.setdefault(name, mark) == mark, "two writers hold one lock"
            marks = marks_in(must("GET", path).body)
            assert marks == self.acknowledged[name]
            must("POST", f"{path}?ID={mark}", state_bytes(len(marks) + 1, marks=" ".join([*marks, mark])))
            self.acknowledged[name].append(mark)
            del self.holders[name]
            # If the first answer was lost, the next holder may be there already.
            must("UNLOCK", path, lock_info(mark), statuses=(200, 409))


@contextlib.contextmanager
def at_work(servers, seed):
    """A Team writes for the length of the block. Each history must then be exactly what was acknowledged."""
    team = Team(servers)
    for name in team.acknowledged:
        servers[0].write(name, state_bytes(0, marks=""))
    tokens = [servers[0].token(f"writer-{number}", "write") for number in range(WRITERS)]
    with ThreadPoolExecutor(WRITERS) as pool:
        team.writers = [pool.submit(team.write, number, token, seed) for number, token in enumerate(tokens)]
        try:
            yield team
        finally:
            team.done.set()
    for writer in team.writers:
        writer.result()
    for name, marks in team.acknowledged.items():
        history = [marks_in(state) for state in servers[-1].versions(name)]
        assert history == [marks[:count] for count in range(len(marks) + 1)]
        assert not servers[0].is_locked(name)
    servers[0].admin("audit", "verify")


def marks_in(state):
    return json.loads(state)["outputs"]["marks"]["value"].split()


@pytest.mark.parametrize(
    ("seed", "kills"), [(1, 4), *(pytest.param(seed, 40, marks=pytest.mark.soak) for seed in (2, 3))]
)
def test_no_write_is_lost_and_no_lock_is_shared_while_servers_and_members_are_killed(seed, kills, team_key, tmp_path):
    dice = random.Random(seed)
    with (
        three_etcd_members(tmp_path) as members,
        started_together(tmp_path, 3, team_key | {"TFKEEP_STORE": etcd_store_on(members)}) as servers,
        at_work(servers, seed) as team,
    ):
        for round_number in range(kills):
            team.wait_for_writes(dice.randint(3, 10))
            # The leader every other time, since losing it is what leaves writes in doubt.
            member = max(members, key=Etcd.is_leader) if round_number % 2 else dice.choice(members)
            victims = [member, *dice.sample(servers, dice.randint(1, 2))]
            for victim in dice.sample(victims, len(victims)):
                victim.kill()
            team.wait_for_writes(dice.randint(3, 10))
            for victim in victims:
                victim.launch()
                victim.wait()
    assert team.failures.keys() - {"ConnectionRefusedError"}, "no request was cut short"


@pytest.mark.parametrize(
    ("seed", "kills"), [(1, 4), *(pytest.param(seed, 40, marks=pytest.mark.soak) for seed in (2, 3))]
)
def test_the_same_holds_while_postgres_crashes_and_restarts(seed, kills, team_key, tmp_path):
    dice = random.Random(seed)
    with (
        Postgres(tmp_path / "postgres") as database,
        started_together(tmp_path, 3, team_key | {"TFKEEP_STORE": database.url}) as servers,
        at_work(servers, seed) as team,
    ):
        for _ in range(kills):
            team.wait_for_writes(dice.randint(3, 10))
            victims = dice.sample(servers, dice.randint(1, 2))
            with database.stopped():
                for victim in victims:
                    victim.kill()
            team.wait_for_writes(dice.randint(3, 10))
            for victim in victims:
                victim.start()
    assert team.failures.keys() - {"ConnectionRefusedError"}, "no request was cut short"


@pytest.mark.sanitised
def test_the_same_holds_for_one_server_on_sqlite(new_server):
    dice, server = random.Random(1), new_server("--no-tls")
    with at_work([server], 1) as team:
        for _ in range(10):
            team.wait_for_writes(dice.randint(5, 20))
            server.kill()
            server.start()
