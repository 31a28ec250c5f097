"""modules/state-store: the inputs that it refuses, what it creates, and tfkeep at work under its policies."""

import json
import re
import socket
import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness.backend import state_bytes
from harness.iam_account import Account, take_bucket_policies
from harness.iam_calls import call_in, key_call
from harness.iam_recorder import Recorder
from harness.machine import APPLY, SIMPLE, Machine, Stack
from harness.mock_aws import REGION, mock_aws_for
from harness.modules import copy_modules, outputs_of, refusal_of


@pytest.mark.parametrize(
    ("variable", "value", "saying"),
    [
        ("name", "with.dot", "The name takes"),
        ("name", "x" * 64, "The name takes"),
        ("prefix", "", "The prefix takes"),
        ("prefix", "a/", "The prefix takes"),
        ("prefix", "a/../b", "The prefix takes"),
        ("prefix", "a*", "The prefix takes"),
        ("age_recipients", ["passphrase"], "is a public key"),
        ("limited_policies", {"a b": ["app"]}, "A label takes"),
        ("limited_policies", {"ci": []}, "at least one state"),
        ("limited_policies", {"ci": ["*"]}, "is printable"),
        ("limited_policies", {"ci": ["envs/*/app"]}, "is printable"),
        ("limited_policies", {"ci": ["app?"]}, "is printable"),
        ("limited_policies", {"ci": ["${aws:username}"]}, "is printable"),
        ("old_object_days", 35, "above 35"),
        ("old_object_days", 40.5, "above 35"),
    ],
)
def test_a_bad_input_is_refused(machine, variable, value, saying):
    assert saying in refusal_of(machine, "state-store", {"name": "states", variable: value})


BUCKET = "team-states"
STATE = ".envs/café app+1"  # Takes every rule of the encoding.
LIMITED = {
    "exact": [STATE],
    "workspaces": [STATE, f"{STATE}@*"],
    "family": [".envs/*"],
    "other": [".envs/café", "prod/*"],
    "read-only": ["a label that the read-only policy's name must not clash with"],
}
SERVER_STORES = ("served", "backup", "restored", "moved")
applying = pytest.mark.xdist_group("state_store")


@dataclass
class Applied:
    """`outputs` are by store. There is a role for each limited policy, and `all`, `reader` and `server`."""

    stack: Stack
    outputs: dict
    bucket_policies: dict
    aws: Recorder
    offline_key: Path

    def variables(self, role):
        return {"AWS_ENDPOINT_URL": self.aws.url, "AWS_REGION": REGION} | self.aws.account.credentials(role)

    def project(self, machine, role, name, folder="app", main=SIMPLE):
        """A folder for the state `name` in the team's store, on a machine that has `role`."""
        machine.env |= self.variables(role)
        stack = machine.stack(folder, main)
        stack.write("tfkeep.toml", f'name = "{name}"\n{self.outputs["team"]["tfkeep_toml"]}')
        return stack


@pytest.fixture(scope="module")
def applied(tmp_path_factory, cli_config):
    machine = Machine(tmp_path_factory.mktemp("state-store"), cli_config, "tofu")
    offline_key, recipient = machine.new_age_key("offline.txt")
    modules = {name: {"name": name} for name in SERVER_STORES}
    modules["team"] = {"name": BUCKET, "prefix": "org/tf", "age_recipients": [recipient], "limited_policies": LIMITED}
    with mock_aws_for(machine) as address:
        configuration = {
            # A bucket's tags are read from ACCOUNT.HOST, which does not resolve without the proxy.
            "provider": {"aws": {"s3_use_path_style": True, "http_proxy": address, "max_retries": 5}},
            "module": {name: {"source": "./modules/state-store", **inputs} for name, inputs in modules.items()},
            "output": {name: {"value": f"${{module.{name}}}"} for name in modules},
        }
        stack = machine.stack("store", main=None)
        stack.write("main.tf.json", json.dumps(configuration))
        copy_modules(stack)
        stack.bare("init")
        stack.bare(*APPLY, "-parallelism=30")
        outputs = outputs_of(stack)

        policies = take_bucket_policies(Account(address).client("s3"))
        account = Account(address, policies)
        account.new_role("all", outputs["team"]["policy_arn"])
        account.new_role("reader", outputs["team"]["read_only_policy_arn"])
        whole = [outputs[name]["policy_arn"] for name in SERVER_STORES]
        account.new_role("server", *whole, outputs["backup"]["backup_policy_arn"])
        for label, arn in outputs["team"]["limited_policy_arns"].items():
            account.new_role(label, arn)
        with Recorder(account) as aws:
            yield Applied(stack, outputs, policies, aws, offline_key)


def check_bucket(s3, arn, policy):
    bucket = {"Bucket": BUCKET}
    assert s3.get_bucket_versioning(**bucket)["Status"] == "Enabled"
    [rule] = s3.get_bucket_lifecycle_configuration(**bucket)["Rules"]
    assert rule["Status"] == "Enabled"
    assert rule["NoncurrentVersionExpiration"] == {"NoncurrentDays": 45}
    assert rule["Expiration"] == {"ExpiredObjectDeleteMarker": True}
    assert rule["AbortIncompleteMultipartUpload"] == {"DaysAfterInitiation": 7}
    assert list(s3.get_public_access_block(**bucket)["PublicAccessBlockConfiguration"].values()) == [True] * 4
    ownership = s3.get_bucket_ownership_controls(**bucket)["OwnershipControls"]
    assert ownership["Rules"] == [{"ObjectOwnership": "BucketOwnerEnforced"}]
    [encryption] = s3.get_bucket_encryption(**bucket)["ServerSideEncryptionConfiguration"]["Rules"]
    assert encryption["ApplyServerSideEncryptionByDefault"]["SSEAlgorithm"] == "AES256"
    [tls] = policy["Statement"]
    assert (tls["Effect"], tls["Principal"], tls["Action"]) == ("Deny", "*", "s3:*")
    assert set(tls["Resource"]) == {arn, f"{arn}/*"}
    assert tls["Condition"] == {"Bool": {"aws:SecureTransport": "false"}}


def check_table(dynamodb):
    table = dynamodb.describe_table(TableName=BUCKET)["Table"]
    assert {key["AttributeName"]: key["KeyType"] for key in table["KeySchema"]} == {"pk": "HASH", "sk": "RANGE"}
    assert [key["AttributeType"] for key in table["AttributeDefinitions"]] == ["S", "S"]
    assert table["BillingModeSummary"]["BillingMode"] == "PAY_PER_REQUEST"
    assert table["DeletionProtectionEnabled"]
    backups = dynamodb.describe_continuous_backups(TableName=BUCKET)["ContinuousBackupsDescription"]
    assert backups["PointInTimeRecoveryDescription"]["PointInTimeRecoveryStatus"] == "ENABLED"


def check_key(kms, arn):
    assert kms.describe_key(KeyId=f"alias/{BUCKET}")["KeyMetadata"]["Arn"] == arn
    assert kms.get_key_rotation_status(KeyId=arn)["KeyRotationEnabled"]
    statements = json.loads(kms.get_key_policy(KeyId=arn, PolicyName="default")["Policy"])["Statement"]
    assert {(each["Effect"], each["Principal"]["AWS"], each["Action"]) for each in statements} == {
        ("Allow", f"arn:aws:iam::{arn.split(':')[4]}:root", "kms:*"),
        ("Deny", "*", "kms:ScheduleKeyDeletion"),
    }


@applying
def test_it_creates_a_guarded_bucket_table_and_key(applied):
    outputs, client = applied.outputs["team"], applied.aws.account.client
    assert tomllib.loads(outputs["tfkeep_toml"]) == {"store": outputs["store"], "keys": outputs["keys"]}
    check_bucket(client("s3"), outputs["bucket_arn"], applied.bucket_policies[BUCKET])
    check_table(client("dynamodb"))
    check_key(client("kms"), outputs["key_arn"])

    refusal = applied.stack.bare("plan", "-destroy", "-refresh=false", "-no-color", "-target=module.team", code=1).err
    for kind in ("aws_s3_bucket", "aws_dynamodb_table", "aws_kms_key"):
        assert re.search(rf"module\.team\.{kind}\.this\s+has\s+(lifecycle\.)?prevent_destroy", refusal)


def work_on(app):
    """The wrapper's commands for one state."""
    app.apply()
    app.run("plan", "-out=saved", TF_VAR_value="second-value")
    app.run("apply", "saved")
    app.run("rollback", "1")
    for command in ("history", "view", "diff 1 2", "secrets", "locks", "keys list", "keys sync", "keys rotate"):
        app.run(*command.split())
    app.run("prune", "--keep", "1", "--orphans")
    app.run("doctor")
    assert app.state()["outputs"]["value"]["value"] == "first-value"


def work_in_a_workspace(app):
    app.run("workspace", "new", "blue")
    app.apply()
    app.run("workspace", "select", "default")
    assert "blue" in app.run("workspace", "list").out
    app.run("keys", "rotate")
    app.run("doctor")
    app.run("workspace", "delete", "-force", "blue")


@applying
def test_a_limited_policy_allows_the_work_on_its_states_and_no_other(applied, machine):
    aws = applied.aws
    app = applied.project(machine, "exact", STATE)
    work_on(app)
    with aws.refusing() as refused:
        assert app.run("workspace", "new", "blue", code=None).code != 0
    assert refused
    aws.calls["exact"] -= refused

    machine.env |= applied.variables("workspaces")
    work_in_a_workspace(app)
    aws.assert_all_allowed()

    calls = aws.calls["exact"] | aws.calls["workspaces"]
    its_own = {call for call in calls if re.search(r"/tf/(states|versions)/|^kms:", str(call))}
    its_own = {call for call in its_own if call.action != "s3:ListBucket"}
    assert {call.action.partition(":")[0] for call in its_own} == {"s3", "dynamodb", "kms"}
    for role, expected in {"all": set(), "family": set(), "other": its_own}.items():
        assert {call for call in calls if aws.account.refusal(role, call)} == expected
    assert aws.unused_by("exact", "workspaces") == set()

    # Nothing but the wrap depends on the KMS key, so the offline key opens the state with KMS out of reach.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        machine.env["AWS_ENDPOINT_URL_KMS"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        app.refuses("export", saying=["awskms://"])
        assert app.resources(TFKEEP_AGE_KEY_FILE=applied.offline_key) == {"thing"}


def check_maintenance(applied, machine):
    """A state moves in, the whole store is looked after, and a state leaves."""
    app = machine.stack("arriving")
    app.seed(state_bytes(1), state_bytes(2))
    applied.project(machine, "all", "arriving", "arriving")
    app.run("migrate", "--from", "default")
    app.run("keys", "rotate")
    _, other = machine.new_age_key("other.txt")
    for change in ("add", "remove", "add"):
        app.run("keys", change, other, "--all")
    app.run("keys", "rotate", "--all")
    app.run("prune", "--keep", "1")
    app.run("doctor", "--all")
    app.run("eject")
    assert json.loads((app / "terraform.tfstate").read_text())["serial"] == 2


def check_server(applied, new_server, new_team):
    """It runs an apply on an agent, and is backed up, restored, rid of a key and moved."""
    stores = {name: applied.outputs[name]["store"] for name in SERVER_STORES}
    env = applied.variables("server") | {"TFKEEP_KEYS": ",".join(applied.outputs["served"]["keys"])}
    server = new_server(**env, TFKEEP_STORE=stores["served"])
    team = new_team(server)
    team.agent()
    assert team.wait(team.submit(SIMPLE, auto_apply=True)) == "applied"
    state = server.read(team.name)
    server.call("DELETE", f"/api/v2/workspaces/{server.create_workspace('short-lived')}")
    team.end()

    shell, restored = server.shell, {"TFKEEP_STORE": stores["restored"]}
    place = (stores["backup"], "--data", server.data)
    shell.run("server", "backup", *place)
    server.write("later", state_bytes())
    server.stop()
    shell.run("server", "restore", *place, **restored)
    shell.run("server", "backup", *place)
    _, other = server.machine.new_age_key("other.txt")
    for change in ("add", "remove"):
        shell.run("keys", change, other, "--all", **restored)
    shell.run("server", "backup", *place, **restored)  # Takes "later" out of the backup again.
    shell.run("doctor", "--all", **restored)
    shell.run("migrate", "--to", stores["moved"], **restored)
    server.machine.env["TFKEEP_STORE"] = stores["moved"]
    assert server.start().read(team.name) == state
    server.stop()


@applying
def test_the_whole_policy_allows_maintenance_and_a_server(applied, new_machine, new_server, new_team):
    check_maintenance(applied, new_machine())
    check_server(applied, new_server, new_team)
    applied.aws.assert_all_allowed()
    assert applied.aws.unused_by("all", "server") == set()


READER = """
data "terraform_remote_state" "network" {
  backend = "http"
  config  = { username = "outputs/network" }
}
resource "terraform_data" "reader" { input = data.terraform_remote_state.network.outputs.value }
"""


@applying
def test_the_read_only_policy_allows_plans_without_a_lock_and_no_write(applied, machine, new_machine):
    aws = applied.aws
    applied.project(machine, "all", "network", "network").seed(state_bytes(value="from-the-network"))
    written = applied.project(machine, "all", "planned", main=SIMPLE + READER)
    written.apply()
    written.commit()

    app = written.clone(new_machine())
    app.machine.env |= applied.variables("reader") | {"TF_VAR_value": "second-value"}
    app.run("init")
    app.run("plan", "-lock=false", "-detailed-exitcode", "-out=saved", code=2)
    assert "terraform_data.thing" in app.run("review", "saved").out
    assert "terraform_data.thing" in app.run("review", TF_CLI_ARGS_plan="-lock=false").out
    assert app.run("output", "-raw", "value").out == "first-value"
    for command in ("show", "state list", "workspace list", "history", "view", "secrets", "locks", "export"):
        app.run(*command.split())
    aws.assert_all_allowed()
    assert aws.unused_by("reader") == set()

    written.apply(TF_VAR_value="third-value")
    before = written.export()
    for command in ("plan", "apply -auto-approve", "rollback 1", "prune --keep 1", "keys rotate", "workspace new blue"):
        with aws.refusing() as refused:
            assert "AccessDenied" in app.run(*command.split(), code=1).err
        assert refused
    assert (written.export(), written.versions()) == (before, [1, 2])


@applying
def test_no_policy_reaches_further_than_it_says(applied):
    outputs = applied.outputs["team"]

    def record(action, folder):
        partition = ("dynamodb:LeadingKeys", f"{BUCKET}/org/{folder}")
        return call_in(REGION, f"dynamodb:{action}", outputs["table_arn"], partition)

    def blob(action, key):
        return call_in(REGION, f"s3:{action}", f"{outputs['bucket_arn']}/org/{key}")

    def key(action, state):
        return key_call(REGION, action, outputs["key_arn"], {"tfkeep:state": state})

    allowed_to = {
        record("PutItem", "tf/heads/"): {"all", "family"},
        record("DeleteItem", "tf/heads/"): set(),
        record("PutItem", "tf/removed-keys/"): {"all"},
        record("GetItem", "tf/server/tokens/"): {"all"},
        record("GetItem", "tf/backup/"): set(),
        record("GetItem", "elsewhere/heads/"): set(),
        blob("GetObject", "tf/states/prod/view.json"): {"all", "reader"},
        blob("DeleteObject", "tf/states/prod/view.json"): {"all"},
        blob("DeleteObjectVersion", "tf/states/prod/view.json"): set(),
        blob("GetObject", "tf/artifacts/folder/plan"): {"all"},
        blob("GetObject", "tf/backup/staged/value"): set(),
        blob("GetObject", "elsewhere"): set(),
        key("Decrypt", "prod"): {"all", "reader"},
        key("Encrypt", "prod"): {"all"},
        key("Decrypt", "tfkeep-server"): {"all"},
        key_call(REGION, "Decrypt", outputs["key_arn"], {}): set(),
    }
    refusal = applied.aws.account.refusal
    found = {call: {role for role in ("all", "family", "reader") if not refusal(role, call)} for call in allowed_to}
    assert found == allowed_to
