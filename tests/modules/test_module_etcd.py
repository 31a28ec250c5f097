"""modules/network, modules/etcd and modules/bastion: the inputs that they refuse, and what they create together."""

import json
import re
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from harness.certificates import Authority
from harness.downloads import archive_of
from harness.fleet import ALLOWED_CIDRS, FLAGS, GROUP, applied_fleet
from harness.machine import APPLY
from harness.mock_aws import REGION
from harness.modules import MODULES, refusal_of, source_of
from harness.processes import free_port, server, wait_until
from harness.stores import Etcd
from harness.user_data import schema_check

pytestmark = pytest.mark.xdist_group("fleet")

ARCHIVE = {"url": "https://example.invalid/a.tar.gz", "sha256": "0" * 64}
VALID = {
    "network": {"name": "net"},
    "bastion": {"name": "door", "vpc_id": "v", "subnet_id": "a", "key_name": "k", "allowed_cidrs": ALLOWED_CIDRS},
    "etcd": {"name": "quorum", "vpc_id": "v", "subnet_ids": ["a", "b"], "tfkeep": ARCHIVE, "etcd": ARCHIVE},
}
NO_ENDPOINT = dict.fromkeys(("name", "from", "key", "policy_arn", "security_group_id"), "x") | {"endpoint": None}


@pytest.mark.parametrize(
    ("module", "variable", "value", "saying"),
    [
        ("network", "zone_count", 1, "2 to 8 zones"),
        ("network", "zones", ["us-east-1a"], "2 to 8 zones"),
        ("network", "zones", ["us-east-1a", "us-east-1a"], "each named once"),
        ("network", "cidr", "10.0.0.0/24", "from /16 to /22"),
        ("network", "cidr", "10.0.0.1/16", "from /16 to /22"),
        ("network", "private_tiers", ["public"], "A tier's name"),
        ("bastion", "allowed_cidrs", None, "No value for required variable"),
        ("bastion", "allowed_cidrs", [], "at least one IPv4 network"),
        ("bastion", "allowed_cidrs", ["203.0.113.7"], "at least one IPv4 network"),
        ("bastion", "allowed_cidrs", ["203.0.113.7/32", "0.0.0.0/0"], "whole internet"),
        ("bastion", "allowed_cidrs", ["203.0.113.7/0"], "whole internet"),
        ("bastion", "etcd_proxy", {"client": NO_ENDPOINT, "tfkeep": ARCHIVE, "etcd": ARCHIVE}, "needs an https://"),
        ("etcd", "size", 4, "must be odd"),
        ("etcd", "size", 3.5, "must be odd"),
        ("etcd", "subnet_ids", ["a"], "at least two zones"),
        ("etcd", "tfkeep", None, "No value for required variable"),
        ("etcd", "clients", ["*"], "A client's name"),
        ("etcd", "hostnames", ["a,b"], "A host name"),
        ("etcd", "grace", "2", "A duration"),
        ("etcd", "etcd_flags", ["--a\nb"], "Each flag"),
        ("etcd", "deployer_arns", ["arn:aws:sts::111122223333:assumed-role/a/b"], "not that of a session"),
    ],
)
def test_a_bad_input_is_refused(machine, module, variable, value, saying):
    """None leaves the variable out."""
    inputs = {name: each for name, each in (VALID[module] | {variable: value}).items() if each is not None}
    assert saying in refusal_of(machine, module, inputs)


def routes_of(ec2, subnet_id):
    of_subnet = [{"Name": "association.subnet-id", "Values": [subnet_id]}]
    [table] = ec2.describe_route_tables(Filters=of_subnet)["RouteTables"]
    [default] = [route for route in table["Routes"] if route.get("DestinationCidrBlock") == "0.0.0.0/0"]
    return table["RouteTableId"], default


def test_each_of_three_zones_has_its_own_way_out(fleet):
    ec2, network = fleet.client("ec2"), fleet.outputs["network"]
    subnets = {each["SubnetId"]: each for each in ec2.describe_subnets()["Subnets"]}
    gateways = {each["NatGatewayId"]: each["SubnetId"] for each in ec2.describe_nat_gateways()["NatGateways"]}
    [endpoint] = ec2.describe_vpc_endpoints()["VpcEndpoints"]
    assert endpoint["ServiceName"] == f"com.amazonaws.{REGION}.s3"
    assert len(set(network["zones"])) == 3
    ids = zip(network["zones"], network["public_subnet_ids"], network["private_subnet_ids"]["private"], strict=True)
    for zone, public, private in ids:
        assert subnets[public]["AvailabilityZone"] == subnets[private]["AvailabilityZone"] == zone
        assert not subnets[private]["MapPublicIpOnLaunch"]
        assert routes_of(ec2, public)[1]["GatewayId"].startswith("igw-")
        table, default = routes_of(ec2, private)
        assert gateways[default["NatGatewayId"]] == public
        assert table in endpoint["RouteTableIds"]


def rules_of(fleet):
    """Every rule in the VPC as (group, direction, other end, port), with groups by their Name tag."""
    in_vpc = [{"Name": "vpc-id", "Values": [fleet.outputs["network"]["vpc_id"]]}]
    groups = fleet.client("ec2").describe_security_groups(Filters=in_vpc)["SecurityGroups"]
    names = {each["GroupId"]: tag["Value"] for each in groups for tag in each["Tags"] if tag["Key"] == "Name"}
    rules = set()
    for group in groups:
        for direction, key in (("from", "IpPermissions"), ("to", "IpPermissionsEgress")):
            for rule in group[key]:
                assert (rule["IpProtocol"], rule["FromPort"], rule["Ipv6Ranges"]) == ("tcp", rule["ToPort"], [])
                ends = [each["CidrIp"] for each in rule["IpRanges"]]
                ends += [names[each["GroupId"]] for each in rule["UserIdGroupPairs"]]
                rules |= {(names[group["GroupId"]], direction, end, rule["ToPort"]) for end in ends}
    return rules


def test_only_the_intended_paths_are_open(fleet):
    member, client = f"{GROUP}-member", f"{GROUP}-client"
    assert rules_of(fleet) == {
        *(("door", "from", cidr, 22) for cidr in ALLOWED_CIDRS),
        ("door", "to", fleet.outputs["network"]["cidr"], 22),
        ("door", "to", "0.0.0.0/0", 443),
        (client, "to", member, 2379),
        (member, "from", client, 2379),
        (member, "from", "door", 22),
        *((member, direction, member, port) for direction in ("from", "to") for port in (2379, 2380)),
        (member, "to", "0.0.0.0/0", 443),
    }


def test_the_group_is_private_and_ends_no_healthy_member(fleet):
    group = fleet.group()
    assert (group["MinSize"], group["DesiredCapacity"], group["MaxSize"]) == (3, 3, 3)
    assert set(group["VPCZoneIdentifier"].split(",")) == set(fleet.outputs["network"]["private_subnet_ids"]["private"])
    assert group["HealthCheckType"] == "EC2"
    assert [each["ProcessName"] for each in group["SuspendedProcesses"]] == ["AZRebalance"]
    assert [each["ProtectedFromScaleIn"] for each in group["Instances"]] == [True] * 3


def test_a_replacement_gets_a_new_address_and_the_same_user_data(fleet):
    before, text = fleet.instances(), fleet.member.text
    fleet.terminate(before[0])
    [new] = set(fleet.instances()) - set(before)
    assert len({each.address for each in [*before, new] if each.address.startswith("127.")}) == 4
    assert fleet.user_data_of(new.id).text == text


def test_the_launch_template(fleet):
    ec2, used = fleet.client("ec2"), fleet.group()["LaunchTemplate"]
    versions = ec2.describe_launch_template_versions(
        LaunchTemplateId=used["LaunchTemplateId"], Versions=[used["Version"]]
    )
    data = versions["LaunchTemplateVersions"][0]["LaunchTemplateData"]
    assert (data["InstanceType"], data["KeyName"]) == ("m5.large", "operator")
    assert (data["MetadataOptions"]["HttpTokens"], data["MetadataOptions"]["HttpPutResponseHopLimit"]) == (
        "required",
        1,
    )
    [image] = ec2.describe_images(ImageIds=[data["ImageId"]])["Images"]
    [disk] = data["BlockDeviceMappings"]
    assert (disk["DeviceName"], disk["Ebs"]["Encrypted"]) == (image["RootDeviceName"], True)
    [interface] = data["NetworkInterfaces"]
    assert not interface["AssociatePublicIpAddress"]
    assert interface["Groups"] == [fleet.outputs["etcd"]["member_security_group_id"]]
    name = data["IamInstanceProfile"]["Arn"].rpartition("/")[2]
    [role] = fleet.client("iam").get_instance_profile(InstanceProfileName=name)["InstanceProfile"]["Roles"]
    assert role["RoleName"] == fleet.outputs["etcd"]["member_role_name"]


def test_the_bastion(fleet):
    ec2, bastion, etcd = fleet.client("ec2"), fleet.outputs["bastion"], fleet.outputs["etcd"]
    [host] = ec2.describe_instances(InstanceIds=[bastion["instance_id"]])["Reservations"][0]["Instances"]
    assert (host["InstanceType"], host["KeyName"]) == ("t3.small", "operator")
    assert host["SubnetId"] in fleet.outputs["network"]["public_subnet_ids"]
    assert host["PublicIpAddress"] == bastion["public_ip"]
    assert host["MetadataOptions"]["HttpTokens"] == "required"
    groups = {each["GroupId"] for each in host["SecurityGroups"]}
    assert groups == {bastion["security_group_id"], etcd["client_security_group_id"]}
    [disk] = ec2.describe_volumes(VolumeIds=[each["Ebs"]["VolumeId"] for each in host["BlockDeviceMappings"]])[
        "Volumes"
    ]
    assert disk["Encrypted"]
    [policy] = fleet.client("iam").list_attached_role_policies(RoleName=bastion["role_name"])["AttachedPolicies"]
    assert policy["PolicyArn"] == etcd["client_policy_arns"]["bastion"]
    source = ["--from", fleet.cluster_toml["publish"], "--key", fleet.cluster_toml["clients"]["bastion"]]
    assert fleet.bastion.units["tfkeep-client-cert"].command == [
        *("/usr/local/bin/tfkeep", "cluster", "client-cert", "bastion", *source),
        *("--out", "/var/lib/tfkeep-client-cert", "--follow"),
    ]


def test_both_buckets_are_private_and_versioned(fleet):
    s3 = fleet.client("s3")
    assert len(fleet.bucket_policies) == 2
    for name, policy in fleet.bucket_policies.items():
        assert s3.get_bucket_versioning(Bucket=name)["Status"] == "Enabled"
        assert list(s3.get_public_access_block(Bucket=name)["PublicAccessBlockConfiguration"].values()) == [True] * 4
        [tls] = policy["Statement"]
        assert (tls["Effect"], tls["Condition"]) == ("Deny", {"Bool": {"aws:SecureTransport": "false"}})
        assert tls["Resource"] == [f"arn:aws:s3:::{name}", f"arn:aws:s3:::{name}/*"]


def denials_of(fleet):
    policy = fleet.client("kms").get_key_policy(KeyId=fleet.outputs["etcd"]["key_arn"], PolicyName="default")["Policy"]
    return {each["Sid"]: each for each in json.loads(policy)["Statement"] if each["Effect"] == "Deny"}


def test_only_the_deployer_and_the_members_may_decrypt(fleet):
    role = fleet.client("iam").get_role(RoleName=fleet.outputs["etcd"]["member_role_name"])["Role"]
    [trust] = role["AssumeRolePolicyDocument"]["Statement"]
    assert trust["Principal"] == {"Service": "ec2.amazonaws.com"}
    denials = denials_of(fleet)
    assert denials["NoDeletion"]["Action"] == "kms:ScheduleKeyDeletion"
    others = denials["NobodyElseDecrypts"]
    assert (others["Principal"], set(others["Action"])) == ({"AWS": "*"}, {"kms:Decrypt", "kms:ReEncryptFrom"})
    deployer = fleet.client("sts").get_caller_identity()["Arn"]
    assert others["Condition"] == {"ArnNotEquals": {"aws:PrincipalArn": [role["Arn"], deployer]}}


def grants_of(document):
    """A policy as (action, resource, condition's key, condition's value)."""
    assert {each["Effect"] for each in document["Statement"]} == {"Allow"}
    return {
        (action, resource, key, value)
        for each in document["Statement"]
        for action in each["Action"]
        for resource in each["Resource"]
        for tests in each.get("Condition", {"": {None: [None]}}).values()
        for key, values in tests.items()
        for value in values
    }


def test_the_policies_grant_what_the_configuration_names_and_no_more(fleet):
    iam, etcd, config = fleet.client("iam"), fleet.outputs["etcd"], fleet.cluster_toml
    store, public = (config[key].replace("s3://", "arn:aws:s3:::") for key in ("store", "publish"))
    [main_key] = (key.removeprefix("awskms://") for key in config["keys"])
    [client_key] = {key.removeprefix("awskms://") for key in config["clients"].values()}
    assert main_key == etcd["key_arn"] != client_key
    context = "kms:EncryptionContext:tfkeep:state"

    role = {"RoleName": etcd["member_role_name"]}
    assert iam.list_attached_role_policies(**role)["AttachedPolicies"] == []
    [name] = iam.list_role_policies(**role)["PolicyNames"]
    assert grants_of(iam.get_role_policy(**role, PolicyName=name)["PolicyDocument"]) == {
        ("ec2:DescribeInstances", "*", "aws:RequestedRegion", REGION),
        *((f"s3:{verb}Object", f"{store}/*", None, None) for verb in ("Get", "Put", "Delete")),
        *((f"s3:{verb}Object", f"{public}/cluster/*", None, None) for verb in ("Get", "Put")),
        *(("s3:ListBucket", bucket, None, None) for bucket in (store.partition("/")[0], public)),
        *((action, main_key, context, "tfkeep-cluster") for action in ("kms:Encrypt", "kms:Decrypt")),
        ("kms:Encrypt", client_key, context, "tfkeep-cluster-client/*"),
    }

    for client in ("bastion", "server"):
        version = iam.get_policy_version(PolicyArn=etcd["client_policy_arns"][client], VersionId="v1")
        assert grants_of(version["PolicyVersion"]["Document"]) == {
            ("s3:GetObject", f"{public}/cluster/ca.pem", None, None),
            ("s3:GetObject", f"{public}/cluster/clients/{client}.json", None, None),
            ("s3:ListBucket", public, None, None),
            ("kms:Decrypt", client_key, context, f"tfkeep-cluster-client/{client}"),
        }


def test_a_member_is_configured_and_runs_unprivileged(fleet):
    etcd, config = fleet.outputs["etcd"], fleet.cluster_toml
    assert set(config.pop("clients")) == {"bastion", "server"}
    assert config == {
        "store": f"s3://{etcd['sealed_bucket']}/etcd",
        "keys": [f"awskms://{etcd['key_arn']}"],
        "publish": f"s3://{etcd['public_bucket']}",
        "group": fleet.group()["AutoScalingGroupName"],
        "size": 3,
        "data": "/var/lib/tfkeep-cluster",
        "etcd": "/usr/local/bin/etcd",
        "client_port": 2379,
        "peer_port": 2380,
        "hostnames": ["localhost"],
        "grace": "2m",
        "certificate_lifetime": "24h",
        "snapshot_interval": "30m",
        "snapshots_kept": 48,
        "etcd_flags": FLAGS,
    }
    [unit] = fleet.member.units.values()
    assert unit.command == ["/usr/local/bin/tfkeep", "cluster", "run", "--config", "/etc/tfkeep/cluster.toml"]
    assert unit.environment == {"AWS_REGION": REGION}
    expected = {"User": "tfkeep", "Restart": "always", "KillMode": "mixed", "StateDirectory": "tfkeep-cluster"}
    assert expected.items() <= unit.settings.items()
    default, user = fleet.member.config["users"]
    assert (default, user["name"]) == ("default", "tfkeep")


def test_the_state_holds_no_private_key(fleet):
    text = (fleet.stack / "terraform.tfstate").read_text()
    for each in (text, fleet.member.text, fleet.bastion.text):
        assert not re.search(r"PRIVATE KEY|AGE-SECRET-KEY|private_key", each)
    assert all(fnmatchcase(each["provider"], '*/hashicorp/aws"]') for each in json.loads(text)["resources"])
    for module in ("cloud-init", "launch-template", *VALID):
        assert not re.search(r'provisioner "|"external"', source_of(MODULES / module))


@pytest.mark.parametrize("host", ["member", "bastion"])
def test_cloud_init_accepts_the_user_data(fleet, stack, host):
    data = getattr(fleet, host)
    assert len(data.text.encode()) < 16384
    assert set(data.config) == {"users", "write_files", "runcmd"}  # The schema lets a misspelt key through.
    result = schema_check(stack, data.text)
    assert result.code == 0, result.err
    assert "write_files" in schema_check(stack, data.text.replace('"path":', '"file":')).err


@pytest.mark.parametrize("host", ["member", "bastion"])
def test_the_user_data_installs_the_programs_and_starts_its_services(fleet, stack, tmp_path, host):
    data, root = getattr(fleet, host), tmp_path / "root"
    result = data.boot(root)
    assert result.returncode == 0, result.stderr
    installed = {link.name: stack.call(link).out for link in root.glob("usr/local/bin/*")}
    assert installed == {"tfkeep": "bin/tfkeep\n", "etcd": "etcd\n", "etcdctl": "etcdctl\n"}
    assert (root / "opt/tfkeep/lib/library.so").exists()
    assert set(re.findall(r"^enable --now .*?(\S+)\.service$", result.stdout, re.MULTILINE)) == set(data.units)


def test_a_wrong_checksum_installs_nothing_and_starts_nothing(fleet, tmp_path, monkeypatch):
    monkeypatch.setitem(fleet.downloads.files, "/etcd.tar.gz", archive_of("etcd", "etcdctl", "more"))
    result = fleet.member.boot(tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert "etcd: the download's SHA-256 is" in result.stderr
    assert [*tmp_path.glob("opt/*"), *tmp_path.glob("usr/local/bin/*")] == []


def test_the_proxy_serves_plain_etcdctl_and_takes_a_renewed_certificate(fleet, stack, tmp_path):
    """Runs the unit's command against a real etcd. Only the ports and the folder differ."""
    authority, port = Authority(tmp_path / "authority"), free_port()
    stack.write("ca.pem", Path(authority.file).read_text())

    def renew(issuer):
        stack.write("next.pem", "".join(Path(file).read_text() for file in issuer.issue("bastion")))
        (stack / "next.pem").replace(stack / "client.pem")

    def is_healthy():
        health = ("etcdctl", f"--endpoints=127.0.0.1:{port}", "--command-timeout=2s", "endpoint", "health")
        return stack.call(*health, code=None).code == 0

    with Etcd(tmp_path / "etcd", authority) as etcd:
        command = fleet.bastion.units["etcd-proxy"].command
        assert "--listen-addr=127.0.0.1:2379" in command
        for there, here in {
            "/usr/local/bin/": "",
            "https://localhost:2379": f"https://127.0.0.1:{etcd.tls_port}",
            "=127.0.0.1:2379": f"=127.0.0.1:{port}",
            "/var/lib/tfkeep-client-cert": str(stack.path),
        }.items():
            command = [word.replace(there, here) for word in command]
        renew(Authority(tmp_path / "stranger"))
        with server(command, port, tmp_path / "proxy.log", etcd.env):
            assert not is_healthy()
            renew(authority)
            wait_until(is_healthy, "the proxy to use the new certificate")


def refused_plan(fleet, *options):
    fleet.write()
    return " ".join(fleet.stack.bare("plan", "-refresh=false", "-no-color", *options, code=1).err.split())


def check_guards(fleet):
    """Takes two plans, because a plan stops before the resources that depend on a refused one."""
    for guarded in (["aws_autoscaling_group.this"], ["aws_kms_key.main", "aws_s3_bucket.sealed"]):
        refusal = refused_plan(fleet, *(f"-replace=module.etcd.{each}" for each in guarded))
        for each in guarded:
            assert f"module.etcd.{each} has lifecycle.prevent_destroy" in refusal


def check_endpoint(fleet):
    elb = fleet.client("elbv2")
    [balancer] = elb.describe_load_balancers()["LoadBalancers"]
    assert (balancer["Type"], balancer["Scheme"], len(balancer["AvailabilityZones"])) == ("network", "internal", 3)
    [listener] = elb.describe_listeners(LoadBalancerArn=balancer["LoadBalancerArn"])["Listeners"]
    [targets] = elb.describe_target_groups()["TargetGroups"]
    assert (listener["Protocol"], listener["Port"]) == (targets["Protocol"], targets["Port"]) == ("TCP", 2379)
    assert targets["HealthCheckProtocol"] == "TCP"
    assert fleet.group()["TargetGroupARNs"] == [listener["DefaultActions"][0]["TargetGroupArn"]]
    assert fleet.outputs["etcd"]["endpoint"] == f"https://{balancer['DNSName']}:2379"
    assert fleet.cluster_toml["hostnames"] == [balancer["DNSName"]]
    assert f"--endpoints={fleet.outputs['etcd']['endpoint']}" in fleet.bastion.units["etcd-proxy"].command
    assert {rule[1:] for rule in rules_of(fleet) if rule[0] == f"{GROUP}-balancer"} == {
        ("from", f"{GROUP}-client", 2379),
        ("from", "192.0.2.0/24", 2379),
        ("to", f"{GROUP}-member", 2379),
    }


@pytest.mark.soak
def test_the_life_of_a_cluster_with_its_slow_parts(tmp_path, cli_config):
    slow = {"size": 5, "load_balancer": True, "old_object_days": 7, "client_cidrs": ["192.0.2.0/24"]}
    with applied_fleet(tmp_path / "fleet", cli_config, "terraform", **slow) as fleet:
        check_endpoint(fleet)
        check_guards(fleet)
        s3, sealed = fleet.client("s3"), fleet.outputs["etcd"]["sealed_bucket"]
        [rule] = s3.get_bucket_lifecycle_configuration(Bucket=sealed)["Rules"]
        assert rule["NoncurrentVersionExpiration"] == {"NoncurrentDays": 7}
        assert rule["Expiration"] == {"ExpiredObjectDeleteMarker": True}

        inputs = fleet.config["module"]["etcd"]
        subnets = inputs["subnet_ids"]
        network = fleet.outputs["network"]
        inputs["subnet_ids"] = [network["public_subnet_ids"][0], network["private_subnet_ids"]["private"][0]]
        assert "a zone of its own" in refused_plan(fleet)

        # moto cannot launch from a template's second version, so the group shrinks but never grows.
        founders = set(fleet.instances())
        inputs |= {"subnet_ids": subnets, "size": 3, "force_destroy": True}
        fleet.config["module"]["network"] |= {"private_tiers": ["private", "web"], "nat": "single"}
        del fleet.config["module"]["bastion"]["etcd_proxy"]
        fleet.apply()
        group = fleet.group()
        assert (group["DesiredCapacity"], group["LaunchTemplate"]["Version"]) == (3, "2")
        assert (set(fleet.instances()), len(founders)) == (founders, 5)
        assert "NoDeletion" not in denials_of(fleet)
        tiers = fleet.outputs["network"]["private_subnet_ids"]
        assert tiers["private"] == network["private_subnet_ids"]["private"]
        assert len({routes_of(fleet.client("ec2"), subnet)[1]["NatGatewayId"] for subnet in tiers["web"]}) == 1
        role = fleet.outputs["bastion"]["role_name"]
        assert fleet.client("iam").list_attached_role_policies(RoleName=role)["AttachedPolicies"] == []

        # The provider lifts the protection after it has set the size to 0, and moto, unlike AWS, does not look again.
        fleet.client("autoscaling").set_instance_protection(
            AutoScalingGroupName=GROUP, InstanceIds=[each.id for each in founders], ProtectedFromScaleIn=False
        )
        s3.put_object(Bucket=sealed, Key="etcd/snapshot", Body=b"sealed")
        fleet.config = {"provider": fleet.config["provider"]}
        fleet.write()
        fleet.stack.bare(*APPLY, "-parallelism=30")
        assert (s3.list_buckets()["Buckets"], fleet.instances()) == ([], [])
