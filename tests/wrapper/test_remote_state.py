"""One stack reads another's outputs, and nothing else of it."""

import json

import pytest
from harness.backend import state_bytes
from harness.machine import APPLY, SIMPLE


def reader_of(machine, reference):
    return machine.stack(
        "reader",
        main=f"""
        data "terraform_remote_state" "other" {{
          backend = "http"
          config  = {{ username = "outputs/{reference}" }}
        }}
        output "seen" {{ value = data.terraform_remote_state.other.outputs.value }}""",
    )


def test_outputs_are_read_by_folder_and_a_second_apply_writes_nothing(engine, machine):
    machine.stack("other").apply()
    reader = reader_of(machine, "../other")
    reader.apply()
    reader.apply()
    assert reader.run("output", "-raw", "seen").out == "first-value"
    assert reader.versions() == [1]


@pytest.mark.parametrize("folder", ["network", "far/away"])
def test_outputs_are_read_by_name(machine, shared_store, folder):
    machine.stack(folder).seed(state_bytes(value="by-name"), TFKEEP_NAME="network")
    reader = reader_of(machine, "network")
    reader.apply()
    assert reader.state()["outputs"]["seen"]["value"] == "by-name"


def test_a_reader_is_served_outputs_alone_and_cannot_write(machine, stack):
    other = machine.stack("other", main=SIMPLE + 'resource "terraform_data" "private" { input = "not-an-output" }')
    other.apply()
    with stack.backend() as backend:
        status, body = backend.request("GET", user="outputs/../other")
        for method in ("POST", "LOCK", "UNLOCK"):
            assert backend.request(method, b'{"ID": "a"}', user="outputs/../other")[0] == 403
    assert status == 200
    assert json.loads(body)["outputs"] == other.state()["outputs"]
    assert b"not-an-output" not in body
    assert other.versions() == [1]


@pytest.mark.parametrize("reference", ["../unapplied", "../missing", "missing"])
def test_a_stack_with_no_state_is_an_error_that_says_why(machine, reference):
    machine.stack("unapplied").seed()
    reader_of(machine, reference).refuses(*APPLY, saying=[f"cannot read the outputs of {reference}"])


def test_a_sensitive_output_stays_hidden_in_the_readers_redacted_view(machine):
    machine.stack("other", main='output "value" {\n  value = "quiet words"\n  sensitive = true\n}').apply()
    reader = reader_of(machine, "../other")
    reader.apply(TFKEEP_VIEW="redacted")
    assert b"quiet words" in reader.export()
    assert "quiet words" not in reader.run("view").out
