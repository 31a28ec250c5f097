"""Hardware keys, through age's plugin protocol. Stock age checks that the tests' plugin speaks it."""

import pytest
from harness.age_plugin import Token
from harness.backend import state_bytes
from harness.keyrings import recover_as_documented
from harness.machine import BACKEND_FILE


@pytest.fixture
def token(machine, tmp_path):
    """The machine's only key."""
    token = Token(tmp_path / "plugins")
    (file := tmp_path / "identity.txt").write_text(f"\ufeff# Recipient: {token.recipient}\r\n{token.identity}\r\n")
    machine.env |= {"PATH": f"{token.program.parent}:{machine.env['PATH']}", "TFKEEP_STORE": f"file://{tmp_path}/store"}
    machine.env |= {"TFKEEP_KEYS": token.recipient, "TFKEEP_AGE_KEY_FILE": str(file)}
    return token


def test_a_plugins_key_opens_a_state_once_for_a_command_and_so_does_stock_age(token, stack, tmp_path):
    stack.apply()
    token.starts()
    assert "touch the key" in stack.apply(TF_VAR_value="second").err
    assert token.starts() == ["identity-v1"]
    (plain := tmp_path / "plain.txt").write_text(token.identity + "\n")
    assert recover_as_documented(stack, tmp_path / "store", "app", plain) == stack.export()
    stack.run("doctor")


def test_a_pin_is_asked_for_at_the_terminal(token, stack):
    stack.seed(state_bytes())
    stack.refuses("export", saying=["wrong PIN"], TOKEN_PIN="482913")
    job = stack.start("export", terminal=True, TOKEN_PIN="482913")
    job.expect("Enter the PIN:")
    job.type("482913\n")
    assert (job.finish(), "lineage-a" in job.output, "482913" in job.output) == (0, True, False)


@pytest.mark.parametrize(
    ("fault", "saying"),
    [("dies", "without an answer"), ("babbles", "protocol"), ("unplugged", "plug it in"), ("lies", "changed")],
)
def test_a_plugin_that_fails_is_named_and_another_key_still_opens_the_state(token, machine, stack, fault, saying):
    spare, recipient = machine.new_age_key("spare.txt")
    stack.seed(state_bytes(), TFKEEP_KEYS=f"{token.recipient},{recipient}")
    assert "\x1b" not in stack.refuses("export", saying=[saying], TOKEN_FAULT=fault).err
    token.starts()
    assert stack.export(TFKEEP_AGE_KEY=spare.read_text(), TOKEN_FAULT=fault) == state_bytes()
    assert token.starts() == []


def test_a_key_is_added_rotated_and_removed(token, machine, stack):
    spare, recipient = machine.new_age_key("spare.txt")
    other = {"TFKEEP_AGE_KEY_FILE": spare, "TFKEEP_KEYS": None}
    stack.seed(state_bytes(), **other)
    stack.run("keys", "add", token.recipient.upper(), **other)
    stack.run("keys", "rotate", TFKEEP_KEYS=None)
    stack.run("keys", "remove", recipient)
    assert stack.export() == state_bytes()
    stack.refuses("export", saying=["no key opens"], **other)
    assert token.recipient in stack.run("keys", "list").out


def test_nothing_in_the_store_makes_tfkeep_start_a_plugin(token, machine, stack):
    spare, recipient = machine.new_age_key("spare.txt")
    stack.seed(state_bytes(), TFKEEP_KEYS=f"{token.recipient},{recipient}")
    token.starts()
    other = {"TFKEEP_AGE_KEY_FILE": spare, "TFKEEP_KEYS": None}
    stack.refuses("keys", "rotate", saying=["age-plugin-token, which you have not configured"], **other)
    for command in (["export"], ["doctor"], ["keys", "list"]):
        stack.run(*command, **other)
    stack.refuses(
        "export", saying=["no key opens"], **other | {"TFKEEP_AGE_KEY_FILE": machine.new_age_key("third.txt")[0]}
    )
    assert token.starts() == []


def test_a_plugin_is_never_taken_from_the_repository_and_mistakes_are_named(token, machine, stack):
    token.program.rename(stack / token.program.name)
    stack.refuses("init", saying=["age-plugin-token is not on PATH"], PATH=f".::{machine.env['PATH']}")
    stack.refuses("init", saying=["Put the recipient"], TFKEEP_KEYS=None)
    assert (
        token.identity.lower()
        not in stack.refuses("init", saying=["identity was given"], TFKEEP_KEYS=token.identity).err.lower()
    )
    assert not (stack / BACKEND_FILE).exists()
