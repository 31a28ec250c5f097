"""modules/state-store: the inputs that it refuses, and what it creates."""

import json
import re
import socket
import tomllib
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

import pytest
from botocore.handlers import json_decode_policies
from harness.machine import APPLY
from harness.modules import RecordingAws, body_of, copy_modules, outputs_of, refusal_of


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
STATE_STORE = """
provider "aws" {
  s3_use_path_style = true
  http_proxy        = "%(moto)s" # The bucket's tags are read from ACCOUNT.HOST, which does not resolve.
  max_retries       = 5
}
module "this" {
  source           = "./modules/state-store"
  name             = "%(bucket)s"
  prefix           = "org/tf"
  age_recipients   = ["%(recipient)s"]
  limited_policies = { exact = ["%(state)s"], family = [".envs/*"], other = [".envs/café", "prod/*"] }
}
output "all" { value = module.this }
"""


def check_bucket(s3, arn):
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
    [tls] = json.loads(s3.get_bucket_policy(**bucket)["Policy"])["Statement"]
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


def statements_of(iam, arn):
    # AWS percent-encodes a document and moto does not, so boto3's decoding would undo the names' own encoding.
    iam.meta.events.unregister("after-call.iam", json_decode_policies)
    version = iam.get_policy(PolicyArn=arn)["Policy"]["DefaultVersionId"]
    document = iam.get_policy_version(PolicyArn=arn, VersionId=version)["PolicyVersion"]["Document"]
    return json.loads(document)["Statement"]


def as_iam_sees(request, outputs, object_keys):
    """A request that moto recorded, as its action, its resource and the (key, value) that a condition can test."""
    headers = {name.lower(): value for name, value in request["headers"].items()}
    if "x-amz-target" not in headers:
        path = unquote(urlsplit(request["url"]).path).strip("/")
        if path == BUCKET:
            return "s3:ListBucket", outputs["bucket_arn"], None
        # The recorder decodes a path once too often, so the key is looked up among those that were stored.
        [key] = [key for key in object_keys if f"{BUCKET}/{unquote(key)}" == path]
        return f"s3:{request['method'].title()}Object", f"{outputs['bucket_arn']}/{key}", None
    service, action = headers["x-amz-target"].split(".")
    body = body_of(request)
    if service == "TrentService":
        [(key, value)] = body["EncryptionContext"].items()
        return f"kms:{action}", body.get("KeyId", outputs["key_arn"]), (f"kms:EncryptionContext:{key}", value)
    item = body.get("Key") or body.get("Item")
    [partition] = body["ExpressionAttributeValues"].values() if action == "Query" else [item["pk"]]
    table = f"{outputs['table_arn'].rpartition('/')[0]}/{body['TableName']}"
    return f"dynamodb:{action}", table, ("dynamodb:LeadingKeys", partition["S"])


def allows(statements, action, resource, context):
    """Models the part of IAM that the policies use: Allow statements, with StringLike on one value."""

    def matches(value, patterns):
        return any(fnmatchcase(value, pattern) for pattern in patterns)

    def holds(operator, tests):
        assert operator in ("StringLike", "ForAllValues:StringLike")
        return all(context and context[0] == key and matches(context[1], patterns) for key, patterns in tests.items())

    assert {each["Effect"] for each in statements} == {"Allow"}
    return any(
        matches(action, each["Action"])
        and matches(resource, each["Resource"])
        and all(holds(*condition) for condition in each.get("Condition", {}).items())
        for each in statements
    )


def check_policies(iam, outputs, requests):
    """`requests` are those of tfkeep at work on STATE."""
    arns = outputs["limited_policy_arns"] | {"all": outputs["policy_arn"]}
    policies = {label: statements_of(iam, arn) for label, arn in arns.items()}
    refused = {label: {each for each in requests if not allows(policy, *each)} for label, policy in policies.items()}
    its_own = {each for each in requests if re.search(r"/tf/(states|versions)/|'kms:", str(each))}
    assert {action.split(":")[0] for action, _, _ in its_own} == {"s3", "dynamodb", "kms"}
    assert refused == {"all": set(), "exact": set(), "family": set(), "other": its_own}

    heads = ("dynamodb:LeadingKeys", f"{BUCKET}/org/tf/heads/")
    removed_keys = ("dynamodb:LeadingKeys", f"{BUCKET}/org/tf/removed-keys/")
    for label, policy in policies.items():
        assert allows(policy, "dynamodb:PutItem", outputs["table_arn"], removed_keys) == (label == "all")
        assert {action for each in policy for action in each["Action"]} == {action for action, _, _ in requests}
        assert not allows(policy, "dynamodb:DeleteItem", outputs["table_arn"], heads)
        assert not allows(policy, "s3:GetObject", f"{outputs['bucket_arn']}/elsewhere", None)


def test_it_creates_a_store_that_tfkeep_can_use(request, machine):
    aws = RecordingAws(request, machine)
    offline_key, recipient = machine.new_age_key("offline.txt")
    settings = {"moto": aws.address, "bucket": BUCKET, "state": STATE, "recipient": recipient}
    store = machine.stack("store", STATE_STORE % settings)
    copy_modules(store)
    store.bare("init")
    store.bare(*APPLY)
    outputs = outputs_of(store)["all"]
    assert tomllib.loads(outputs["tfkeep_toml"]) == {"store": outputs["store"], "keys": outputs["keys"]}

    s3, dynamodb, kms, iam = map(aws.client, ("s3", "dynamodb", "kms", "iam"))
    check_bucket(s3, outputs["bucket_arn"])
    check_table(dynamodb)
    check_key(kms, outputs["key_arn"])

    refusal = store.bare("plan", "-destroy", "-refresh=false", "-no-color", code=1).err
    for kind in ("aws_s3_bucket", "aws_dynamodb_table", "aws_kms_key"):
        assert re.search(rf"module\.this\.{kind}\.this\s+has\s+(lifecycle\.)?prevent_destroy", refusal)

    s3.delete_bucket_policy(Bucket=BUCKET)  # It forbids plain HTTP, which is how moto is reached.
    with aws.recording() as recorded:
        app = machine.stack()
        app.write("tfkeep.toml", f'name = "{STATE}"\n{outputs["tfkeep_toml"]}')
        app.apply()
        app.apply(TF_VAR_value="second-value")
        app.assert_no_changes(TF_VAR_value="second-value")
        app.run("prune", "--keep", "1")
        app.run("doctor")
        assert app.state()["outputs"]["value"]["value"] == "second-value"

    object_keys = {version["Key"] for version in s3.list_object_versions(Bucket=BUCKET)["Versions"]}
    (view,) = (key for key in object_keys if key.endswith("/view.json"))
    object_keys.add(view.replace("view.json", "marker"))  # A first run asks for it, and finds none.
    check_policies(iam, outputs, {as_iam_sees(each, outputs, object_keys) for each in recorded})

    # Nothing but the wrap depends on the KMS key, so the offline key opens the state with KMS out of reach.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        machine.env["AWS_ENDPOINT_URL_KMS"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        app.refuses("export", saying=["awskms://"])
        assert app.resources(TFKEEP_AGE_KEY_FILE=offline_key) == {"thing"}
