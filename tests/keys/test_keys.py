"""Age recipients, passphrases, and the defaults that CI must not get."""

import pytest
from harness.backend import state_bytes
from harness.files import files_below
from harness.machine import BACKEND_FILE

PASSPHRASE = "a throw-away passphrase"


def test_any_one_recipient_opens_the_state(machine, stack):
    (first, first_public), (second, second_public) = machine.new_age_key("first"), machine.new_age_key("second")
    stack.write("tfkeep.toml", f'keys = ["{first_public}", "{second_public}"]\n')
    stack.apply(TFKEEP_AGE_KEY_FILE=first)
    stack.assert_no_changes(TFKEEP_AGE_KEY=second.read_text())
    stack.refuses("plan", saying=["no key opens"], TFKEEP_AGE_KEY_FILE=machine.new_age_key("other")[0])
    assert not machine.key_file.exists()
    assert not any(first_public.encode() in data for data in files_below(stack.store).values())


def test_a_passphrase_in_the_environment_protects_the_state(machine, stack):
    stack.seed(state_bytes(), TFKEEP_PASSPHRASE=PASSPHRASE)
    assert stack.export(TFKEEP_PASSPHRASE=PASSPHRASE) == state_bytes()
    stack.refuses("plan", saying=["it is wrong"], TFKEEP_PASSPHRASE="another")
    stack.refuses("plan", saying=["TFKEEP_PASSPHRASE"])
    assert not machine.key_file.exists()


def test_a_passphrase_is_asked_for_on_the_terminal_and_not_shown(stack):
    first = stack.start("apply", "-auto-approve", terminal=True, TFKEEP_KEYS="passphrase")
    for prompt in ("New passphrase", "The same again"):
        first.expect(prompt)
        first.type(PASSPHRASE + "\n")
    assert first.finish() == 0

    second = stack.start("output", terminal=True)
    second.expect("Passphrase for app")
    second.type(PASSPHRASE + "\n")
    assert second.finish() == 0
    assert "first-value" in second.output
    assert PASSPHRASE not in first.output + second.output


def test_a_mistyped_new_passphrase_creates_nothing(stack):
    job = stack.start("init", terminal=True, TFKEEP_KEYS="passphrase")
    for prompt, typed in (("New passphrase", "one\n"), ("The same again", "another\n")):
        job.expect(prompt)
        job.type(typed)
    assert job.finish() == 1
    assert "differ" in job.output
    assert not (stack / BACKEND_FILE).exists()


def test_ctrl_c_at_the_prompt_ends_the_command(stack):
    job = stack.start("init", terminal=True, TFKEEP_KEYS="passphrase")
    job.expect("New passphrase")
    job.type("half a passph\x03")
    assert job.finish() == 1
    assert "cancelled" in job.output
    assert not (stack / BACKEND_FILE).exists()


def test_provisioners_do_not_inherit_our_keys(machine):
    stack = machine.stack(
        main="""
        resource "terraform_data" "thing" {
          provisioner "local-exec" { command = "env > seen" }
        }"""
    )
    stack.apply(TFKEEP_AGE_KEY=machine.new_age_key("key")[0].read_text(), TFKEEP_PASSPHRASE=PASSPHRASE)
    seen = (stack / "seen").read_text()
    assert "HOME=" in seen
    assert "AGE-SECRET-KEY" not in seen
    assert PASSPHRASE not in seen


@pytest.mark.parametrize(
    ("unset", "named"), [("TFKEEP_STORE", "no store is configured"), ("TFKEEP_AGE_KEY_FILE", "no key is configured")]
)
def test_ci_gets_no_default(machine, stack, shared_store, unset, named):
    stack.refuses("init", saying=[named], CI="true", **{unset: None})
    assert not (stack / BACKEND_FILE).exists()
    assert not machine.key_file.exists()
    stack.run("init", CI="true")


def test_a_missing_key_stops_the_run_and_is_not_replaced(machine, stack):
    stack.seed(state_bytes())
    machine.key_file.unlink()
    for command in ("init", "plan"):
        stack.refuses(command, saying=["no key opens", str(machine.key_file), "TFKEEP_AGE_KEY_FILE"])
    assert not machine.key_file.exists()
    assert stack.run("view").json()["serial"] == 1


def test_a_key_file_is_read_as_editors_save_it_or_its_fault_is_named(machine, stack):
    file, _ = machine.new_age_key("Schlüssel (copy 2).TXT")
    machine.env["TFKEEP_AGE_KEY_FILE"] = str(file)
    stack.seed(state_bytes())
    clean = file.read_text()
    for text in ("\ufeff" + clean.replace("\n", "\r\n"), clean.strip(), clean.replace("\n", "  \n \n")):
        file.write_text(text)
        assert stack.export() == state_bytes()
    for data, cause in ((b"", "no age identity"), (clean.encode("utf-16"), "UTF-8")):
        file.write_bytes(data)
        stack.refuses("export", saying=[str(file), cause])
