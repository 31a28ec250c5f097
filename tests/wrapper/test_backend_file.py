"""The backend file says which stored state is a folder's. When that is in doubt, the run stops."""

import shutil

import pytest
from harness.backend import state_bytes
from harness.machine import BACKEND_FILE


@pytest.mark.quick
def test_a_fresh_clone_works_with_tfkeep_and_stops_the_bare_engine(engine, new_machine, stack, shared_store):
    stack.apply()
    stack.commit()
    stack.run("init")
    stack.git("commit", "--allow-empty", "-am", "backend file")
    copy = stack.clone(new_machine())
    assert "address" in copy.bare("init", "-input=false", code=1).err
    assert "Backend initialization required" in copy.bare("apply", "-auto-approve", code=1).err
    assert not (copy / "terraform.tfstate").exists()
    copy.run("init", **shared_store)
    copy.assert_no_changes(**shared_store)


def test_the_bare_engine_stops_in_an_initialised_folder(engine, stack):
    stack.apply()
    assert "address" in stack.bare("plan", "-input=false", code=1).err


def test_git_clean_loses_nothing_with_the_backend_file_committed(stack):
    stack.apply()
    stack.commit()
    stack.git("clean", "-fdx")
    stack.run("init")
    stack.assert_no_changes()


def test_git_clean_loses_nothing_with_the_backend_file_uncommitted(stack):
    stack.commit()
    stack.apply()
    stack.git("clean", "-fdx")
    assert not (stack / BACKEND_FILE).exists()
    for command in ("init", "plan"):
        stack.refuses(command, saying=["no backend file here names it", "tfkeep trust"])
    stack.run("trust")
    stack.run("init")
    stack.assert_no_changes()


def test_git_clean_of_backend_file_and_settings_does_not_start_a_default_state(stack):
    stack.commit()
    stack.write("tfkeep.toml", 'store = "file://../store"\n')
    stack.seed(state_bytes())
    stack.git("clean", "-fdx")
    stack.refuses("plan", saying=["none is configured now", "tfkeep trust --new"])
    stack.run("trust", TFKEEP_STORE="file://../store")
    assert stack.export(TFKEEP_STORE="file://../store") == state_bytes()


def test_a_folder_that_is_not_initialised_names_our_init(engine, stack):
    stack.run("trust", "--new")
    stack.refuses("plan", saying=["Run: tfkeep init"])


def test_a_backend_file_whose_state_is_not_in_the_store_is_an_error(stack):
    stack.seed(state_bytes())
    shutil.rmtree(stack.store)
    for command in ("init", "plan", "trust"):
        stack.refuses(command, saying=['"app"', str(stack.store)])
    assert not stack.store.exists()


def test_a_state_with_another_fingerprint_is_an_error(machine, stack, shared_store, tmp_path):
    stack.seed(state_bytes())
    other_store = f"file://{tmp_path}/other"
    machine.stack("elsewhere/app").seed(state_bytes(lineage="lineage-b"), TFKEEP_STORE=other_store)
    for command in ("init", "plan", "export", "trust"):
        stack.refuses(command, saying=["another fingerprint"], TFKEEP_STORE=other_store)


def test_a_configured_store_does_not_fall_back_to_the_default(stack, shared_store):
    stack.seed(state_bytes())
    stack.refuses("plan", saying=["none is configured now", "TFKEEP_STORE"], TFKEEP_STORE=None)


def test_a_moved_folder_keeps_its_state_once_trusted(machine, stack):
    stack.seed(state_bytes())
    moved = machine.stack("moved", main=None)
    stack.path.rename(moved.path)
    moved.refuses("plan", saying=["moved here, or copied?", "tfkeep trust"])
    moved.run("trust")
    assert moved.export() == state_bytes()


@pytest.mark.parametrize("store", ["default", "configured"])
def test_a_copied_folder_gets_a_state_of_its_own(request, machine, stack, store):
    if store == "configured":
        request.getfixturevalue("shared_store")
    stack.seed(state_bytes())
    copy = machine.stack("copy")
    shutil.copy(stack / BACKEND_FILE, copy.path)
    copy.refuses("apply", "-auto-approve", saying=["moved here, or copied?", "tfkeep trust --new"])
    copy.run("trust", "--new")
    assert copy.versions() == []
    copy.seed(state_bytes(lineage="lineage-b"))
    assert stack.export() == state_bytes()


def test_a_stored_state_that_no_backend_file_names_needs_trust(new_machine, stack, shared_store):
    stack.seed(state_bytes())
    other = new_machine().stack()
    other.refuses("init", saying=["no backend file here names it", "tfkeep trust"], **shared_store)
    other.refuses("trust", "--new", saying=["already has a state"], **shared_store)
    other.run("trust", **shared_store)
    assert other.export(**shared_store) == state_bytes()


def test_a_damaged_backend_file_stops_the_run(stack):
    stack.seed(state_bytes())
    stack.write(BACKEND_FILE, "<<<<<<< ours\n" + (stack / BACKEND_FILE).read_text())
    stack.refuses("init", saying=[BACKEND_FILE, "version control"])


def test_only_init_adds_a_second_name_to_a_folder(stack):
    stack.seed(state_bytes(), TFKEEP_NAME="live")
    stack.refuses("plan", saying=['no state "trial"'], TFKEEP_NAME="trial")
    stack.run("init", TFKEEP_NAME="trial")
    stack.refuses("plan", saying=["live, trial", "TFKEEP_NAME"])
    assert stack.versions(TFKEEP_NAME="trial") == []
    assert stack.export(TFKEEP_NAME="live") == state_bytes()
