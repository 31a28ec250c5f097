"""The build with only the system calls that macOS has. `./dev test e2e-posix` runs all the wrapper's tests with it."""

import os
from pathlib import Path

import pytest
from harness.machine import APPLY

PORTABLE = Path(__file__).parents[2] / "build/release/posix"


@pytest.fixture
def memory(machine, tmp_path):
    """Makes `tfkeep` the portable build, and gives the folder that stands for its RAM disk."""
    (folder := tmp_path / "memory").mkdir()
    machine.env |= {"PATH": f"{PORTABLE}:{os.environ['PATH']}", "TFKEEP_MEMORY_DIR": str(folder)}
    return folder


def test_a_saved_plan_is_encrypted_and_applied_and_nothing_stays_in_memory(engine, memory, stack):
    (left := memory / "tfkeep-memory-killed").mkdir()
    (left / "file").write_text("a plan that a killed run left")
    stack.run("plan", "-out=plan")
    assert (stack / "plan").read_bytes().startswith(b"age-encryption.org/v1")
    stack.run("apply", "plan")
    assert stack.resources() == {"thing"}
    assert list(memory.iterdir()) == []


def test_a_workspace_has_a_state_of_its_own(memory, stack):
    stack.run("init")
    stack.run("workspace", "new", "other")
    stack.run(*APPLY)
    assert (stack.resources(), stack.run("history", "--json", TF_WORKSPACE="default").json()) == ({"thing"}, [])


def test_a_plan_is_refused_if_there_is_no_place_for_it(memory, stack):
    stack.refuses("plan", "-out=plan", saying=["missing"], TFKEEP_MEMORY_DIR=memory / "missing")
    assert not (stack / "plan").exists()


@pytest.mark.parametrize("command", ["server", "agent", "node run", "cluster run", "collect node"])
def test_a_daemon_says_that_it_needs_linux(memory, stack, command):
    options = ["--role", "web", "--ca-file", "unread", "--address", "unused"] if command == "node run" else []
    stack.refuses(*command.split(), *options, saying=[f"`tfkeep {command}` runs only on Linux"])
