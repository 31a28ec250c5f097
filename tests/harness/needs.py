"""What a test needs that some machines cannot give. Such a test is skipped, and `./dev test` ends by listing it."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

FETCHED = Path(os.environ["TFKEEP_TEST_FETCHED"])  # What tests/fetch-programs.sh has filled.


def leave_out_for_want_of(name):
    note = FETCHED / "missing" / name
    pytest.skip(f"{name} is not installed" + (f", and {note.read_text().strip()}" if note.exists() else ""))


def program(name):
    """Gives its path."""
    return shutil.which(name) or leave_out_for_want_of(name)


def indispensable_program(name):
    """Gives its path, and fails the test if it is missing."""
    try:
        return program(name)
    except pytest.skip.Exception as missing:
        pytest.fail(missing.msg)


@functools.cache
def _refusal_of(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode and (done.stderr.strip() or f"{command[0]} failed").splitlines()[0]


def _can(ability, *command):
    if refusal := _refusal_of(program(command[0]), *command[1:]):
        pytest.skip(f"this user cannot {ability} ({refusal})")


def namespaces():
    _can("make namespaces", "unshare", "--map-root-user", "--mount", "--net", "mount", "--rbind", "/proc", "/proc")


def private_networks():
    """Network namespaces with links and firewalls of their own."""
    namespaces()
    inside = ("unshare", "--map-root-user", "--net")
    _can("link network namespaces", *inside, program("ip"), "link", "add", "type", "veth")
    _can("filter packets in a network namespace", *inside, program("nft"), "add", "table", "inet", "probe")


def tracing():
    _can("trace a process", "strace", "--output=/dev/null", "true")


def root():
    if os.geteuid() != 0:
        pytest.skip("it needs root")


def containers():
    """Ones that boot systemd, each in a control group of its own."""
    root()
    private_networks()
    program("systemd-nspawn")
    _can("find control groups of version 2", "findmnt", "--types=cgroup2", "--options=rw")
    _can("mount an overlay", "grep", "--word-regexp", "overlay", "/proc/filesystems")
