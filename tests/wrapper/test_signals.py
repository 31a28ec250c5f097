"""However a run is stopped, what it made is saved and its lock is released."""

import os
import signal

import pytest
from harness.gate import apply_to_gate, engine_pid, open_gate
from harness.processes import wait_until


def assert_stopped_cleanly(stack):
    assert stack.resources() == {"before", "gate"}
    assert stack.locks() == []
    assert list(stack.path.glob("errored*")) == []


@pytest.mark.parametrize(
    ("send", "number", "code"),
    [
        (os.kill, signal.SIGINT, 1),
        (os.killpg, signal.SIGINT, 1),
        (os.kill, signal.SIGTERM, 1),
        (os.killpg, signal.SIGTERM, 1),
        (os.kill, signal.SIGHUP, 1),
        (os.killpg, signal.SIGHUP, 1),
        (os.kill, signal.SIGKILL, -signal.SIGKILL),
    ],
    ids=["INT", "INT-to-group", "TERM", "TERM-to-group", "HUP", "HUP-to-group", "KILL"],
)
@pytest.mark.quick
def test_one_signal_stops_the_engine_cleanly(engine, stack, send, number, code):
    job = apply_to_gate(stack)
    send(job.pid, number)
    assert job.finish() == code
    assert "Interrupt received" in job.output
    assert "Two interrupts" not in job.output
    assert_stopped_cleanly(stack)


def test_ctrl_c_on_a_terminal_stops_the_engine_cleanly(engine, stack):
    job = apply_to_gate(stack, terminal=True)
    job.type("\x03")
    assert job.finish() == 1
    assert "Interrupt received" in job.output
    assert "Two interrupts" not in job.output
    assert_stopped_cleanly(stack)


def test_closing_the_terminal_stops_the_engine_cleanly(engine, stack):
    job = apply_to_gate(stack, terminal=True)
    job.stop_reading()
    assert job.finish() == 1
    assert_stopped_cleanly(stack)


def test_an_apply_outlives_the_reader_of_its_output(engine, stack):
    job = apply_to_gate(stack)
    job.stop_reading()
    open_gate(stack)
    assert job.finish() == 0
    assert stack.resources() == {"before", "gate", "after"}
    assert stack.locks() == []


def test_an_apply_is_saved_when_its_caller_and_its_reader_both_die(stack):
    job = apply_to_gate(stack)
    job.stop_reading()
    os.kill(job.pid, signal.SIGKILL)
    wait_until(lambda: stack.locks() == [], "the lock to be released")
    assert_stopped_cleanly(stack)


def test_a_killed_engine_leaves_no_lock(engine, stack):
    job = apply_to_gate(stack)
    assert len(stack.locks()) == 1
    os.kill(engine_pid(stack), signal.SIGKILL)
    assert job.finish() == 128 + signal.SIGKILL
    assert stack.locks() == []


def test_ctrl_c_at_the_engines_prompt_leaves_no_lock(stack):
    job = stack.start("apply", terminal=True)
    job.expect("Enter a value")
    job.type("\x03")
    assert job.finish() == 1
    assert stack.locks() == []
    assert stack.versions() == []
