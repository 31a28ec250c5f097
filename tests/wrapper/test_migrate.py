"""`migrate` brings a state in unchanged, and `eject` gives it back."""

import json
import urllib.request

import pytest
from harness.backend import state_bytes
from harness.machine import BACKEND_FILE


def stamp(state):
    return state["lineage"], state["serial"]


def apply_bare(stack, *init_arguments):
    """Gives the state, whose serial is above the 1 that the engine's own migration would reset it to."""
    stack.bare("init", *init_arguments)
    stack.bare("apply", "-auto-approve", TF_VAR_value="earlier")
    stack.bare("apply", "-auto-approve")
    state = stack.bare("state", "pull").json()
    assert state["serial"] > 1
    return state


@pytest.mark.quick
def test_a_local_state_goes_in_and_out_and_in_again_unchanged(engine, stack):
    apply_bare(stack)
    original = (stack / "terraform.tfstate").read_bytes()
    said = stack.run("migrate").err
    assert "terraform.tfstate.pre-tfkeep" in said
    assert "terraform.tfstate.backup" in said
    assert stack.export() == (stack / "terraform.tfstate.pre-tfkeep").read_bytes() == original
    stack.assert_no_changes()

    stack.run("eject")
    assert (stack / "terraform.tfstate").read_bytes() == original
    assert not (stack / BACKEND_FILE).exists()
    stack.bare("apply", "-auto-approve", TF_VAR_value="later")
    later = (stack / "terraform.tfstate").read_bytes()

    stack.run("migrate")
    assert stack.versions() == [1, 2]
    assert stack.export() == later
    assert (stack / "terraform.tfstate.pre-tfkeep").read_bytes() == original


@pytest.mark.parametrize(("ignored", "warns"), [("*.tfstate\n*.tfstate.backup\n", True), ("*.tfstate*\n", False)])
def test_it_warns_of_plaintext_that_git_would_commit(stack, ignored, warns):
    stack.write(".gitignore", ignored)
    stack.commit()
    apply_bare(stack)
    assert ("take care not to commit" in stack.run("migrate").err) == warns


def test_a_local_backend_with_a_path_is_migrated_and_repeating_it_is_harmless(engine, stack):
    stack.write("backend.tf", 'terraform {\n  backend "local" { path = "../kept.tfstate" }\n}\n')
    old = apply_bare(stack)
    for _ in range(2):
        assert "the local backend at /" in stack.run("migrate").err
        assert stamp(stack.state()) == stamp(old)
        assert stack.versions() == [1]
    stack.assert_no_changes()


def test_a_refused_second_migration_leaves_the_folder_working(stack):
    stack.write("backend.tf", 'terraform {\n  backend "local" { path = "../kept.tfstate" }\n}\n')
    apply_bare(stack)
    stack.run("migrate")
    stack.apply(TF_VAR_value="later")
    stack.refuses("migrate", saying=["not a later version"])
    stack.assert_no_changes(TF_VAR_value="later")


def test_an_s3_state_keeps_its_lineage_and_serial(engine, stack, moto):
    urllib.request.urlopen(urllib.request.Request(f"{moto}/states", method="PUT")).close()
    stack.write(
        "backend.tf",
        """
        terraform {
          backend "s3" {
            key                         = "app.tfstate"
            use_path_style              = true
            skip_credentials_validation = true
            skip_requesting_account_id  = true
            skip_metadata_api_check     = true
          }
        }""",
    )
    old = apply_bare(stack, "-backend-config=bucket=states")
    stack.refuses("plan", saying=["s3 backend", "tfkeep migrate"])
    said = stack.run("migrate", "--backend-config", "bucket=states").err
    assert "the s3 backend, with any versions" in said
    assert stamp(stack.state()) == stamp(old)
    stack.assert_no_changes()

    stack.run("eject")
    stack.refuses("migrate", saying=["or in the s3 backend", f"tfkeep migrate {stack / 'terraform.tfstate'}"])
    stack.run("migrate", "terraform.tfstate")
    stack.refuses("init", "-backend-config=bucket=other", saying=["are not those of"])
    stack.run("init", "-backend-config=bucket=states")


@pytest.mark.parametrize("operand", ["../given.tfstate", "-"])
def test_a_file_or_standard_input_is_stored_exactly(stack, operand):
    state = state_bytes(serial=41, value="kept")
    (stack / "../given.tfstate").write_bytes(state)
    stack.run("migrate", operand, stdin=state)
    assert stack.export() == state
    assert stack.run("output", "-raw", "value").out == "kept"


@pytest.mark.parametrize("text", [b"", state_bytes()[:-9], b'{"values": {}}'], ids=["empty", "truncated", "other-json"])
def test_what_is_not_a_whole_state_is_not_migrated(machine, stack, text):
    stack.refuses("migrate", "-", stdin=text, saying=["does not hold a whole state"])
    assert not (stack / BACKEND_FILE).exists()
    assert not machine.data.exists()


def test_an_empty_backend_is_not_migrated(engine, stack):
    stack.refuses("migrate", saying=["nothing to migrate"])
    stack.write("backend.tf", 'terraform {\n  backend "local" { path = "mistyped.tfstate" }\n}\n')
    stack.refuses("migrate", saying=["has no state"])
    assert not (stack / BACKEND_FILE).exists()


@pytest.mark.parametrize(
    "other", [state_bytes(serial=4), state_bytes(serial=9, lineage="b")], ids=["older", "unrelated"]
)
def test_migrate_and_eject_overwrite_no_other_state(stack, other):
    stack.seed(state_bytes(serial=5))
    (stack / "terraform.tfstate").write_bytes(other)
    stack.refuses("migrate", saying=["not a later version"])
    stack.refuses("eject", saying=["already holds another state"])
    assert stack.export() == state_bytes(serial=5)
    assert (stack / "terraform.tfstate").read_bytes() == other
    assert stack.locks() == []


def test_eject_is_refused_while_a_run_holds_the_lock(stack):
    stack.seed(state_bytes())
    with stack.backend() as backend:
        assert backend.lock("held") == 200
        stack.refuses("eject", saying=["is locked"])
    assert (stack / BACKEND_FILE).exists()
    stack.run("eject")
    assert stamp(json.loads((stack / "terraform.tfstate").read_text())) == ("lineage-a", 1)


def test_an_ejected_state_tells_a_teammate_where_it_went_and_comes_back(stack, shared_store, new_machine):
    stack.git("init")
    stack.seed(state_bytes(1))
    stack.commit()
    teammate = stack.clone(new_machine())
    teammate.machine.env |= shared_store
    teammate.run("init")
    stack.run("eject")
    where = [f"ejected to {stack / 'terraform.tfstate'}"]
    for command in (["apply", "-auto-approve"], ["plan", "-lock=false"], ["output"], ["workspace", "new", "other"]):
        teammate.refuses(*command, saying=where)
    assert where[0] in teammate.run("export").err

    (stack / "terraform.tfstate").write_bytes(state_bytes(2))
    stack.run("migrate")
    assert (teammate.export(), teammate.locks()) == (state_bytes(2), [])


def test_coming_back_does_not_bury_what_was_written_meanwhile(machine, stack, shared_store):
    stack.git("init")
    stack.seed(state_bytes(1))
    stack.commit()
    teammate = stack.clone(machine)
    stack.run("eject")
    assert "lacks whatever has been written there" in teammate.run("locks", "--break", *teammate.locks()).err
    teammate.seed(state_bytes(2, resources=["theirs"]))
    (stack / "terraform.tfstate").write_bytes(state_bytes(5, resources=["ours"]))
    stack.refuses("migrate", saying=["may lack what", "as version 2", "--force"])
    assert teammate.resources() == {"theirs"}
    stack.run("migrate", "--force")
    assert (teammate.resources(), teammate.versions()) == ({"ours"}, [1, 2, 3])
