"""The modules' tests check calls against policies. That check must refuse, and fail on what it does not know."""

import json

import pytest
from harness.backend import state_bytes
from harness.iam_account import ACCOUNT, Account
from harness.iam_policies import Call, Role, Unknown, refusal_of
from harness.iam_recorder import Recorder
from harness.key_services import unique
from harness.mock_aws import REGION

ROLE = f"arn:aws:iam::{ACCOUNT}:role/worker"
KEY = f"arn:aws:kms:{REGION}:{ACCOUNT}:key/1"
CONTEXT = "kms:EncryptionContext:state"
IAM_DECIDES = {"Principal": {"AWS": f"arn:aws:iam::{ACCOUNT}:root"}}


def statement(**members):
    return {"Effect": "Allow", "Action": "kms:*", "Resource": "*"} | members


def is_allowed(own, of_key=(IAM_DECIDES,), keys=((CONTEXT, "app"),)):
    role = Role(ROLE, [statement(**each) for each in own])
    return refusal_of(role, Call("kms:Decrypt", KEY, keys), [statement(**each) for each in of_key]) is None


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ({"Action": ["kms:Encrypt", "KMS:decrypt"]}, True),
        ({"Action": "kms:Encrypt"}, False),
        ({"Resource": "arn:aws:kms:*:*:key/?"}, True),
        ({"Resource": f"{KEY}0"}, False),
        ({"Resource": KEY.replace("/1", "/[1]")}, False),
        ({"Condition": {"StringLike": {CONTEXT: ["other", "a*"]}}}, True),
        ({"Condition": {"StringEquals": {CONTEXT: "a*"}}}, False),
        ({"Condition": {"StringLike": {CONTEXT: "*", "kms:ViaService": "*"}}}, False),
        ({"Condition": {"StringLike": {CONTEXT: "*"}, "StringNotEquals": {CONTEXT: ["other", "app"]}}}, False),
        ({"Condition": {"StringNotEquals": {"kms:ViaService": "any"}}}, True),
        ({"Condition": {"ForAllValues:StringLike": {CONTEXT: "other"}}}, False),
        ({"Condition": {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": "absent"}}}, True),
    ],
)
def test_a_statement_allows_only_what_it_matches(members, expected):
    assert is_allowed([members]) == expected


def test_a_denial_anywhere_outweighs_every_grant():
    def all_but(arn):
        return {"Effect": "Deny", "Principal": "*", "Condition": {"ArnNotEquals": {"aws:PrincipalArn": [arn]}}}

    assert not is_allowed([{}, {"Effect": "Deny"}])
    assert not is_allowed([{}], [IAM_DECIDES, all_but(f"{ROLE}-other")])
    assert is_allowed([{}], [IAM_DECIDES, all_but(ROLE)])


def test_a_key_is_usable_only_if_its_policy_names_the_role_or_leaves_it_to_iam():
    assert not is_allowed([{}], [{"Principal": {"Service": "logs.amazonaws.com"}}])
    assert not is_allowed([])
    assert is_allowed([], [{"Principal": {"AWS": ROLE}}])


@pytest.mark.parametrize(
    "members",
    [
        {"NotAction": "s3:*"},
        {"Resource": "arn:aws:s3:::${aws:username}"},
        {"Condition": {"StringLikeIfExists": {CONTEXT: "*"}}},
        {"Action": "s3:*", "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}},
    ],
)
def test_a_policy_that_is_not_modelled_is_an_error(members):
    with pytest.raises(Unknown):
        is_allowed([{}, members])


class Worker:
    """A role with `statements`, and a bucket, which has `bucket_policy` and is encrypted under a key."""

    def __init__(self, aws, *statements, bucket_policy=()):
        self.name = self.bucket = unique("worker")
        self.account = Account(aws.url, {self.bucket: {"Statement": list(bucket_policy)}})
        self.account.new_role(self.name)
        document = json.dumps({"Version": "2012-10-17", "Statement": statements})
        self.account.client("iam").put_role_policy(RoleName=self.name, PolicyName="own", PolicyDocument=document)
        self.key = self.account.client("kms").create_key()["KeyMetadata"]["Arn"]
        s3 = self.account.client("s3")
        s3.create_bucket(Bucket=self.bucket)
        rule = {"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": self.key}}
        s3.put_bucket_encryption(Bucket=self.bucket, ServerSideEncryptionConfiguration={"Rules": [rule]})

    def variables(self, recorder):
        store = f"s3://{self.bucket}/prefix"
        return self.account.credentials(self.name) | {
            "AWS_ENDPOINT_URL": recorder.url,
            "AWS_REGION": REGION,
            "TFKEEP_STORE": store,
        }


OBJECTS = statement(Action=["s3:GetObject", "s3:PutObject", "s3:DeleteObject"])
LIST = statement(Action="s3:ListBucket")
THROUGH_S3 = statement(
    Action=["kms:GenerateDataKey", "kms:Decrypt"],
    Condition={"StringEquals": {"kms:ViaService": f"s3.{REGION}.amazonaws.com"}},
)
NO_VIEWS = statement(Sid="NoViews", Effect="Deny", Principal="*", Action="s3:*", Resource="arn:aws:s3:::*/view.json")


@pytest.mark.parametrize(
    ("statements", "bucket_policy", "fault"),
    [
        ([OBJECTS, LIST, THROUGH_S3], [], None),
        ([OBJECTS, LIST, THROUGH_S3 | {"Action": "kms:Decrypt"}], [], "kms:GenerateDataKey .* no statement allows"),
        ([OBJECTS, LIST, THROUGH_S3 | {"Action": "kms:GenerateDataKey"}], [], "kms:Decrypt .* no statement allows"),
        (
            [OBJECTS, LIST | {"Condition": {"StringLike": {"s3:prefix": "*"}}}, THROUGH_S3],
            [],
            r"s3:ListBucket \S+ aws:",
        ),
        ([OBJECTS, LIST, THROUGH_S3], [NO_VIEWS], "s3:PutObject .* NoViews denies"),
    ],
    ids=["documented", "no-data-key", "no-decrypt", "missing-object", "bucket-policy"],
)
def test_the_recorder_fails_on_just_what_a_policy_lacks(
    aws, machine, stack, team_key, statements, bucket_policy, fault
):
    worker = Worker(aws, *statements, bucket_policy=bucket_policy)
    with Recorder(worker.account) as recorder:
        machine.env |= worker.variables(recorder)
        stack.seed(state_bytes(1), state_bytes(2))
        assert stack.export() == state_bytes(2)
        if fault:
            with pytest.raises(AssertionError, match=fault):
                recorder.assert_all_allowed()


def test_the_recorder_fails_on_a_request_that_it_does_not_know_or_that_no_role_signed(aws):
    worker = Worker(aws, statement(Action="*"))
    key_id = worker.account.credentials(worker.name)["AWS_ACCESS_KEY_ID"]
    for signer, service, request, fault in (
        (key_id, "s3", lambda s3: s3.get_bucket_versioning(Bucket=worker.bucket), "the S3 request"),
        (key_id, "kms", lambda kms: kms.list_keys(), "kms:ListKeys"),
        (key_id, "ec2", lambda ec2: ec2.describe_key_pairs(), "ec2:DescribeKeyPairs"),
        ("test", "sts", lambda sts: sts.get_caller_identity(), "not a role"),
    ):
        with pytest.raises(AssertionError, match=fault), Recorder(worker.account) as recorder:
            request(Account(recorder.url).client(service, key_id=signer))
