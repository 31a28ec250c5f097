"""The store and key suites on a real service of the caller's own. `./dev test cloud` runs this file.

Its name does not start with test_, so no other run collects it.
"""

import os
import secrets

import pytest
from harness.backend import state_bytes
from harness.machine import BACKEND_FILE

CREDENTIALS = ("ARM_", "AZURE_", "ACTIONS_ID_", "GOOGLE_", "GCLOUD_", "CLOUDSDK_", "GCE_", "PG", "SSL_CERT_")
STATES = [state_bytes(serial, value=f"value-{serial}") for serial in (1, 2, 3)]


@pytest.fixture(autouse=True)
def callers_credentials(machine):
    """The clouds' own tools keep a login in the home folder."""
    for name in ("AZURE_POD_IDENTITY_AUTHORITY_HOST", "GCE_METADATA_HOST"):
        del machine.env[name]
    machine.env |= {name: value for name, value in os.environ.items() if name.startswith((*CREDENTIALS, "HOME"))}


def named(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set")


def test_the_store_keeps_the_store_contract(stack):
    assert (
        "PASSED"
        in stack.call("unit_tests", "--gtest_filter=StoreContract*", TFKEEP_TEST_STORE=named("TFKEEP_CLOUD_STORE")).out
    )


def test_the_key_keeps_the_key_contract(stack):
    assert (
        "PASSED"
        in stack.call("unit_tests", "--gtest_filter=KeyContract*", TFKEEP_TEST_KEY=named("TFKEEP_CLOUD_KEY")).out
    )


def test_a_state_is_applied_rotated_and_checked_there(machine, stack):
    machine.env |= {"TFKEEP_STORE": named("TFKEEP_CLOUD_STORE"), "TFKEEP_KEYS": named("TFKEEP_CLOUD_KEY")}
    machine.env["TFKEEP_NAME"] = f"test-{secrets.token_hex(6)}"
    stack.seed(*STATES)
    stack.run("keys", "rotate")
    assert "3 versions" in stack.run("doctor").out
    assert (stack.export("--version", "1"), (stack / BACKEND_FILE).exists()) == (STATES[0], True)
