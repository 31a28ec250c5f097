"""`migrate --from` and `--to`: every state, with its history, from one store to another."""

import contextlib
import random
import sqlite3

import pytest
from harness.backend import state_bytes
from harness.proxy import Reply, Request
from harness.server import attributes
from harness.stores import on

HISTORIES = {
    "app": [state_bytes(1), random.Random(0).randbytes(600_000), state_bytes(3, value="third")],
    "net/eu west": [state_bytes(7, "lineage-b")],
    "unused": [],
}


@pytest.fixture
def old(tmp_path):
    return f"file://{tmp_path}/old"


@on()
def test_every_state_moves_in_and_out_with_its_history(store, machine, old, tmp_path):
    stacks = {name: machine.stack(f"stack-{number}") for number, name in enumerate(HISTORIES)}
    for name, stack in stacks.items():
        stack.seed(*HISTORIES[name], TFKEEP_STORE=old, TFKEEP_NAME=name)
    app = stacks["app"]
    history = app.run("history", "--json", TFKEEP_STORE=old).json()
    view = app.run("view", TFKEEP_STORE=old).out

    last = f"file://{tmp_path}/last"
    for source, target in ((old, store.address()), (store.address(), last)):
        app.run("migrate", "--from", source, "--to", target, TFKEEP_AGE_KEY_FILE=None)
        machine.env["TFKEEP_STORE"] = target
        for name, states in HISTORIES.items():
            assert len(stacks[name].versions()) == len(states)
            for number, state in enumerate(states, 1):
                assert stacks[name].export("--version", str(number)) == state
        assert app.run("history", "--json").json() == history
        assert app.run("view").out == view
        assert app.locks() == []


@on("etcd")
def test_the_old_copy_serves_no_engine_and_says_where_the_state_went(store, stack):
    stack.run("init")
    stack.seed(state_bytes(1), state_bytes(2))
    new = store.server.new_store().address()
    stack.run("migrate", "--to", new)
    for command in (
        ["apply", "-auto-approve"],
        ["plan", "-lock=false"],
        ["output"],
        ["exec", "true"],
        ["rollback", "1"],
    ):
        stack.refuses(*command, saying=[f"moved to {new}"])
    for command in ("history", "export", "view"):
        assert f"moved to {new}" in stack.run(command).err


@on("consul")
@pytest.mark.parametrize("arguments", [(), ("--from", "default")])
def test_a_default_store_moves_to_the_configured_one(store, stack, arguments):
    stack.apply(TFKEEP_STORE=None)
    stack.refuses("plan", saying=["migrate --from"])
    stack.run("migrate", *arguments)
    stack.assert_no_changes()
    assert store.bodies()
    stack.refuses("plan", saying=["configured store"], TFKEEP_STORE=None)


@on("etcd")
def test_a_repeated_move_keeps_what_was_written_since(store, machine, stack, old):
    stack.seed(state_bytes(1), TFKEEP_STORE=old)
    stack.run("migrate", "--from", old)
    stack.run("migrate", "--from", old)
    stack.seed(state_bytes(2))
    stack.run("keys", "rotate")
    stack.run("prune", "--keep", "1")
    stack.run("migrate", "--from", old)
    assert stack.export() == state_bytes(2)


@on("etcd")
def test_a_move_that_fails_leaves_the_old_store_in_use(store, proxy, stack, old):
    stack.seed(state_bytes(1), TFKEEP_STORE=old)
    proxy.hook = lambda request: Reply(403) if ".age" in store.server.written_key(request) else request.forward()
    stack.refuses("migrate", "--from", old, saying=["1 state not moved"])
    stack.seed(state_bytes(2), TFKEEP_STORE=old)
    proxy.hook = Request.forward
    stack.run("migrate", "--from", old)
    assert sorted(stack.versions()) == [1, 2]


def kill_move(stack, store, proxy, old, *, head_arrives=False):
    """Kills a move as it writes the new head."""
    jobs = []

    def kill(request):
        if "/heads/" not in store.server.written_key(request):
            return request.forward()
        if head_arrives:
            request.forward()
        return jobs[0].process.kill()

    proxy.hook = kill
    jobs.append(stack.start("migrate", "--from", old))
    assert jobs[0].finish() == -9
    proxy.hook = Request.forward


@on("etcd")
@pytest.mark.parametrize("head_arrives", [False, True])
def test_a_killed_move_is_finished_by_the_same_command(store, proxy, stack, old, head_arrives):
    stack.seed(state_bytes(1), state_bytes(2), TFKEEP_STORE=old)
    kill_move(stack, store, proxy, old, head_arrives=head_arrives)
    stack.run("migrate", "--from", old)
    assert [stack.export("--version", number) for number in "12"] == [state_bytes(1), state_bytes(2)]


@on("etcd")
@pytest.mark.parametrize("was_killed", [False, True])
def test_another_state_of_the_same_name_is_neither_replaced_nor_taken_for_the_moved_one(
    store, proxy, machine, stack, old, was_killed
):
    stack.seed(state_bytes(1), TFKEEP_STORE=old)
    if was_killed:
        kill_move(stack, store, proxy, old)
    other = machine.stack("elsewhere/app")
    other.seed(*(state_bytes(serial, "lineage-b") for serial in range(5)))
    said = stack.refuses("migrate", "--from", old, saying=["already has a state"]).err
    assert "yours to delete" not in said
    assert other.export() == state_bytes(4, "lineage-b")
    assert stack.export(TFKEEP_STORE=old) == state_bytes(1)


@on("etcd")
def test_a_locked_state_stays_where_it_is(store, stack, old):
    with stack.backend(TFKEEP_STORE=old) as backend:
        assert backend.lock("running") == 200
        stack.refuses("migrate", "--from", old, saying=["is locked by"])
    assert store.bodies() == []


@on("etcd")
def test_blobs_move_with_their_store(store, servers, machine, stack, old):
    bucket = servers("s3").new_store()
    machine.env |= bucket.settings() | store.settings()
    stack.seed(state_bytes(1), TFKEEP_BLOBS=bucket.address())
    move = ("migrate", "--from", store.address(), "--to", old)
    stack.refuses(*move, saying=["--from-blobs"])
    stack.refuses("migrate", "--to", old, "--from-blobs", bucket.address(), saying=["--from-blobs goes with --from"])
    stack.run(*move, "--from-blobs", bucket.address())
    assert stack.export(TFKEEP_STORE=old) == state_bytes(1)


@on("dynamodb")
def test_a_move_within_one_bucket_does_not_offer_the_shared_bodies_for_deletion(store, stack):
    alone = f"s3://{store.name}/prefix"
    stack.seed(state_bytes(1), state_bytes(2), TFKEEP_STORE=alone)
    for _ in range(2):
        said = stack.run("migrate", "--from", alone).err
        assert "yours to delete" not in said
        assert "delete nothing" in said
    assert stack.export("--version", "1") == state_bytes(1)
    assert "yours to delete" in stack.run("migrate", "--to", f"s3://{store.name}/other").err


@on("etcd")
def test_a_server_moves_with_all_that_it_has_and_the_old_one_takes_no_more(store, new_server, new_team, team_key):
    old = new_server(**team_key)
    team = new_team(old)
    old.write("app", state_bytes(1))
    old.admin("variable", "set", "app", "region", "north")
    old.send_state(old.workspace("app")["id"], state_bytes(2))
    reader = old.token("reader", "read")
    run = team.submit("")
    old.admin("pool", "create", "spare")
    actions = [entry["action"] for entry in old.audit()]

    old.lock(workspace := old.workspace("app")["id"])
    move = ("migrate", "--from", f"file://{old.data}/store", "--to", store.address())
    old.shell.refuses(*move, saying=["is locked", "admin workspace unlock"])
    old.call("POST", f"/api/v2/workspaces/{workspace}/actions/unlock")
    old.shell.run(*move)
    for method, path, body in (
        ("GET", "/state/default/app", None),
        ("POST", "/state/default/app", state_bytes(3)),
        ("POST", f"/api/v2/workspaces/{workspace}/vars", attributes(key="late", value="a")),
    ):
        answer = old.request(method, path, body)
        assert (answer.status, store.address() in answer.text) == (410, True), answer.text
    assert "moved to" in old.admin("pool", "delete", "spare", code=1).err
    assert old.request("GET", "/readyz").status == 503
    old.kill()
    old.shell.refuses("server", "--listen", "127.0.0.1:0", "--data", old.data, saying=[f"moved to {store.address()}"])

    old.machine.env |= store.settings()
    new = old.start()
    assert new.read("app", token=reader) == state_bytes(1)
    assert [one["value"] for one in new.admin("variable", "list", "app", "--json").json()] == ["north"]
    assert list(new.set_aside("app").values()) == [state_bytes(2)]
    assert [entry["action"] for entry in new.audit()][: len(actions)] == actions
    assert team.claim(run, "plan")["offer"]["run"] == run
    new.admin("audit", "verify")


def test_a_move_that_an_earlier_release_made_is_not_called_whole(new_server, tmp_path):
    server = new_server()
    server.stop()
    move = ("migrate", "--from", f"file://{server.data}/store", "--to", f"file://{tmp_path}/new")
    for _ in range(2):
        assert "yours to delete" in server.shell.run(*move).err
    with contextlib.closing(sqlite3.connect(tmp_path / "new/records.db")) as database, database:
        database.execute("delete from records where key like 'server/%' or key = 'probes/received-documents'")
    server.shell.refuses(*move, saying=["moved only this server's states", "keep that store"])
