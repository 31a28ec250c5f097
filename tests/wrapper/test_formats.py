"""What any release has stored opens in every later one, with tfkeep and without it."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from harness.backend import state_bytes
from harness.keyrings import recover_as_documented, replace_head, stored_head
from harness.machine import BACKEND_FILE

FROZEN = Path(__file__).parents[1] / "fixtures/format-1"
FROZEN_MACHINE = Path(__file__).parents[1] / "fixtures/machine-1"
FROZEN_BACKEND_FILES = Path(__file__).parents[1] / "fixtures/marker-2"


@pytest.fixture
def frozen(machine):
    shutil.copytree(FROZEN, machine.root / "work")
    machine.env["TFKEEP_AGE_KEY_FILE"] = str(FROZEN / "key.txt")
    stack = machine.stack(main=None)
    stack.call("git", "init", "..")
    return stack


def version(number):
    return (FROZEN / f"version-{number}.json").read_bytes()


@pytest.mark.quick
def test_every_version_opens_with_either_key(frozen):
    assert frozen.versions() == [1, 2]
    assert frozen.export("--version", "1") == version(1)
    assert frozen.export(TFKEEP_AGE_KEY_FILE=None, TFKEEP_PASSPHRASE="fixture passphrase") == version(2)


def test_the_view_and_the_lock_need_no_key(frozen):
    assert frozen.run("view", TFKEEP_AGE_KEY_FILE=None).json()["tfkeep_version"] == 2
    assert frozen.locks(TFKEEP_AGE_KEY_FILE=None) == ["fixture-lock"]


def test_the_saved_plan_opens(frozen):
    # Only the release of tofu that wrote a plan can read it, so a stand-in looks at what it is handed.
    frozen.write("engine", '#!/bin/sh\nhead -c 2 "$2"\n')
    (frozen / "engine").chmod(0o755)
    assert frozen.run("show", "../plan.age", TFKEEP_ENGINE="./engine").out == "PK"


def test_the_unsaved_state_is_recovered(frozen):
    frozen.run("recover", "../unsaved.age")
    assert frozen.export() == version(3)
    assert frozen.locks() == []


def test_the_unsaved_state_is_found_in_the_journal(machine, frozen):
    fingerprint = (frozen / BACKEND_FILE).read_text().split("# state: ")[1].split()[0]
    journal = machine.home / "state/tfkeep/journal" / fingerprint
    journal.mkdir(parents=True)
    shutil.copy(FROZEN / "unsaved.age", journal / "0123456789abcdef.age")
    frozen.run("recover")
    assert (frozen.export(), machine.journal()) == (version(3), [])


def test_a_machine_that_saw_a_later_version_notices_the_rollback(machine, frozen):
    shutil.copytree(FROZEN_MACHINE / "seen", machine.home / "state/tfkeep/seen")
    frozen.refuses("exec", "--", "true", saying=["version 3", "tfkeep trust"])


@pytest.mark.parametrize("has_backend_file", [True, False])
def test_the_default_store_and_key_are_found_by_the_backend_file_or_its_copy(machine, has_backend_file):
    shutil.copytree(FROZEN_MACHINE / "home", machine.home, dirs_exist_ok=True)
    stack = machine.stack(main=None)
    shutil.copytree(FROZEN_MACHINE / "app", stack.path, dirs_exist_ok=True)
    stack.call("git", "init", "..")
    copy = machine.data / "folders/FOLDER"
    if not has_backend_file:
        copy.rename(copy.with_name(hashlib.sha256(bytes(stack.path)).hexdigest()))
        (stack / BACKEND_FILE).unlink()
        stack.write("main.tf", "")
        stack.run("trust")
    stack.run("init")
    assert stack.run("output", "-raw", "value").out == "frozen"


@pytest.mark.parametrize("part", ["backend file", "head", "version"])
def test_a_newer_format_is_refused(frozen, part):
    head = stored_head(frozen / "../store", "envs%2Fapp")
    if part == "backend file":
        frozen.write(BACKEND_FILE, (frozen / BACKEND_FILE).read_text().replace("tfkeep-marker: 1", "tfkeep-marker: 3"))
    else:
        (head if part == "head" else head["current"])[f"tfkeep_{part}"] = 2
        replace_head(frozen / "../store", head)
    frozen.refuses("export", saying=["Upgrade tfkeep"])


def test_the_frozen_backend_settings_choose_their_states_and_the_restored_head_opens(machine):
    shutil.copytree(FROZEN_BACKEND_FILES, machine.root / "work")
    machine.env["TFKEEP_AGE_KEY_FILE"] = str(FROZEN_BACKEND_FILES / "key.txt")
    stack = machine.stack(main=None)
    stack.call("git", "init", "..")
    (stack / BACKEND_FILE).unlink()
    stack.run("trust")
    assert (stack / BACKEND_FILE).read_text() == (FROZEN_BACKEND_FILES / "app" / BACKEND_FILE).read_text()
    stack.write(".terraform/tfkeep-backend.json", (FROZEN_BACKEND_FILES / "tfkeep-backend.json").read_text())
    assert stack.state()["lineage"] == "dev"
    (orphan,) = FROZEN_BACKEND_FILES.glob("blobs/states/app-dev/2-*.age")
    assert stack.export("--orphan", orphan.name) == state_bytes(2, "dev", which="lost")
    stack.run("init", "-backend-config=prod.hcl")
    assert stack.state()["lineage"] == "prod"
    machine.stack("left", main=None).refuses("exec", "true", saying=["has been ejected to"])


def test_stock_tools_recover_the_frozen_store(frozen):
    assert recover_as_documented(frozen, frozen / "../store", "envs%2Fapp", FROZEN / "key.txt") == version(2)
    unsaved = frozen.call("age", "-d", "-i", FROZEN / "key.txt", "../unsaved.age").stdout
    assert frozen.call("zstd", "-d", stdin=unsaved).stdout == version(3)


def test_stock_tools_recover_what_is_written_today_with_any_of_its_keys(machine, stack):
    keys = [machine.new_age_key(name) for name in ("first.txt", "second.txt")]
    machine.env |= {"TFKEEP_KEYS": ",".join(recipient for _, recipient in keys), "TFKEEP_AGE_KEY_FILE": keys[0][0]}
    stack.apply()
    for file, _ in keys:
        assert recover_as_documented(stack, stack.store, "app", file) == stack.export()


def test_a_stored_record_of_an_old_backend_still_says_where_outputs_go(machine):
    frozen = FROZEN.with_name("old-copy-1")
    shutil.copytree(frozen, machine.root / "work")
    machine.env["TFKEEP_AGE_KEY_FILE"] = str(frozen / "key.txt")
    stack = machine.stack(main=None)
    stack.call("git", "init", "..")
    stack.run("init")
    assert "is fenced, and up to date" in stack.run("doctor").out
    stack.apply(TF_VAR_value="next")
    assert '"next"' in (stack / "../old.json").read_text()


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_the_frozen_origins_open_and_this_edition_of_the_index_is_still_right(machine, is_rebuilt):
    """If a new index gives other answers than the frozen one, raise its edition."""
    frozen = FROZEN.with_name("index-1")
    shutil.copytree(frozen, machine.root / "work")
    parts = {file: file.read_bytes() for file in machine.root.glob("work/store/states/app/index-*")}
    for file in parts if is_rebuilt else ():
        file.unlink()
    machine.env["TFKEEP_AGE_KEY_FILE"] = str(frozen / "key.txt")
    for answer in json.loads((frozen / "answers.json").read_text()):
        assert machine.stack(".", main=None).run(*answer["question"], "--json").json() == answer["rows"]
    assert {file.read_bytes() == before for file, before in parts.items()} == {not is_rebuilt}
