"""history, export, diff, rollback and prune."""

import fcntl

import pytest
from harness.backend import state_bytes

STATES = [state_bytes(serial=serial, region=region) for serial, region in ((7, "a"), (8, "b"), (9, "c"))]


@pytest.fixture
def stack(stack):
    stack.seed(*STATES)
    return stack


def test_history_numbers_versions_from_one(stack):
    history = stack.run("history", "--json").json()
    assert [(entry["version"], entry["serial"], entry["size"]) for entry in history] == [
        (number, number + 6, len(state)) for number, state in enumerate(STATES, start=1)
    ]
    assert [line.split()[0] for line in stack.run("history").out.splitlines()] == ["VERSION", "1", "2", "3"]


@pytest.mark.parametrize("command", [["export", "--version"], ["diff"], ["rollback"]], ids=lambda words: words[0])
def test_a_version_that_does_not_exist_is_an_error(stack, command):
    for number, saying in (("0", "no version 0"), ("4", "no version 4"), ("two", "whole number")):
        assert stack.refuses(*command, number, saying=[saying]).out == ""


def test_rollback_appends_a_copy(stack):
    stack.run("rollback", "1")
    assert stack.versions() == [1, 2, 3, 4]
    assert stack.export() == STATES[0]
    assert stack.export("--version", "3") == STATES[2]
    view = stack.run("view")
    assert (view.json()["serial"], view.err) == (7, "")


def test_a_rollback_to_the_present_contents_says_that_it_wrote_nothing(stack):
    assert "nothing was written" in stack.run("rollback", "3").err
    assert stack.versions() == [1, 2, 3]


def test_prune_removes_the_draft_of_a_killed_write_and_spares_a_live_one(stack):
    dead, alive = (stack.store / f"states/app/.tfkeep-draft-{name}" for name in ("dead00", "alive0"))
    dead.touch()
    with alive.open("w") as writing:
        fcntl.flock(writing, fcntl.LOCK_EX)
        stack.run("prune")
    assert (dead.exists(), alive.exists()) == (False, True)


def test_diff_shows_changes_and_masks_secrets(machine):
    stack = machine.stack(
        "diffed",
        main="""
        variable "size" {}
        variable "hidden" { sensitive = true }
        resource "terraform_data" "open" { input = var.size }
        resource "terraform_data" "closed" { input = var.hidden }""",
    )
    stack.apply(TF_VAR_size="small", TF_VAR_hidden="old-secret-91c3")
    stack.apply(TF_VAR_size="large", TF_VAR_hidden="new-secret-5a7e")
    text, as_json = stack.run("diff", "1").out, stack.run("diff", "1", "2", "--json")
    assert '"small" -> "large"' in text
    assert {change["address"] for change in as_json.json()} == {"terraform_data.open", "terraform_data.closed"}
    assert "-secret-" not in text + as_json.out
    assert stack.run("diff", "2", "--json").json() == []


def test_prune_removes_only_what_it_is_told_to_and_never_the_current_version(stack):
    for arguments, left in (
        ([], [1, 2, 3]),
        (["--older-than", "90d"], [1, 2, 3]),
        (["--keep", "2"], [2, 3]),
        (["--keep", "0"], [3]),
    ):
        stack.run("prune", *arguments)
        assert stack.versions() == left
        assert len(list(stack.store.rglob("*.age"))) == len(left)
    assert stack.export() == STATES[2]
    stack.refuses("export", "--version", "1", saying=["pruned"])
