"""Locks, as the engines and `tfkeep locks` see them."""

import pytest
from harness.backend import state_bytes


@pytest.mark.quick
def test_a_held_lock_stops_a_run_until_force_unlock_names_it(engine, stack):
    stack.apply()
    with stack.backend() as holder:
        assert holder.lock("held-lock") == 200
        stack.refuses("plan", "-no-color", saying=["Error acquiring the state lock", "held-lock"])
        stack.refuses("keys", "rotate", saying=["is locked by", "tfkeep force-unlock held-lock"])
        stack.run("force-unlock", "-force", "wrong-lock", code=1)
        assert stack.locks() == ["held-lock"]
        stack.run("force-unlock", "-force", "held-lock")
        assert stack.locks() == []
        stack.assert_no_changes()


def test_a_former_holders_write_is_refused_and_its_successor_keeps_the_lock(stack):
    with stack.backend() as successor:
        with stack.backend() as former:
            assert former.lock("former") == 200
            assert successor.unlock("former") == 200
            assert successor.lock("successor") == 200
            assert successor.post(state_bytes(serial=1), "successor") == 200
            assert former.post(state_bytes(serial=2), "former") == 409
        assert former.exit_code == 1
        assert stack.locks() == ["successor"]
    assert stack.export() == state_bytes(serial=1)


def test_nothing_of_ours_writes_past_a_lock(stack):
    stack.seed(state_bytes(serial=1), state_bytes(serial=2))
    with stack.backend() as holder:
        assert holder.lock("held") == 200
        assert holder.post(state_bytes(serial=3)) == 409
        for command in (["rollback", "1"], ["prune", "--keep", "1"], ["view", "--set", "none"]):
            stack.refuses(*command, saying=["is locked by a test"])
    assert stack.versions() == [1, 2]


def test_locks_lists_the_whole_store_without_a_key(machine, stack, shared_store):
    stack.seed()
    assert stack.run("locks").out == "Nothing is locked.\n"
    with machine.stack("other").backend() as holder:
        assert holder.lock("held") == 200
        row = stack.run("locks", TFKEEP_AGE_KEY_FILE=None).out.splitlines()[1]
        assert row.split() == ["other", "held", "apply", "a", "test"]


def test_an_apply_without_locking_is_saved(engine, stack):
    stack.apply("-lock=false")
    assert stack.resources() == {"thing"}
