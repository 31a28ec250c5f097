"""Keys that KMS and Vault hold."""

import base64
import json
import re
from compression import zstd
from pathlib import Path

import pytest
from harness.backend import state_bytes
from harness.certificates import Authority
from harness.gate import apply_to_gate, open_gate
from harness.key_services import kms_actions, running_vault
from harness.keyrings import key_statuses, stored_head
from harness.machine import APPLY, BACKEND_FILE
from harness.proxy import Proxy, Reply

pytestmark = pytest.mark.xdist_group("key_services")

STATE = state_bytes(value="kept")


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    with running_vault(tmp_path_factory.mktemp("vault")) as vault:
        yield vault


@pytest.fixture
def kms_proxy(machine, aws):
    with Proxy(aws.url) as proxy:
        machine.env |= aws.env | {"AWS_ENDPOINT_URL": proxy.url}
        yield proxy


@pytest.fixture
def vault_proxy(machine, vault):
    with Proxy(vault.url) as proxy:
        machine.env |= vault.env | {"VAULT_ADDR": proxy.url}
        yield proxy


def round_trip(stack, key, **env):
    stack.seed(STATE, TFKEEP_KEYS=key, **env)
    assert stack.export(**env) == STATE


def assert_conforms(stack, key):
    stack.call("unit_tests", "--gtest_filter=KeyContract*", "--gtest_output=json:report.json", TFKEEP_TEST_KEY=key)
    (suite,) = json.loads((stack / "report.json").read_text())["testsuites"]
    assert len(suite["testsuite"]) >= 3
    assert {(test["name"].rpartition("/")[2], test["result"]) for test in suite["testsuite"]} == {
        ("configured", "COMPLETED")
    }


def test_kms_keeps_the_key_contract(stack, aws, kms_proxy):
    assert_conforms(stack, aws.new_key()["alias"])
    assert set(kms_actions(kms_proxy.requests)) == {"Encrypt", "Decrypt"}


def test_a_derived_vault_key_keeps_the_key_contract(stack, vault, vault_proxy):
    assert_conforms(stack, vault.new_key())
    assert {request.path.split("/")[3] for request in vault_proxy.requests} == {"encrypt", "decrypt"}


@pytest.mark.parametrize("spelling", ["alias", "id", "arn"])
def test_a_kms_key_is_named_in_any_way_and_told_the_states_name(machine, stack, aws, kms_proxy, spelling):
    key = aws.new_key()[spelling]
    round_trip(stack, key, TFKEEP_NAME="envs/prod")
    bodies = [json.loads(request.body) for request in kms_proxy.requests]
    assert bodies[0]["KeyId"] == key.removeprefix("awskms://")
    assert [body["EncryptionContext"] for body in bodies] == [{"tfkeep:state": "envs/prod"}] * len(bodies)
    assert not machine.key_file.exists()


@pytest.mark.parametrize(("spelling", "option"), [("arn", ""), ("alias", "?region=eu-west-1")])
def test_a_kms_keys_own_region_wins(stack, aws, kms_proxy, spelling, option):
    round_trip(stack, aws.new_key("eu-west-1")[spelling] + option)
    assert {request.headers["authorization"].split("/")[2] for request in kms_proxy.requests} == {"eu-west-1"}


def test_a_kms_key_that_does_not_exist_creates_nothing(stack, kms_proxy):
    stack.refuses("init", saying=["awskms://alias/absent", "NotFound"], TFKEEP_KEYS="awskms://alias/absent")
    assert not (stack / BACKEND_FILE).exists()


def test_a_throttled_kms_call_is_tried_again(stack, aws, kms_proxy):
    refusals = [Reply(400, b'{"__type": "ThrottlingException"}')] * 2
    kms_proxy.hook = lambda request: refusals.pop() if refusals else request.forward()
    round_trip(stack, aws.new_key()["alias"])
    assert kms_actions(kms_proxy.requests)[:4] == ["Encrypt"] * 3 + ["Decrypt"]


def test_a_kms_key_under_another_profile_is_the_same_key(machine, stack, aws, kms_proxy):
    key = aws.new_key()["alias"]
    (machine.home / ".aws").mkdir()
    (machine.home / ".aws/credentials").write_text("[ops]\naws_access_key_id = a\naws_secret_access_key = b\n")
    stack.seed(STATE, TFKEEP_KEYS=f"{key}?profile=ops")
    stack.run("keys", "sync", TFKEEP_KEYS=key)
    assert key_statuses(stack) == {key: ("active", False)}


@pytest.mark.quick
def test_the_state_is_saved_when_kms_stops_in_mid_apply(machine, stack, aws):
    machine.env |= aws.env | {"TFKEEP_KEYS": aws.new_key()["alias"]}
    stack.run("init")
    with Proxy(aws.url) as proxy:
        job = apply_to_gate(stack, AWS_ENDPOINT_URL=proxy.url)
        proxy.hook = lambda _: None  # For a connection that is still open.
    open_gate(stack)
    assert job.finish() == 0, job.output
    assert kms_actions(proxy.requests) == ["Decrypt"]
    assert stack.resources() == {"before", "gate", "after"}
    assert stack.locks() == []


def kms_calls(proxy, stack, *arguments, **env):
    """The state that each call was about."""
    proxy.requests.clear()
    stack.run(*arguments, **env)
    assert set(kms_actions(proxy.requests)) <= {"Decrypt"}
    return sorted(json.loads(request.body)["EncryptionContext"]["tfkeep:state"] for request in proxy.requests)


def test_an_engine_command_makes_one_kms_call(engine, machine, stack, aws, kms_proxy):
    stack.run("init", TFKEEP_KEYS=aws.new_key()["alias"])
    assert kms_calls(kms_proxy, stack, *APPLY) == ["app"]
    assert kms_calls(kms_proxy, stack, "plan", "-out=saved", TF_VAR_value="second") == ["app"]
    assert kms_calls(kms_proxy, stack, "apply", "saved") == ["app"]
    assert stack.state()["outputs"]["value"]["value"] == "second"


def test_reading_another_stack_twice_makes_one_kms_call_for_each_state(machine, aws, kms_proxy, tmp_path):
    machine.env |= {"TFKEEP_KEYS": aws.new_key()["alias"], "TFKEEP_STORE": f"file://{tmp_path}/store"}
    machine.stack("other").seed(STATE)
    main = "".join(
        f"""
        data "terraform_remote_state" "{label}" {{
          backend = "http"
          config  = {{ username = "outputs/{reference}" }}
        }}
        output "{label}" {{ value = data.terraform_remote_state.{label}.outputs.value }}"""
        for label, reference in (("by_folder", "../other"), ("by_name", "other"))
    )
    reader = machine.stack("reader", main=main)
    reader.run("init")
    assert kms_calls(kms_proxy, reader, *APPLY) == ["other", "reader"]
    assert [output["value"] for output in reader.state()["outputs"].values()] == ["kept", "kept"]


def test_a_key_that_refused_is_not_asked_again_once_another_has_opened(machine, stack, aws, vault, kms_proxy):
    machine.env |= vault.env | {"TFKEEP_KEYS": f"{aws.new_key()['alias']},{vault.new_key()}"}
    machine.stack("other").seed(STATE)
    stack.seed(STATE)
    kms_proxy.hook = lambda _: Reply(400, b'{"__type": "AccessDeniedException"}')
    kms_proxy.requests.clear()
    with stack.backend() as backend:
        for reference in ("../other", "../other/", "../app/../other"):
            assert backend.request("GET", user=f"outputs/{reference}")[0] == 200
    assert kms_actions(kms_proxy.requests) == ["Decrypt"] * 2


@pytest.mark.parametrize("derived", [True, False], ids=["derived", "ordinary"])
def test_a_vault_token_needs_only_encrypt_and_decrypt(stack, vault, vault_proxy, derived):
    key = vault.new_key(derived)
    round_trip(stack, key, VAULT_TOKEN=vault.new_token(vault.new_policy(key)))
    stranger = vault.new_token("default")
    assert stranger not in stack.refuses("export", saying=["permission denied"], VAULT_TOKEN=stranger).err


def redirecting_to(address):
    return lambda request: Reply(307, headers={"location": address + request.path})


def test_a_standby_is_followed_to_the_active_vault(stack, vault, vault_proxy):
    vault_proxy.hook = redirecting_to(vault.url)
    round_trip(stack, vault.new_key())
    stack.refuses("export", saying=["VAULT_DISABLE_REDIRECTS"], VAULT_DISABLE_REDIRECTS="true")


def test_a_redirect_never_takes_the_token_out_of_tls(stack, vault, vault_proxy):
    key = vault.new_key()
    stack.seed(STATE, TFKEEP_KEYS=key)
    vault_proxy.requests.clear()
    authority = Authority(stack.machine.root / "tls")
    with Proxy("", redirecting_to(vault_proxy.url), tls=authority.issue("standby")) as standby:
        stack.refuses("export", saying=["without TLS"], VAULT_ADDR=standby.url, VAULT_CACERT=authority.file)
        assert standby.requests
    assert vault_proxy.requests == []


def test_a_closed_home_folder_hides_nothing_that_was_named_outright(machine, stack, aws, vault, team_key):
    """systemd's ProtectHome closes $HOME. A loop of links does that to root too."""
    machine.env |= aws.env | vault.env
    closed = machine.root / "closed"
    closed.symlink_to(closed)
    home = {"HOME": closed / "me", "XDG_CONFIG_HOME": None, "TF_CLI_CONFIG_FILE": None}
    recipient = stack.call("age-keygen", "-y", team_key["TFKEEP_AGE_KEY_FILE"]).out.strip()
    for number, key in enumerate((recipient, aws.new_key()["alias"], vault.new_key())):
        other = machine.stack(f"app-{number}")
        other.seed(STATE, TFKEEP_KEYS=key)
        assert other.export(**home) == STATE
    other.run("init", **home)
    other.run("workspace", "new", "dev", **home)
    other.run("plan", **home)


def test_a_vault_mount_may_have_a_path(stack, vault, vault_proxy):
    vault.call("POST", "sys/mounts/team/transit", type="transit")
    round_trip(stack, vault.new_key(mount="team/transit"))


@pytest.mark.parametrize("saved", ["{}\n", "\ufeff{} \r\n"], ids=["plain", "windows"])
def test_the_token_file_serves_unless_the_variable_is_set(machine, stack, vault, vault_proxy, saved):
    (machine.home / ".vault-token").write_text(saved.format(vault.ROOT))
    round_trip(stack, vault.new_key(), VAULT_TOKEN=None)
    stack.refuses("export", saying=["403"], VAULT_TOKEN="revoked")


@pytest.mark.parametrize("mount", [None, "runners"])
def test_approle_logs_in_once_for_a_command(stack, vault, vault_proxy, mount):
    key = vault.new_key()
    login = vault.new_approle(vault.new_policy(key), mount or "approle")
    round_trip(stack, key, VAULT_APPROLE_MOUNT=mount, **login)
    assert [request.path for request in vault_proxy.requests].count(f"/v1/auth/{mount or 'approle'}/login") == 2


def test_approle_logs_in_again_when_its_token_is_spent(stack, vault, vault_proxy):
    key = vault.new_key()
    round_trip(stack, key, **vault.new_approle(vault.new_policy(key), token_num_uses=1))


def test_a_refused_approle_does_not_fall_back_on_the_token_file(machine, stack, vault, vault_proxy):
    key = vault.new_key()
    stack.seed(STATE, TFKEEP_KEYS=key)
    (machine.home / ".vault-token").write_text(vault.ROOT)
    login = vault.new_approle(vault.new_policy(key)) | {"VAULT_SECRET_ID": "mistyped-secret-id"}
    assert "mistyped-secret-id" not in stack.refuses("export", saying=["auth/approle/login"], **login).err


def test_the_namespace_goes_with_every_request(stack, vault, vault_proxy):
    seen = set()

    def take_namespace(request):
        seen.add((request.headers.pop("x-vault-namespace", None), request.path.split("/")[3]))
        return request.forward()

    vault_proxy.hook = take_namespace
    key = vault.new_key()
    round_trip(stack, key, VAULT_NAMESPACE="org/team", **vault.new_approle(vault.new_policy(key)))
    assert seen == {("org/team", step) for step in ("approle", "encrypt", "decrypt")}


def test_no_state_is_created_under_a_key_that_only_encrypts(stack, vault, vault_proxy):
    key = vault.new_key()
    token = vault.new_token(vault.new_policy(key, ["encrypt"]))
    stack.refuses("init", saying=["locked out"], TFKEEP_KEYS=key, VAULT_TOKEN=token)
    assert not (stack / BACKEND_FILE).exists()


def test_sync_moves_a_wrap_to_the_vault_keys_latest_version(stack, vault, vault_proxy):
    key = vault.new_key()
    stack.seed(STATE, TFKEEP_KEYS=key)
    path = f"transit/keys/{key.rpartition('/')[2]}"
    vault.call("POST", f"{path}/rotate")
    stack.run("keys", "sync", TFKEEP_KEYS=key)
    vault.call("POST", f"{path}/config", min_decryption_version=2)
    assert stack.export() == STATE


def test_any_one_key_of_a_mix_opens_the_state(machine, stack, aws, vault):
    identity, recipient = machine.new_age_key("offline")
    machine.env["AWS_ENDPOINT_URL"] = aws.url
    ways = [aws.env, vault.env, {"TFKEEP_AGE_KEY_FILE": identity}, {"TFKEEP_PASSPHRASE": "a throw-away passphrase"}]
    keys = [aws.new_key()["arn"], vault.new_key(), recipient, "passphrase"]
    stack.write("tfkeep.toml", f"keys = {json.dumps(keys)}\n")
    stack.seed(STATE, **{name: value for way in ways for name, value in way.items()})
    for way in ways:
        assert stack.export(**way) == STATE
    stack.refuses("export", saying=["no key opens", *keys[:2], "age: ", "passphrase: "])


def test_the_documented_commands_open_a_wrap_without_tfkeep(machine, stack, aws, vault):
    machine.env |= aws.env | vault.env
    vault.call("POST", "transit/keys/tfkeep", derived=True)
    stack.seed(STATE, TFKEEP_KEYS=f"{aws.new_key()['alias']},hashivault://transit/tfkeep")
    page = (Path(__file__).parents[2] / "docs/reference/keys.md").read_text()
    common, _, with_vault = re.split("# AWS KMS|# Vault", re.search(r"```sh\n(wrap\(\).*?)```", page, re.DOTALL)[1])

    def shell(script):
        return stack.call("bash", "-c", common + script, head=json.dumps(stored_head(stack.store)), STATE="app").stdout

    blob = base64.b64encode(shell("wrap awskms")).decode()
    from_kms = aws.kms("Decrypt", CiphertextBlob=blob, EncryptionContext={"tfkeep:state": "app"})["Plaintext"]
    identity = shell(with_vault + 'printf %s "$identity"')
    assert identity == base64.b64decode(from_kms)
    (body,) = stack.store.glob("states/app/*.age")
    assert zstd.decompress(stack.call("age", "-d", "-i", "-", body, stdin=identity).stdout) == STATE
