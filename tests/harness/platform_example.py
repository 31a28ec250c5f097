"""examples/platform, applied on moto, and the hosts that it would have."""

import base64
import contextlib
import functools
import ipaddress
import json
import shutil
from dataclasses import dataclass

import boto3

from harness.certificates import Authority
from harness.downloads import Downloads, archive_of
from harness.iam_account import take_bucket_policies
from harness.machine import Machine
from harness.mock_aws import REGION, mock_aws_for
from harness.modules import MODULES, copy_modules
from harness.user_data import UserData

EXAMPLE = MODULES.parent / "examples/platform"
ROLES = ("web", "worker", "combined")
OFFICE, VISITOR, STRANGER = "198.51.100.7", "203.0.113.7", "192.0.2.7"

SECOND_INPUTS = {
    "hosts": {"web": 2, "worker": 1, "combined": 1},
    "web_cidrs": [f"{VISITOR}/32"],
    "agent_image": "example.invalid/tfkeep",
}

# As long as the name of a real load balancer.
SERVER_NAME = "platform-tfkeep-0123456789abcdef.elb.ap-southeast-2.amazonaws.test"
ETCD_NAME = "etcd.test"

# Override files that leave out what takes moto a minute, and shorten what the hosts wait for.
QUICK = {
    "examples/platform/quick_override.tf": f"""
        module "etcd" {{
          size            = 1
          load_balancer   = false
          hostnames       = ["{ETCD_NAME}"]
          old_object_days = 0
        }}
        module "management" {{
          etcd_client     = merge(module.etcd.clients["server"], {{ endpoint = "https://{ETCD_NAME}:2379" }})
          load_balancer   = false
          hostnames       = ["{SERVER_NAME}"]
          old_object_days = 0
        }}
    """
    + "".join(f'module "{role}" {{ interval_seconds = 1 }}\n' for role in ROLES),
    "modules/state-store/quick_override.tf": 'resource "aws_s3_bucket_lifecycle_configuration" "this" { count = 0 }',
}


@dataclass
class Host:
    """`groups` is None outside the VPC. Those with a `template` were launched by an autoscaling group."""

    name: str
    address: str
    groups: list | None = None
    instance_id: str | None = None
    template: dict | None = None

    @property
    def user_data(self):
        return UserData(base64.b64decode(self.template["UserData"]).decode())


class Platform:
    """`machine.env` reaches the mock AWS at `address`."""

    def __init__(self, machine, downloads):
        self.machine = machine
        self.address = machine.env["AWS_ENDPOINT_URL"]
        session = boto3.Session(aws_access_key_id="test", aws_secret_access_key="test", region_name=REGION)
        self.client = functools.cache(lambda service: session.client(service, endpoint_url=self.address))
        self.first_inputs = {
            "state_bucket": "platform-state",
            "tfkeep": downloads.offer("/tfkeep.tar.gz", archive_of("bin/tfkeep")),
            "etcd": downloads.offer("/etcd.tar.gz", archive_of("etcd", "etcdctl")),
            "allowed_cidrs": [f"{OFFICE}/32"],
            "key_name": "operator",
        }

    def checkout(self, name, inputs, files):
        """Gives the example's folder in a copy of the repository, to which `files` are added."""
        top = self.machine.stack(name, main=None)
        copy_modules(top)
        shutil.copytree(EXAMPLE, top / "examples/platform", ignore=shutil.ignore_patterns(".terraform*", "*.tfvars"))
        for path, text in files.items():
            top.write(path, text)
        top.commit()
        stack = self.machine.stack(f"{name}/examples/platform", main=None)
        # A bucket's tags are read from ACCOUNT.HOST, which does not resolve without the proxy.
        provider = {"aws": {"s3_use_path_style": True, "http_proxy": self.address, "max_retries": 5}}
        stack.write("provider.tf.json", json.dumps({"provider": provider}))
        stack.write("terraform.tfvars.json", json.dumps(self.first_inputs | inputs))
        return stack

    def apply(self, stack, *options):
        """With a throw-away ca.pem. Sets `stack` and `outputs`."""
        self.stack = stack
        shutil.copy(Authority(self.machine.root / "authority").file, stack / "ca.pem")
        stack.apply("-parallelism=30", *options, TF_VAR_agent_token="pool-token")
        self.outputs = {name: each["value"] for name, each in stack.state()["outputs"].items()}

    def apply_quickly(self):
        """Both of the guide's steps at once. Then takes `bucket_policies` out of moto."""
        self.apply(self.checkout("applied", SECOND_INPUTS, QUICK))
        self.bucket_policies = take_bucket_policies(self.client("s3"))

    @functools.cached_property
    def security_groups(self):
        return {each["GroupId"]: each for each in self.client("ec2").describe_security_groups()["SecurityGroups"]}

    @functools.cached_property
    def groups(self):
        """The autoscaling groups, by the end of their names."""
        groups = self.client("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
        return {each["AutoScalingGroupName"].removeprefix("platform-"): each for each in groups}

    def forget(self):
        """Makes `groups` and `security_groups` ask moto again."""
        for name in ("groups", "security_groups"):
            vars(self).pop(name, None)

    def _instance(self, instance_id):
        return self.client("ec2").describe_instances(InstanceIds=[instance_id])["Reservations"][0]["Instances"][0]

    def launched(self):
        """moto's instances lack their template's security groups and profile."""
        for name, group in self.groups.items():
            used = group["LaunchTemplate"]
            [version] = self.client("ec2").describe_launch_template_versions(
                LaunchTemplateId=used["LaunchTemplateId"], Versions=[used["Version"]]
            )["LaunchTemplateVersions"]
            template = version["LaunchTemplateData"]
            [interface] = template["NetworkInterfaces"]
            for number, each in enumerate(group["Instances"], 1):
                address = self._instance(each["InstanceId"])["PrivateIpAddress"]
                yield Host(f"{name}-{number}", address, interface["Groups"], each["InstanceId"], template)

    @functools.cached_property
    def hosts(self):
        """By name: the instances, what else would have a security group, and three machines outside."""
        ec2, ecs = self.client("ec2"), self.client("ecs")
        [address] = ec2.describe_addresses(PublicIps=[self.outputs["bastion"]])["Addresses"]
        bastion = self._instance(address["InstanceId"])
        [cluster] = ecs.list_clusters()["clusterArns"]
        services = ecs.list_services(cluster=cluster)["serviceArns"]
        [service] = ecs.describe_services(cluster=cluster, services=services)["services"]
        tagged = {tag["Value"]: key for key, each in self.security_groups.items() for tag in each.get("Tags", [])}
        [vpc] = ec2.describe_vpcs(VpcIds=[bastion["VpcId"]])["Vpcs"]
        unused = ipaddress.ip_network(vpc["CidrBlock"])
        hosts = [
            *self.launched(),
            Host("bastion", bastion["PrivateIpAddress"], [each["GroupId"] for each in bastion["SecurityGroups"]]),
            Host("agent", str(unused[-2]), service["networkConfiguration"]["awsvpcConfiguration"]["securityGroups"]),
            Host("balancer", str(unused[-3]), [tagged["platform-tfkeep-balancer"]]),
            Host("monitor", str(unused[-4]), [tagged["platform-tfkeep-monitor"]]),
            Host("office", OFFICE),
            Host("visitor", VISITOR),
            Host("stranger", STRANGER),
        ]
        return {host.name: host for host in hosts}

    def role_of(self, host):
        name = host.template["IamInstanceProfile"]["Arn"].rpartition("/")[2]
        [role] = self.client("iam").get_instance_profile(InstanceProfileName=name)["InstanceProfile"]["Roles"]
        return role

    def credentials_of(self, host):
        """As variables, what the instance metadata would give it."""
        assumed = self.client("sts").assume_role(RoleArn=self.role_of(host)["Arn"], RoleSessionName=host.instance_id)
        keys = assumed["Credentials"]
        return {
            "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
            "AWS_SESSION_TOKEN": keys["SessionToken"],
        }


@contextlib.contextmanager
def empty_platform(folder, cli_config, engine="tofu"):
    machine = Machine(folder, cli_config, engine)
    with mock_aws_for(machine), Downloads() as downloads:
        platform = Platform(machine, downloads)
        platform.client("ec2").create_key_pair(KeyName="operator", KeyType="ed25519")
        yield platform
