"""What holds on every remote store while its server is well."""

import json
import random

import pytest
from harness.backend import state_bytes
from harness.machine import BACKEND_FILE
from harness.scanner import found_in
from harness.stores import OVER_HTTP, Postgres, on

KIB = 1024
SIZES = [400 * KIB, *(limit + step for limit in (512 * KIB, 1536 * KIB) for step in (-1, 0, 1)), 20_000_000]


def was_written_below(store):
    """Each unit test takes a prefix of its own, or in PostgreSQL a schema."""
    if isinstance(store.server, Postgres):
        return store.server.sql(f"SELECT 1 FROM pg_tables WHERE schemaname LIKE '{store.name}-%'")
    return store.server.keys(store.name)


@on()
def test_the_conformance_suite_passes(store, stack):
    options = ["--gtest_filter=StoreContract*", "--gtest_output=json:report.json"]
    stack.call("unit_tests", *options, TFKEEP_TEST_STORE=store.address())
    (suite,) = json.loads((stack / "report.json").read_text())["testsuites"]
    assert len(suite["testsuite"]) >= 10
    assert {(test["value_param"], test["result"]) for test in suite["testsuite"]} == {('"configured"', "COMPLETED")}
    assert was_written_below(store)


@on("postgres", "azblob", "gs")
def test_the_model_test_passes(store, stack):
    stack.call(
        "unit_tests", "--gtest_filter=WrapperModel*", TFKEEP_TEST_STORE=store.address(), TFKEEP_MODEL_SEEDS="1-5"
    )
    assert was_written_below(store)


@on(*OVER_HTTP)
@pytest.mark.quick
def test_an_apply_is_shared_with_another_machine_and_sent_encrypted(engine, store, proxy, stack, new_machine, team_key):
    secret = "store-secret-81c7e2"
    stack.apply(TF_VAR_value=secret)
    assert len(store.bodies()) == len(stack.versions()) > 0
    assert stack.locks() == []

    colleague = new_machine().stack()
    colleague.machine.env |= store.settings() | team_key
    colleague.run("trust")
    colleague.run("init")
    colleague.assert_no_changes(TF_VAR_value=secret)
    assert found_in(colleague.export(), {"value": secret})
    assert not found_in(b"\0".join(request.body for request in proxy.requests), {"value": secret})


@on("etcd")
def test_with_blobs_the_bodies_go_to_s3_and_not_to_etcd(engine, store, servers, machine, stack):
    bucket = servers("s3").new_store()
    machine.env |= bucket.settings() | store.settings() | {"TFKEEP_BLOBS": bucket.address()}
    stack.apply()
    stack.assert_no_changes()
    assert len(bucket.bodies()) == len(stack.versions()) > 0
    assert store.bodies() == []
    stack.refuses("plan", saying=["is missing"], TFKEEP_BLOBS=None)


@on()
def test_incompressible_states_round_trip_around_every_value_limit(store, stack):
    states = [random.Random(size).randbytes(size) for size in SIZES]
    with stack.backend() as backend:
        for state in states:
            assert backend.post(state) == 200
    assert backend.exit_code == 0, backend.job.output
    for number, state in enumerate(states, 1):
        is_same = stack.export("--version", str(number)) == state
        assert is_same, len(state)


@on()
def test_a_name_may_hold_slashes_spaces_and_any_letters(store, machine, stack):
    machine.env["TFKEEP_NAME"] = name = "prod/eu west/größe+日本 100%&?#"
    stack.seed(state_bytes(1), state_bytes(2), state_bytes(3))
    stack.run("prune", "--keep", "2")
    assert sorted(stack.versions()) == [2, 3]
    assert len(store.bodies()) == 2
    assert stack.export("--version", "2") == state_bytes(2)
    assert f"{name}: 2 versions" in stack.run("doctor", "--all").out


@on()
def test_no_key_is_generated_for_a_remote_store(store, machine, stack):
    stack.refuses("init", saying=["key"], TFKEEP_AGE_KEY_FILE=None)
    assert not machine.key_file.exists()
    assert not (stack / BACKEND_FILE).exists()
    assert store.server.keys(store.name) == []
