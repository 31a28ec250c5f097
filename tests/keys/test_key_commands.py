"""keys list, sync and rotate, with keys that need no service."""

import pytest
from harness.backend import state_bytes
from harness.files import files_below
from harness.keyrings import key_statuses, replace_head, stored_head, stored_wraps

VERSIONS = [state_bytes(serial, value=f"value-{serial}") for serial in (1, 2)]
both_commands = pytest.mark.parametrize("command", ["sync", "rotate"])


class AgeKey:
    def __init__(self, machine, name):
        self.file, self.spec = machine.new_age_key(name)
        self.alone = {"TFKEEP_AGE_KEY_FILE": self.file, "TFKEEP_AGE_KEY": None}


@pytest.fixture
def old(machine):
    return AgeKey(machine, "old")


@pytest.fixture
def new(machine):
    return AgeKey(machine, "new")


@pytest.fixture
def store(machine, tmp_path):
    machine.env["TFKEEP_STORE"] = f"file://{tmp_path}/store"
    return tmp_path / "store"


@pytest.fixture
def app(machine, stack, store, old, new):
    """Two versions under the old key. The new one is now configured, and both are at hand."""
    stack.seed(*VERSIONS, **old.alone)
    machine.env |= {"TFKEEP_AGE_KEY": old.file.read_text() + new.file.read_text(), "TFKEEP_KEYS": new.spec}
    return stack


@pytest.fixture
def other(machine, app, old):
    stack = machine.stack("other")
    stack.seed(*VERSIONS, TFKEEP_KEYS=old.spec)
    return stack


def history(stack, **env):
    return [stack.export("--version", str(number), **env) for number in stack.versions(**env)]


def assert_has_moved(stack, old, new):
    assert sorted(history(stack, **new.alone)) == VERSIONS
    stack.refuses("export", saying=["no key opens"], **old.alone)
    assert stack.locks() == []


@pytest.mark.quick
def test_list_follows_a_key_from_active_to_retired(app, old, new):
    assert key_statuses(app, TFKEEP_KEYS=old.spec) == {old.spec: ("active", False)}
    assert key_statuses(app) == {old.spec: ("unconfigured", False), new.spec: ("pending", False)}
    app.run("keys", "sync")
    assert key_statuses(app) == {old.spec: ("dropped", True), new.spec: ("active", False)}
    assert key_statuses(app, TFKEEP_KEYS=f"{old.spec},{new.spec}")[old.spec] == ("pending", False)
    app.run("keys", "rotate")
    assert key_statuses(app) == {old.spec: ("retired", True), new.spec: ("active", False)}
    assert {row["key"]: row["opens"] for row in app.run("keys", "list", "--json").json()} == {
        old.spec: False,
        new.spec: True,
    }


def test_a_key_that_another_state_needs_cannot_be_retired(app, other, old, new):
    def table(result):
        return [line.split()[:4] for line in result.out.splitlines()[1:]]

    app.run("keys", "sync")
    alone = app.run("keys", "list")
    assert table(alone) == [["app", new.spec, "no", "active:"], ["app", old.spec, "yes", "dropped:"]]
    assert "keys list --all" in alone.err
    assert table(app.run("keys", "list", "--all")) == [
        ["app", new.spec, "no", "active:"],
        ["app", old.spec, "no", "dropped:"],
        ["other", old.spec, "no", "unconfigured:"],
        ["other", new.spec, "no", "pending:"],
    ]
    other.run("keys", "sync")
    assert key_statuses(app, "--all")[old.spec] == ("dropped", True)


def test_no_key_can_be_retired_while_a_state_does_not_open(app, other, old, new):
    app.run("keys", "sync")
    assert key_statuses(app, "--all", code=1, **new.alone)[old.spec] == ("dropped", False)


def test_no_key_can_be_retired_while_a_later_states_head_is_not_authentic(app, other, store, old):
    app.run("keys", "sync", "--all")
    replace_head(store, stored_head(store, "other") | {"generation": 99})
    assert "without its key" in app.run("keys", "list", "--all", code=1).err
    assert key_statuses(app, "--all", code=1)[old.spec] == ("dropped", False)


@both_commands
def test_one_state_moves_to_the_configured_keys(app, other, old, new, command):
    app.run("keys", command)
    assert_has_moved(app, old, new)
    assert other.export(**old.alone) == VERSIONS[-1]


@both_commands
def test_all_states_move_with_progress(app, other, old, new, command):
    said = app.run("keys", command, "--all").err
    assert "[1/2] app" in said
    assert "[2/2] other" in said
    for stack in (app, other):
        assert_has_moved(stack, old, new)


def test_a_kept_identity_reads_on_after_sync_and_reads_nothing_after_rotate(app, store, old):
    kept = app.call("age", "-d", "-i", old.file, stdin=stored_wraps(store)["age"]).out
    app.write("kept", kept)

    def opened():
        bodies = store.glob("states/app/*.age")
        return [app.call("age", "-d", "-i", "kept", body, code=None).code == 0 for body in bodies]

    before = files_below(store / "states")
    assert "keys rotate" in app.run("keys", "sync").err
    assert files_below(store / "states") == before
    app.seed(state_bytes(3))
    assert opened() == [True] * 3
    app.run("keys", "rotate")
    assert opened() == [False] * 3


@both_commands
@pytest.mark.parametrize("scope", [[], ["--all"]], ids=["one", "all"])
def test_nothing_changes_unless_every_key_wraps_and_one_opens(app, store, old, new, command, scope):
    def stored():  # Taking the lock and releasing it leaves another nonce.
        return stored_head(store) | {"nonce": None}, files_below(store / "states")

    before = stored()
    unreachable = f"{new.spec},hashivault://transit/key"
    app.refuses("keys", command, *scope, saying=["cannot encrypt with hashivault"], TFKEEP_KEYS=unreachable)
    app.refuses("keys", command, *scope, saying=["locked out"], **old.alone)
    assert stored() == before


def test_with_no_key_configured_sync_refuses_and_rotate_keeps_the_present_ones(app, store, old):
    before = stored_wraps(store)
    app.refuses("keys", "sync", saying=["last key is never dropped"], TFKEEP_KEYS=None)
    assert stored_wraps(store) == before
    app.run("keys", "rotate", TFKEEP_KEYS=None)
    assert stored_wraps(store) != before
    assert key_statuses(app, TFKEEP_KEYS=None, **old.alone) == {old.spec: ("active", False)}


@both_commands
def test_a_locked_state_is_left_alone_and_the_others_go_on(app, other, store, old, new, command):
    before = stored_wraps(store)
    with app.backend() as backend:
        assert backend.lock("theirs") == 200
        app.refuses("keys", command, saying=["locked", "a test"])
        app.refuses("keys", command, "--all", saying=["locked", "1 state failed"])
        assert app.locks() == ["theirs"]
        assert backend.unlock("theirs") == 200
    assert stored_wraps(store) == before
    assert_has_moved(other, old, new)


@both_commands
def test_a_passphrase_is_changed_on_request(stack, command):
    stack.seed(VERSIONS[0], TFKEEP_PASSPHRASE="before")
    stack.run("keys", command, TFKEEP_KEYS="passphrase", TFKEEP_PASSPHRASE="before", TFKEEP_NEW_PASSPHRASE="after")
    assert stack.export(TFKEEP_PASSPHRASE="after") == VERSIONS[0]
    stack.refuses("export", saying=["it is wrong"], TFKEEP_PASSPHRASE="before")


def test_a_mistyped_passphrase_does_not_replace_the_right_one(machine, stack, old):
    machine.env["TFKEEP_KEYS"] = f"{old.spec},passphrase"
    stack.seed(VERSIONS[0], TFKEEP_PASSPHRASE="right", **old.alone)
    before = stored_wraps(stack.store)
    for command in ("sync", "rotate"):
        for typed in ("rihgt", None):
            stack.refuses("keys", command, saying=["TFKEEP_NEW_PASSPHRASE"], TFKEEP_PASSPHRASE=typed, **old.alone)
    assert stored_wraps(stack.store) == before


def test_another_key_replaces_a_forgotten_passphrase(machine, stack, old):
    machine.env["TFKEEP_KEYS"] = f"{old.spec},passphrase"
    stack.seed(VERSIONS[0], TFKEEP_PASSPHRASE="forgotten", **old.alone)
    stack.run("keys", "sync", TFKEEP_NEW_PASSPHRASE="after", **old.alone)
    assert stack.export(TFKEEP_PASSPHRASE="after") == VERSIONS[0]
