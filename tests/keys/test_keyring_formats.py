"""A keyring in format 1 that KMS and Vault wrap, and that has had other keys, opens in every release."""

import json
import shutil
from pathlib import Path

import pytest
from harness.backend import state_bytes
from harness.key_services import running_vault
from harness.keyrings import key_statuses
from harness.mock_aws import variables_for
from harness.proxy import Proxy, Reply

FROZEN = Path(__file__).parents[1] / "fixtures/keyrings-1"


@pytest.fixture
def frozen(machine):
    shutil.copytree(FROZEN, machine.root / "work")
    stack = machine.stack(main=None)
    stack.call("git", "init", "..")
    return stack


def test_vault_opens_its_history_and_its_workspace(machine, frozen):
    with running_vault(machine.root) as vault:
        vault.call("POST", "transit/restore", backup=(FROZEN / "vault-key").read_text().strip())
        machine.env |= vault.env
        assert frozen.export("--version", "1") == state_bytes(1, value="first")
        assert frozen.export() == state_bytes(2, value="second")
        assert frozen.state(TF_WORKSPACE="staging")["outputs"]["value"]["value"] == "staging"
        statuses = {key[:4]: status for key, (status, _) in key_statuses(frozen).items()}
    assert (statuses["hash"], statuses["pass"], statuses["age1"]) == ("active", "dropped", "retired")


def test_kms_is_asked_what_it_was_asked_then(frozen):
    """No KMS gives up a key, so this replays one answer of moto's."""
    recorded = json.loads((FROZEN / "kms.json").read_text())
    with Proxy("", lambda _: Reply(200, json.dumps(recorded["reply"]).encode())) as kms:
        assert frozen.export(**variables_for(kms.url)) == state_bytes(2, value="second")
    assert [json.loads(request.body) for request in kms.requests] == [recorded["request"]]
