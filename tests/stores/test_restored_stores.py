"""A store that is put back from a backup, whole or only its records."""

import shutil

import pytest
from harness.backend import state_bytes


def put_back(copy, store):
    shutil.rmtree(store)
    shutil.copytree(copy, store)


def test_a_saved_plan_is_stale_although_its_version_has_the_same_number_again(stack, tmp_path):
    stack.apply()
    shutil.copytree(stack.store, tmp_path / "copy")
    stack.apply(TF_VAR_value="second")
    stack.run("plan", "-out=saved", TF_VAR_value="third")
    put_back(tmp_path / "copy", stack.store)
    stack.run("trust")
    stack.apply(TF_VAR_value="other")
    stack.refuses("apply", "saved", saying=["stale", "restored"])


def test_a_machine_notices_a_restore_however_much_has_been_written_since(stack, shared_store, new_machine, tmp_path):
    stack.git("init")
    stack.seed(state_bytes(1))
    stack.commit()
    shutil.copytree(tmp_path / "store", tmp_path / "copy")
    stack.seed(state_bytes(2))
    put_back(tmp_path / "copy", tmp_path / "store")
    stack.clone(new_machine()).seed(*(state_bytes(serial, value="other") for serial in (2, 3, 4)), **shared_store)
    stack.refuses("export", saying=["rolled back", "tfkeep trust"])


@pytest.fixture
def restored(machine, stack, shared_store, tmp_path):
    """Its records are from before version 2 and a rotation to a new key, and its blobs are not."""
    machine.env["TFKEEP_BLOBS"] = f"file://{tmp_path}/blobs"
    stack.seed(state_bytes(1))
    shutil.copytree(tmp_path / "store", tmp_path / "copy")
    stack.seed(state_bytes(2))
    file, recipient = machine.new_age_key("next.txt")
    machine.env["TFKEEP_KEYS"] = recipient
    stack.run("keys", "rotate", TFKEEP_AGE_KEY=file.read_text())
    machine.env["TFKEEP_AGE_KEY_FILE"] = str(file)
    put_back(tmp_path / "copy", tmp_path / "store")
    assert "1 write that no version uses" in stack.run("trust").err
    return stack


def test_a_head_from_before_a_rotation_opens_its_bodies_with_the_new_key(restored):
    assert restored.export() == state_bytes(1)
    restored.seed(state_bytes(2, value="after"))
    restored.run("keys", "rotate")
    assert restored.export("--version", "1") == state_bytes(1)


def test_a_write_that_the_restored_head_has_lost_is_kept_until_it_is_given_up(restored, tmp_path):
    (lost,) = tmp_path.glob("blobs/states/app/2-*.age")
    restored.seed(state_bytes(2, value="after"), state_bytes(3, value="after"))
    assert "--orphans" in restored.run("prune", "--keep", "1").err
    assert lost.name in restored.run("doctor").out
    assert restored.export("--orphan", lost.name) == state_bytes(2)
    restored.run("prune", "--orphans")
    assert not lost.exists()
