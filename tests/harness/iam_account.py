"""The roles, policies and keys that the modules have made in a moto, in the form that `iam_policies` takes."""

import functools
import json
from urllib.parse import unquote

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError
from botocore.handlers import json_decode_policies

from harness.iam_policies import Role, Unknown, listed, refusal_of
from harness.mock_aws import REGION

ACCOUNT = "123456789012"


def _statements_of(document):
    """moto percent-encodes only some documents. Decoding the others, as boto3 does, would undo the names' encoding."""
    return listed(json.loads(unquote(document) if document.startswith("%") else document)["Statement"])


def take_bucket_policies(s3):
    """Gives each bucket's policy, and removes it from moto, which is reached over the plain HTTP that they forbid."""
    policies = {}
    for bucket in s3.list_buckets()["Buckets"]:
        policies[bucket["Name"]] = json.loads(s3.get_bucket_policy(Bucket=bucket["Name"])["Policy"])
        s3.delete_bucket_policy(Bucket=bucket["Name"])
    return policies


class Account:
    """Reads each thing once, when it is first needed. `bucket_policies` is from `take_bucket_policies`."""

    def __init__(self, address, bucket_policies=None):
        self.address = address
        self._bucket_policies = bucket_policies or {}
        self._session = boto3.Session()
        for name in ("client", "role", "role_with_key", "key_arn", "bucket_key", "table_arn", "_key_policy"):
            setattr(self, name, functools.cache(getattr(self, name)))

    def client(self, service, region=REGION, key_id="test"):
        keys = {"aws_access_key_id": key_id, "aws_secret_access_key": "test"}
        client = self._session.client(service, region, endpoint_url=self.address, config=Config(proxies={}), **keys)
        client.meta.events.unregister("after-call.iam", json_decode_policies)
        return client

    def new_role(self, name, *policy_arns):
        """One of the user's own, for policies that a module only hands out."""
        trust = {"Effect": "Allow", "Principal": {"AWS": f"arn:aws:iam::{ACCOUNT}:root"}, "Action": "sts:AssumeRole"}
        document = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
        self.client("iam").create_role(RoleName=name, AssumeRolePolicyDocument=document)
        for arn in policy_arns:
            self.client("iam").attach_role_policy(RoleName=name, PolicyArn=arn)

    def credentials(self, role):
        """The variables with which a program acts as the role of that name."""
        keys = self.client("sts").assume_role(RoleArn=self.role(role).arn, RoleSessionName="test")["Credentials"]
        return {
            "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
            "AWS_SESSION_TOKEN": keys["SessionToken"],
        }

    def role(self, name):
        iam = self.client("iam")
        described = iam.get_role(RoleName=name)["Role"]
        if "PermissionsBoundary" in described:
            raise Unknown(f"the permissions boundary of {name}")
        role = Role(described["Arn"])
        for policy in iam.list_role_policies(RoleName=name)["PolicyNames"]:
            role.statements += _statements_of(iam.get_role_policy(RoleName=name, PolicyName=policy)["PolicyDocument"])
        for policy in iam.list_attached_role_policies(RoleName=name)["AttachedPolicies"]:
            current = iam.get_policy(PolicyArn=policy["PolicyArn"])["Policy"]["DefaultVersionId"]
            version = iam.get_policy_version(PolicyArn=policy["PolicyArn"], VersionId=current)["PolicyVersion"]
            role.statements += _statements_of(version["Document"])
        return role

    def role_with_key(self, key_id):
        """Gives its name."""
        caller = self.client("sts", key_id=key_id).get_caller_identity()["Arn"]
        if ":assumed-role/" not in caller:
            raise Unknown(f"a request of {caller}, which is not a role")
        return caller.split("/")[1]

    def key_arn(self, key, region):
        """Of a key that is named in any way."""
        return self.client("kms", region).describe_key(KeyId=key)["KeyMetadata"]["Arn"]

    def bucket_key(self, bucket):
        """The KMS key of its default encryption, if it has one."""
        try:
            settings = self.client("s3").get_bucket_encryption(Bucket=bucket)["ServerSideEncryptionConfiguration"]
        except ClientError as error:
            if error.response["Error"]["Code"] != "ServerSideEncryptionConfigurationNotFoundError":
                raise
            return None
        [rule] = settings["Rules"]
        if rule.get("BucketKeyEnabled"):
            raise Unknown(f"the bucket key of {bucket}")
        return rule["ApplyServerSideEncryptionByDefault"].get("KMSMasterKeyID")

    def table_arn(self, table, region):
        described = self.client("dynamodb", region).describe_table(TableName=table)["Table"]
        if described.get("SSEDescription", {}).get("KMSMasterKeyArn"):
            raise Unknown(f"the KMS key of the table {table}")
        return described["TableArn"]

    def _key_policy(self, arn):
        kms = self.client("kms", arn.split(":")[3])
        return _statements_of(kms.get_key_policy(KeyId=arn, PolicyName="default")["Policy"])

    def refusal(self, role, call):
        """Why AWS would refuse the call to the role of that name, or None."""
        if call.action == "sts:GetCallerIdentity":  # It needs no permission, and no policy can deny it.
            return None
        policy = []
        if call.action.startswith("kms:"):
            policy = self._key_policy(call.resource)
        elif call.action.startswith("s3:"):
            bucket = call.resource.split(":", 5)[5].partition("/")[0]
            policy = listed(self._bucket_policies.get(bucket, {}).get("Statement", []))
        return refusal_of(self.role(role), call, policy)
