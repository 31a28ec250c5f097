"""Which archive of etcd modules/etcd gives its members."""

import json
import re

import boto3
from harness.mock_aws import REGION
from harness.modules import copy_modules

ARCHIVE = {"url": "https://example.invalid/a.tar.gz", "sha256": "0" * 64}
OFFICIAL = r"https://github\.com/etcd-io/etcd/releases/download/(v3\.5\.\d+)/etcd-\1-linux-(\w+)\.tar\.gz"


def test_the_default_is_a_release_of_3_5_for_the_images_architecture(machine, moto):
    ec2 = boto3.client("ec2", REGION, endpoint_url=moto, aws_access_key_id="test", aws_secret_access_key="test")
    subnets = ec2.describe_subnets()["Subnets"][:3]
    arm = ec2.describe_images(Filters=[{"Name": "architecture", "Values": ["arm64"]}])["Images"][0]["ImageId"]
    common = {"source": "./modules/etcd", "name": "quorum", "tfkeep": ARCHIVE, "vpc_id": subnets[0]["VpcId"]}
    common["subnet_ids"] = [each["SubnetId"] for each in subnets]
    calls = {"amd64": common, "arm64": common | {"image_id": arm}, "given": common | {"etcd": ARCHIVE}}
    outputs = {name: {"value": f"${{module.{name}.etcd}}"} for name in calls}
    stack = machine.stack(main=None)
    copy_modules(stack)
    stack.write("main.tf.json", json.dumps({"module": calls, "output": outputs}))
    stack.bare("init", "-input=false")
    stack.bare("plan", "-input=false", "-out=plan")
    planned = {
        name: each["after"] for name, each in stack.bare("show", "-json", "plan").json()["output_changes"].items()
    }

    assert planned.pop("given") == ARCHIVE
    for architecture, archive in planned.items():
        assert re.fullmatch(OFFICIAL, archive["url"])[2] == architecture
    assert planned["amd64"]["sha256"] != planned["arm64"]["sha256"]
