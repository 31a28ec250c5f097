"""The build with only the system calls that macOS has. `./dev test e2e-posix` runs all the wrapper's tests with it."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import needs
from harness.backend import state_bytes
from harness.machine import APPLY
from harness.processes import wait_until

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


def test_a_state_that_the_engine_writes_after_tfkeep_is_killed_is_recovered(memory, stack):
    stack.seed(state_bytes(serial=1))
    with stack.backend() as backend:
        assert backend.lock("broken") == 200
        stack.run("locks", "--break", "broken")
        assert backend.post(state_bytes(serial=2), "broken") == 409
        errored = (stack / "errored.tfstate").resolve()
        os.killpg(backend.job.pid, signal.SIGKILL)
        backend.job.end()
    wait_until(lambda: "still trying" not in stack.run("recover", "--discard", code=None).err, "the run to be gone")
    (stack / "errored.tfstate").write_bytes(state_bytes(serial=3))
    other = stack.machine.stack("other")
    other.run("plan", "-out=plan")  # Which sweeps up after killed runs.

    stack.refuses("plan", saying=["errored.tfstate", "tfkeep recover"])
    assert errored.is_relative_to(memory)
    stack.run("recover")
    assert stack.export() == state_bytes(serial=3)
    assert list(memory.iterdir()) == list(stack.path.glob("errored*")) == []


@pytest.fixture
def disk_tools(machine, memory, tmp_path):
    """Stand-ins for macOS's, which log their arguments. Gives their folder."""
    (folder := tmp_path / "tools").mkdir()
    actions = {
        "hdiutil": "printf '/dev/disk4   \\t\\n'",
        "newfs_hfs": "",
        "mount": f'exec {shutil.which("mount")} -t tmpfs tmpfs "$6"',
    }
    for name, action in actions.items():
        (folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >>{folder}/log\n{action}\n')
        (folder / name).chmod(0o755)
    machine.env |= {"PATH": f"{folder}:{machine.env['PATH']}", "TFKEEP_MEMORY_DIR": ""}
    return folder


def test_one_ram_disk_is_made_for_all_commands(disk_tools, machine, stack):
    needs.namespaces()
    stack.call("unshare", "--map-root-user", "--mount", "sh", "-c", "tfkeep plan -out=plan && tfkeep apply plan")
    assert stack.resources() == {"thing"}
    assert (disk_tools / "log").read_text().splitlines() == [
        "hdiutil attach -nomount ram://4194304",
        "newfs_hfs /dev/disk4",
        f"mount -t hfs -o nobrowse /dev/disk4 {machine.env['XDG_STATE_HOME']}/tfkeep/memory",
    ]


@pytest.mark.parametrize("exit_code", [0, 1])
def test_a_ram_disk_that_is_not_mounted_is_given_back_and_no_plan_reaches_the_real_one(disk_tools, stack, exit_code):
    (disk_tools / "mount").write_text(f"#!/bin/sh\nexit {exit_code}\n")
    stack.refuses("plan", "-out=plan", saying=["cannot make a RAM disk", "TFKEEP_MEMORY_DIR"])
    assert (disk_tools / "log").read_text().endswith("hdiutil detach /dev/disk4\n")
    assert not (stack / "plan").exists()


@pytest.mark.parametrize("command", ["server", "agent", "node run", "cluster run", "collect node"])
def test_a_daemon_says_that_it_needs_linux(memory, stack, command):
    options = ["--role", "web", "--ca-file", "unread", "--address", "unused"] if command == "node run" else []
    stack.refuses(*command.split(), *options, saying=[f"`tfkeep {command}` runs only on Linux"])
