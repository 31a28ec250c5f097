"""A state that the store would not take is kept, encrypted, until it is saved."""

import contextlib
import shutil

import pytest
from harness.backend import state_bytes
from harness.gate import SECRET, apply_to_gate, open_gate
from harness.machine import BACKEND_FILE
from harness.processes import wait_until
from harness.scanner import leaks

EVERYTHING = {"before", "gate", "after"}
RESCUE = "errored.tfstate.age"


@contextlib.contextmanager
def outage(store):
    """No body can be written, even by root: a plain file stands in for their folder. It comes back in one step."""
    folder, aside, back = store / "states", store / "aside", store / "back"
    folder.mkdir(exist_ok=True)
    folder.rename(aside)
    folder.touch()
    yield
    back.symlink_to(aside)
    back.replace(folder)


def fail_to_save(stack, state):
    """Leaves `state` unsaved, and the lock "kept" held."""
    with contextlib.ExitStack() as broken, stack.backend(TFKEEP_SAVE_TIMEOUT=0) as backend:
        assert backend.lock("kept") == 200
        broken.enter_context(outage(stack.store))
        assert backend.post(state, "kept") == 200
    assert backend.exit_code == 1


def break_lock(stack):
    with stack.backend() as backend:
        assert backend.unlock(*stack.locks()) == 200


def test_a_store_that_comes_back_gets_the_state_unasked(engine, machine, stack):
    job = apply_to_gate(stack, TFKEEP_SAVE_TIMEOUT=600)
    with outage(stack.store):
        open_gate(stack)
        job.expect("waiting up to")
        assert len(machine.journal()) == 1
        assert len(stack.locks()) == 1
    assert job.finish() == 0
    assert stack.resources() == EVERYTHING
    assert stack.locks() == machine.journal() == []


@pytest.mark.quick
def test_a_store_that_stays_down_fails_the_run_and_recover_finishes_it(engine, machine, stack):
    job = apply_to_gate(stack, TFKEEP_SAVE_TIMEOUT=0)
    with outage(stack.store):
        open_gate(stack)
        assert job.finish() == 1
        stack.refuses("recover", saying=["states"])
    assert "tfkeep recover" in job.output
    assert "BEGIN AGE" not in job.output
    assert [file.name for file in stack.path.glob("errored*")] == [RESCUE]
    assert len(stack.locks()) == len(machine.journal()) == 1
    assert list(leaks([machine.root], {"input": SECRET})) == [str(stack / "main.tf")]
    stack.refuses("plan", saying=["tfkeep recover"])

    stack.run("recover")
    assert stack.resources() == EVERYTHING
    assert stack.locks() == machine.journal() == []
    assert not (stack / RESCUE).exists()
    stack.assert_no_changes()


def test_a_store_that_vanishes_is_not_written_to_blindly(stack, tmp_path):
    job = apply_to_gate(stack, TFKEEP_SAVE_TIMEOUT=0)
    stack.store.rename(tmp_path / "unmounted")
    open_gate(stack)
    assert job.finish() == 1
    shutil.copytree(tmp_path / "unmounted", stack.store, dirs_exist_ok=True)
    stack.run("recover")
    assert stack.resources() == EVERYTHING


def test_a_ci_log_is_enough_to_recover_on_a_new_machine(new_machine, stack, shared_store, tmp_path):
    job = apply_to_gate(stack, TFKEEP_SAVE_TIMEOUT=0, CI="true")
    with outage(tmp_path / "store"):
        open_gate(stack)
        assert job.finish() == 1

    fresh = new_machine().stack()
    fresh.machine.env |= shared_store
    shutil.copy(stack / BACKEND_FILE, fresh.path)
    fresh.run("trust")
    fresh.write("ci.log", "".join(f"2031-01-01T00:00:00.0000000Z {line}\r\n" for line in job.output.splitlines()))
    fresh.run("recover", "ci.log")
    assert fresh.resources() == EVERYTHING
    assert fresh.locks() == []


def test_ctrl_c_stops_the_wait_for_the_store_and_loses_nothing(stack):
    job = apply_to_gate(stack, terminal=True, TFKEEP_SAVE_TIMEOUT=3600)
    with outage(stack.store):
        open_gate(stack)
        job.expect("waiting up to")
        stack.refuses("recover", saying=["still trying"])
        job.type("\x03")
        assert job.finish() == 1
    stack.run("recover")
    assert stack.resources() == EVERYTHING


def test_the_journal_survives_the_death_of_every_process(machine, stack):
    backend = stack.backend().__enter__()
    assert backend.lock("kept") == 200
    with outage(stack.store):
        assert backend.post(state_bytes(), "kept") == 200
        backend.job.end()
    wait_until(lambda: "still trying" not in stack.run("recover", code=None).err, "the run to be gone")
    assert stack.export() == state_bytes()
    assert stack.locks() == machine.journal() == []


def test_a_write_refused_for_a_lost_lock_is_encrypted_and_recovered(engine, machine, stack):
    job = apply_to_gate(stack)
    break_lock(stack)
    open_gate(stack)
    assert job.finish() == 1
    assert "was broken" in job.output
    assert "tfkeep recover" in job.output
    assert [file.name for file in stack.path.glob("errored*")] == [RESCUE]
    assert list(leaks([machine.root], {"input": SECRET})) == [str(stack / "main.tf")]
    stack.run("recover")
    assert stack.resources() == EVERYTHING


def test_the_rescue_file_alone_is_enough(machine, stack):
    fail_to_save(stack, state_bytes())
    shutil.rmtree(machine.home / "state")
    stack.run("recover")
    assert stack.export() == state_bytes()
    assert "nothing to recover" in stack.run("recover").err


def test_a_stray_errored_state_stops_runs_until_it_is_recovered(stack):
    stack.seed(state_bytes(serial=1))
    (stack / "errored.tfstate").write_bytes(state_bytes(serial=2))
    stack.refuses("plan", saying=["errored.tfstate", "tfkeep recover"])
    stack.run("recover")
    assert stack.export() == state_bytes(serial=2)
    assert not (stack / "errored.tfstate").exists()


@pytest.mark.parametrize(
    "stray", [state_bytes(serial=4), state_bytes(serial=9, lineage="b")], ids=["older", "unrelated"]
)
def test_a_stray_errored_state_does_not_bury_the_stored_one(stack, stray):
    stack.seed(state_bytes(serial=5))
    (stack / "errored.tfstate").write_bytes(stray)
    stack.refuses("recover", saying=["--force", "--discard"])
    assert stack.versions() == [1]
    assert (stack / "errored.tfstate").read_bytes() == stray


@pytest.fixture
def overtaken(new_machine, stack):
    """A stack with an unsaved state at serial 9, whose lock another machine broke to store serial 2."""
    stack.seed(state_bytes(serial=1))
    fail_to_save(stack, state_bytes(serial=9))
    (stack / RESCUE).unlink()
    with stack.backend(XDG_STATE_HOME=new_machine().home) as backend:
        assert backend.unlock("kept") == 200
        assert backend.post(state_bytes(serial=2)) == 200
    return stack


def test_recover_overwrites_a_newer_version_only_when_forced(overtaken):
    overtaken.refuses("recover", saying=["version 2", "may be newer"])
    assert overtaken.export() == state_bytes(serial=2)
    overtaken.run("recover", "--force")
    assert overtaken.export() == state_bytes(serial=9)
    assert overtaken.export("--version", "2") == state_bytes(serial=2)


def test_discarding_keeps_the_stored_version_and_can_be_undone(machine, overtaken):
    said = overtaken.run("recover", "--discard").err
    assert overtaken.export() == state_bytes(serial=2)
    assert machine.journal() == []
    overtaken.call("sh", "-c", said.split("To undo: ")[1])
    assert overtaken.export() == state_bytes(serial=9)


def test_another_states_rescue_file_is_refused(machine, stack):
    fail_to_save(stack, state_bytes())
    other = machine.stack("other")
    other.seed()
    other.refuses("recover", "--force", stack / RESCUE, saying=["another state"])
    assert other.versions() == []
