"""The console on two servers that share an etcd store, which may fail in the middle of a change."""

import base64
import contextlib
import dataclasses
import json
import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.backend import state_bytes
from harness.console import Visitor
from harness.machine import Machine
from harness.processes import PATIENCE
from harness.proxy import Proxy, Reply, Request
from harness.server import Server, lock_info

pytestmark = pytest.mark.xdist_group("etcd")

FIRST, SECOND, RIVALS = (state_bytes(serial, value=f"v{serial}") for serial in (1, 2, 9))
RESTORED = state_bytes(3, value="v1")
MOMENT, OUTAGE, RIVAL = "moment", "outage", "rival"
RELEASED = "That lock is released"
STORE_REFUSED = 424


@pytest.fixture(scope="module")
def pair(servers, tmp_path_factory):
    """Each server reaches the store through a `proxy` of its own."""
    folder, store = tmp_path_factory.mktemp("pair"), servers("etcd").new_store()
    key, _ = Machine(folder / "owner", "/dev/null", "tofu").new_age_key("team-key.txt")
    with contextlib.ExitStack() as running:

        def start(name):
            proxy = running.enter_context(Proxy(store.server.url))
            server = running.enter_context(Server(folder / name, TFKEEP_AGE_KEY_FILE=key, **store.settings(proxy.url)))
            server.proxy = proxy
            return server

        yield start("one"), start("other")


@pytest.fixture
def one(pair):
    return pair[0]


@pytest.fixture
def other(pair):
    return pair[1]


@pytest.fixture
def admin(other, name):
    return Visitor(other, other.token(name, "admin"))


def moved(visitor, server):
    """The same browser, after a load balancer has chosen `server`."""
    same = Visitor(server)
    same.cookies = visitor.cookies
    return same


def send(question, server):
    return dataclasses.replace(question, visitor=moved(question.visitor, server)).submit()


def outcome(answer, server):
    """The status of a refusal, or else the first words of the notice on the page that follows, from `server`."""
    if answer.status != 303:
        assert answer.status >= 400
        return answer.status
    page = moved(answer.visitor, server).open(answer.headers["location"])
    (notice,) = [element for element in page.root.walk() if element.attributes.get("role") == "status"]
    return re.split("[.,:]", notice.text)[0]


def with_two_versions(server, workspace):
    server.write(workspace, FIRST)
    server.write(workspace, SECOND)
    return workspace


def ask_to_roll_back(visitor, workspace):
    return visitor.open(f"/app/default/{workspace}/history").follow("Roll back")


def ask_to_unlock(visitor, workspace):
    return visitor.open(f"/app/default/{workspace}").follow("Force-unlock")


def lock(server, workspace, lock_id):
    server.call("LOCK", f"/state/default/{workspace}", lock_info(lock_id))


def holder(server, workspace):
    """The id of the lock, as a rival is told it, or None."""
    if server.is_locked(workspace):
        return server.request("LOCK", f"/state/default/{workspace}", lock_info("asking")).json()["ID"]


def key_of(request):
    body = json.loads(request.body)
    return base64.b64decode((body["compare"][0] if is_write(request) else body).get("key", "")).decode()


def is_write(request):
    return request.path.endswith("/txn")


def writes_head(request, workspace):
    return is_write(request) and key_of(request).endswith(f"/heads/default%2F{workspace}")


@contextlib.contextmanager
def hooked(server, hook):
    server.proxy.hook = hook
    try:
        yield
    finally:
        server.proxy.hook = Request.forward


def test_a_session_holds_on_both_servers_and_ends_on_both(one, other, admin):
    visitor = moved(admin, one)
    assert visitor.is_signed_in
    copied = Visitor(other)
    copied.cookies = dict(admin.cookies)
    assert visitor.post("/sign-out", csrf=admin.csrf).status == 303
    assert not copied.is_signed_in


def test_a_rollback_that_one_server_offered_is_made_once_by_the_other(one, other, admin, name):
    question = ask_to_roll_back(admin, with_two_versions(other, name))
    assert outcome(send(question, one), other) == "Rolled back"
    for server in (one, other):
        assert outcome(send(question, server), server) == "Nothing was written"
        assert server.versions(name) == [FIRST, SECOND, RESTORED]


def test_neither_server_rolls_back_over_a_version_that_was_not_seen(one, other, admin, name):
    question = ask_to_roll_back(admin, with_two_versions(other, name))
    other.write(name, RIVALS)
    assert [send(question, server).status for server in (one, other)] == [409, 409]
    assert one.versions(name) == [FIRST, SECOND, RIVALS]


def race(pair, workspace, ask, between=lambda: None):
    """Gives the outcomes for two people, one at each server.

    Both servers have decided to change the workspace's head before either may. `between` runs after the first has.
    """
    one, other = pair
    questions = [
        ask(Visitor(server, server.token(f"{workspace}-{server.port}", "admin")), workspace) for server in pair
    ]
    waiting, released = threading.Event(), threading.Event()

    def hold(request):
        if writes_head(request, workspace):
            waiting.set()
            released.wait(PATIENCE)
        return request.forward()

    with hooked(other, hold), ThreadPoolExecutor() as pool:
        late = pool.submit(questions[1].submit)
        try:
            assert waiting.wait(PATIENCE)
            early = questions[0].submit()
            between()
        finally:
            released.set()
        return outcome(early, one), outcome(late.result(), other)


def test_the_same_rollback_on_both_servers_at_once_adds_one_version(pair, one, name):
    early, late = race(pair, with_two_versions(one, name), ask_to_roll_back)
    assert early == "Rolled back"
    assert late in ("Rolled back", "Nothing was written", 409)
    assert [server.versions(name) for server in pair] == [[FIRST, SECOND, RESTORED]] * 2


def test_the_same_unlock_on_both_servers_at_once_spares_the_next_lock(pair, one, name):
    one.create_workspace(name)
    lock(one, name, "seen")
    early, late = race(pair, name, ask_to_unlock, between=lambda: lock(one, name, "newer"))
    assert early == RELEASED
    assert late in (RELEASED, 409)
    assert [holder(server, name) for server in pair] == ["newer"] * 2


class Fault:
    """Cuts the connection of one request to the store, among the `steps` that a form about `workspace` takes.

    The store gets that request only if it `lands`. In an OUTAGE every later request is refused, because a server would
    spend five seconds on each one that was cut. A RIVAL acts before the server learns of the cut.
    """

    def __init__(self, workspace, trouble=None, step=None, lands=False):
        self.workspace, self.trouble, self.step, self.lands = workspace, trouble, step, lands
        self.steps = []
        self.has_struck = False

    def __repr__(self):
        return f"{self.step}, {'reply lost' if self.lands else 'dropped'}"

    def send(self, question, server, rival):
        # Each kind of record is counted apart, so that what the server does in the background shifts few steps.
        ours = rf"/(\w+)/default(?:/|%2F){self.workspace}\b|/(spent|tokens|organizations|audit)/.|/(tfkeep-server)$"
        counts, turn = Counter(), threading.Lock()

        def hook(request):
            with turn:
                if self.has_struck and self.trouble == OUTAGE:
                    return Reply(403)
                if server.proxy.hook is hook and (record := re.search(ours, key_of(request))):
                    kind = ("write" if is_write(request) else "read", record[record.lastindex])
                    counts[kind] += 1
                    self.steps.append((*kind, counts[kind]))
                    if self.steps[-1] == self.step:
                        return self._strike(request, rival)
            return request.forward()

        with hooked(server, hook):
            answer = send(question, server)
        with turn:  # The rival has finished.
            return answer

    def _strike(self, request, rival):
        self.has_struck = True
        if self.lands:
            request.forward()
        if self.trouble == RIVAL:
            rival(self.workspace)


def at_every_step(name, trouble):
    """Gives faults, each for a new workspace. The first does nothing but learn the steps."""
    yield (healthy := Fault(f"{name}-healthy"))
    assert ("write", "heads", 1) in healthy.steps
    for number, step in enumerate(healthy.steps):
        if step[0] == "write":
            for lands in (False, True):
                yield (fault := Fault(f"{name}-{number}-{lands:d}", trouble, step, lands))
                assert fault.has_struck or step != ("write", "heads", 1)
        elif trouble != MOMENT:  # A server cannot tell whether a read has landed, and RIVAL has it repeat each one.
            yield Fault(f"{name}-{number}", trouble, step)


@pytest.mark.parametrize("trouble", [MOMENT, OUTAGE, RIVAL])
def test_a_rollback_is_whole_or_absent_wherever_the_store_fails(trouble, one, other, admin, name):
    for fault in at_every_step(name, trouble):
        workspace = with_two_versions(other, fault.workspace)
        question = ask_to_roll_back(admin, workspace)
        said = outcome(fault.send(question, one, lambda workspace: other.write(workspace, RIVALS)), other)

        versions = other.versions(workspace)
        is_made, has_rival = RESTORED in versions, fault.has_struck and trouble == RIVAL
        assert versions == [FIRST, SECOND] + [RESTORED] * is_made + [RIVALS] * has_rival, fault
        if fault.trouble == OUTAGE:
            assert (said, is_made) == ("Rolled back", True) or said == STORE_REFUSED, fault
        else:
            assert (said, is_made) == ("Rolled back", True) or (said, is_made, has_rival) == (409, False, True), fault

        again = outcome(send(question, other), other)
        assert again == (409 if has_rival else "Nothing was written" if is_made else "Rolled back"), fault
        assert one.versions(workspace) == (versions if has_rival else [FIRST, SECOND, RESTORED]), fault


@pytest.mark.parametrize("trouble", [MOMENT, OUTAGE, RIVAL])
def test_a_force_unlock_breaks_only_the_lock_that_was_seen_wherever_the_store_fails(trouble, one, other, admin, name):
    def take_over(workspace):
        other.call("UNLOCK", f"/state/default/{workspace}", lock_info("seen"))
        lock(other, workspace, "newer")

    for fault in at_every_step(name, trouble):
        workspace = fault.workspace
        other.write(workspace, FIRST)
        lock(other, workspace, "seen")
        question = ask_to_unlock(admin, workspace)
        said = outcome(fault.send(question, one, take_over), other)

        held = holder(other, workspace)
        if fault.has_struck and trouble == RIVAL:
            assert (said, held) in ((RELEASED, "newer"), (409, "newer")), fault
        else:
            assert (said, held) == (RELEASED, None) or (said, fault.trouble) == (STORE_REFUSED, OUTAGE), fault

        assert outcome(send(question, other), other) == (RELEASED if held == "seen" else 409), fault
        if held != "newer":
            lock(other, workspace, "newer")
        assert send(question, one).status == 409, fault
        assert (holder(one, workspace), one.versions(workspace)) == ("newer", [FIRST]), fault
