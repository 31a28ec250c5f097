"""Stacks full of known secrets: none may be found in anything that tfkeep writes."""

import base64
import gzip
import hashlib
import io
import json
import shutil
import zipfile
from compression import zstd
from pathlib import Path
from secrets import token_hex

import pytest
from harness.scanner import found_in, leaks

# What providers generate, by resource type or address.
GENERATED = {
    "random_password": ["result", "bcrypt_hash"],
    "random_string": ["result"],
    "random_id.key": ["hex", "b64_url", "dec"],
    "random_bytes": ["base64", "hex"],
    "tls_private_key": ["private_key_pem", "private_key_openssh"],
    "aws_iam_access_key": ["secret", "ses_smtp_password_v4"],
    "aws_iam_user_login_profile": ["password"],
}


def secrets_of(variables, state):
    secrets = {f"var.{group}.{name}": text for group, texts in variables.items() for name, text in texts.items()}
    for resource in state["resources"]:
        address = f"{resource['type']}.{resource['name']}"
        for number, instance in enumerate(resource["instances"]):
            for attribute in GENERATED.get(resource["type"], GENERATED.get(address, [])):
                secrets[f"{address}[{number}].{attribute}"] = instance["attributes"][attribute]
    return secrets


def apply_and_scan(stack, variables, users_files, never_stored=()):
    """Checks `outline`, and gives the names of the secrets that `redacted` shows."""
    stack.machine.env |= {f"TF_VAR_{group}": json.dumps(texts) for group, texts in variables.items()}
    said = stack.run("plan", "-out=first.plan").err + stack.run("apply", "first.plan").err
    said += stack.run("plan", "-refresh=false", "-out=second.plan").err
    secrets = secrets_of(variables, stack.state())

    # The control: the same state and plan, unsealed by hand, give every secret away.
    assert found_in(zstd.compress(stack.export()), secrets) == secrets.keys() - set(never_stored)
    unsealed = stack.machine.root / "unsealed.plan"
    stack.run("exec", "--", stack.machine.engine, "plan", "-refresh=false", f"-out={unsealed}")
    assert found_in(unsealed.read_bytes(), secrets) >= secrets.keys() - set(never_stored)

    ours = [stack.machine.home, stack / ".terraform/terraform.tfstate"]
    ours += [file for file in stack.path.iterdir() if file.is_file() and file.name not in users_files]
    assert leaks(ours, secrets) == {}
    assert found_in(said.encode(), secrets) == set()

    stack.run("view", "--set", "redacted")
    shown = set().union(*leaks(ours, secrets).values())
    assert found_in(stack.run("secrets").stdout, secrets) <= shown
    return shown


@pytest.mark.quick
def test_no_secret_of_a_small_stack_is_in_any_file_of_ours(engine, stack):
    shutil.copy(Path(__file__).parents[1] / "fixtures/canary/main.tf", stack.path)
    variables = {
        "marked": {name: token_hex(10) for name in ("copied", "encoded", "packed", "key", "hashed")},
        "unmarked": {name: token_hex(10) for name in ("in_json", "in_script")},
    }
    assert apply_and_scan(stack, variables, {"written.txt"}) == set()
    assert "nothing to hide" in stack.run("view").out


def test_no_secret_of_the_aws_stack_is_in_any_file_of_ours(engine, corpus, stack, moto):
    stack.write("main.tf", (corpus / "canary/main.tf").read_text())
    # The provider now and then fails to read one of moto's replies, and the sample allows it a single attempt.
    stack.write("retries_override.tf", 'provider "aws" { max_retries = 5 }\n')
    variables = json.loads((corpus / "canary/canary.tfvars.json").read_text())
    shown = apply_and_scan(stack, variables, {"f.txt", "sf.txt"}, never_stored=["var.s.writeonly", "var.s.check"])
    assert shown <= {"var.s.foreach"}  # nonsensitive() strips its label, and no labelled copy is stored.


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("member", data * 3)
    return buffer.getvalue()


DISGUISES = {
    "escaped": lambda data: json.dumps(data.decode()).replace("<", "\\u003c").encode(),
    "escaped-twice": lambda data: json.dumps(json.dumps(data.decode())).encode(),
    "base64": lambda data: b"prefix" + base64.b64encode(b"x" + data),
    "base64-gzip": lambda data: base64.b64encode(gzip.compress(data * 3)),
    "zstd": lambda data: b"header" + zstd.compress(base64.b64encode(data * 9)),
    "zip": zipped,
    "sha1": lambda data: hashlib.sha1(data).hexdigest().encode(),
    "base64-sha256": lambda data: base64.b64encode(hashlib.sha256(data).digest()),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_the_scanner_sees_through(disguise):
    secrets = {"present": 'the <"canary" 5d1e', "absent": "another canary"}
    assert found_in(DISGUISES[disguise](secrets["present"].encode()), secrets) == {"present"}
