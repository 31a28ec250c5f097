"""A damaged store or a wrong key is an error, never an empty state, and changes nothing stored."""

import contextlib
import json
import shutil
import sqlite3

import pytest
from harness.backend import state_bytes
from harness.files import files_below
from harness.machine import APPLY

OLD, NEW = state_bytes(serial=1), state_bytes(serial=2)


@contextlib.contextmanager
def database(stack):
    (file,) = (path for path in stack.store.iterdir() if path.is_file() and path.read_bytes().startswith(b"SQLite"))
    with contextlib.closing(sqlite3.connect(file)) as connection, connection:
        yield connection


def stored(stack):
    """Records and blobs. tofu locks before it reads, which renews the head's nonce."""
    with database(stack) as records:
        rows = records.execute("SELECT key, value FROM records").fetchall()
    return {key: json.loads(value) | {"nonce": None} for key, value in rows}, files_below(stack.store / "states")


def assert_error_and_no_change(stack, saying):
    before = stored(stack)
    assert stack.refuses("export", saying=saying).out == ""
    assert "to add" not in stack.refuses(*APPLY, saying=saying).out
    assert stored(stack) == before


def body(stack, number):
    (file,) = stack.store.glob(f"states/app/{number}-*.age")
    return file


@pytest.fixture
def stack(stack):
    stack.run("init")
    stack.seed(OLD, NEW)
    return stack


def test_a_wrong_key_is_an_error(machine, stack):
    shutil.copy(machine.new_age_key("other")[0], machine.key_file)
    assert_error_and_no_change(stack, ["no key opens"])


def test_a_damaged_body_is_an_error_and_rollback_gets_past_it(engine, stack):
    file = body(stack, 2)
    whole = file.read_bytes()
    flipped = whole[:-20] + bytes([whole[-20] ^ 1]) + whole[-19:]
    for damaged in (flipped, whole[:-1], b"", body(stack, 1).read_bytes()):
        file.write_bytes(damaged)
        assert_error_and_no_change(stack, ["is damaged", "body of version 2"])
    file.unlink()
    assert_error_and_no_change(stack, ["body of version 2 is missing"])
    stack.run("rollback", "1")
    assert stack.export() == OLD


@pytest.mark.parametrize("edit", [{"current": None}, {"view": "redacted"}], ids=["emptied", "more-shown"])
def test_an_edited_head_is_an_error_that_trust_does_not_lift(stack, edit):
    with database(stack) as records:
        key, value = records.execute("SELECT key, value FROM records WHERE key LIKE 'heads/%'").fetchone()
        assert edit.keys() <= json.loads(value).keys()
        records.execute(
            "UPDATE records SET value = ? WHERE key = ?", (json.dumps(json.loads(value) | edit).encode(), key)
        )
    stack.refuses("trust", saying=["without its key"])
    assert_error_and_no_change(stack, ["without its key"])


def test_a_rolled_back_head_needs_trust(stack, tmp_path):
    shutil.copytree(stack.store, tmp_path / "backup")
    stack.seed(state_bytes(serial=3))
    shutil.copytree(tmp_path / "backup", stack.store, dirs_exist_ok=True)
    assert_error_and_no_change(stack, ["rolled back", "tfkeep trust"])
    stack.run("trust")
    assert stack.export() == NEW
    stack.seed(state_bytes(serial=4))
    assert stack.versions() == [1, 2, 3]
