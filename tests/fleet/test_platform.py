"""examples/platform on moto: what it creates, what its security groups let through, and its hosts at work."""

import itertools
import json
import shutil

import pytest
from harness.machine import BACKEND_FILE
from harness.platform_example import EXAMPLE, ROLES, SECOND_INPUTS, SERVER_NAME, empty_platform
from harness.processes import wait_until
from harness.running_platform import SERVER_DATA, SERVERS, running_platform
from harness.user_data import schema_check
from harness.vpc import Vpc

pytestmark = pytest.mark.xdist_group("platform")

NODE = "tfkeep-node"
NODE_CA = "/etc/tfkeep/ca.pem"
NODES = ("web-1", "web-2", "worker-1", "combined-1")
APP = {"web_image": "web:1", "worker_image": "worker:1", "database_url": "postgres://app:pa$s 'w\"ord@db/app"}
CONTAINERS = {"web": ["web"], "worker": ["worker"], "combined": ["web", "worker"]}


@pytest.fixture(scope="module")
def platform(tmp_path_factory, cli_config):
    with empty_platform(tmp_path_factory.mktemp("platform"), cli_config) as platform:
        platform.apply_quickly()
        yield platform


def test_the_first_step_needs_no_ca_and_makes_no_application_host(platform):
    """A plan of the example as it is, with the load balancers that the applied one lacks."""
    stack = platform.checkout("first-step", {}, {})
    stack.bare("init", "-input=false")
    stack.bare("plan", "-input=false", "-out=plan")
    planned = {
        each["address"]: each["change"] for each in stack.bare("show", "-json", "plan").json()["resource_changes"]
    }
    modules = {address.split(".")[1] for address in planned}
    assert modules == {"state_store", "network", "bastion", "etcd", "management"}
    balancer, listener, targets = (
        planned[f"module.management.{kind}.this[0]"]["after"]
        for kind in ("aws_lb", "aws_lb_listener", "aws_lb_target_group")
    )
    assert (balancer["internal"], balancer["load_balancer_type"]) == (True, "network")
    assert (listener["protocol"], listener["port"]) == (targets["protocol"], targets["port"]) == ("TCP", 8443)
    assert [(each["protocol"], each["path"]) for each in targets["health_check"]] == [("HTTPS", "/readyz")]


def test_management_has_subnets_of_its_own_in_three_zones(platform):
    subnets = {name: set(group["VPCZoneIdentifier"].split(",")) for name, group in platform.groups.items()}
    assert subnets["tfkeep"] == subnets["etcd"]
    assert subnets["web"] == subnets["worker"] == subnets["combined"]
    assert not subnets["tfkeep"] & subnets["web"]
    described = platform.client("ec2").describe_subnets(SubnetIds=list(subnets["tfkeep"]))["Subnets"]
    assert len({each["AvailabilityZone"] for each in described}) == 3
    assert platform.groups["tfkeep"]["MinSize"] == 2


@pytest.mark.parametrize("role", ROLES)
def test_a_group_has_the_announced_iam_role_which_only_ec2_assumes_and_which_grants_nothing(platform, role):
    iam, found = platform.client("iam"), platform.role_of(platform.hosts[f"{role}-1"])
    assert found["Arn"] == platform.outputs["iam_role_prefix"] + role
    assert [each["Principal"] for each in found["AssumeRolePolicyDocument"]["Statement"]] == [
        {"Service": "ec2.amazonaws.com"}
    ]
    assert iam.list_role_policies(RoleName=found["RoleName"])["PolicyNames"] == []
    assert iam.list_attached_role_policies(RoleName=found["RoleName"])["AttachedPolicies"] == []


def test_the_servers_may_use_what_their_user_data_names(platform):
    iam, host = platform.client("iam"), platform.hosts["tfkeep-1"]
    role, settings = platform.role_of(host)["RoleName"], host.user_data.units["tfkeep-server"].environment
    blobs = settings["TFKEEP_BLOBS"].replace("s3://", "arn:aws:s3:::")
    statements = iam.get_role_policy(RoleName=role, PolicyName="store")["PolicyDocument"]["Statement"]
    assert {(*each["Resource"], *each["Action"]) for each in statements} == {
        (f"{blobs}/*", "s3:GetObject", "s3:PutObject", "s3:DeleteObject"),
        (blobs.partition("/")[0], "s3:ListBucket"),
        (settings["TFKEEP_KEYS"].removeprefix("awskms://"), "kms:Encrypt", "kms:Decrypt"),
    }
    attached = iam.list_attached_role_policies(RoleName=role)["AttachedPolicies"]
    assert [each["PolicyName"] for each in attached] == ["platform-etcd-client-server"]


@pytest.mark.parametrize(
    ("name", "services"),
    [
        ("tfkeep-1", {"tfkeep-client-cert": ("tfkeep", "mixed"), "tfkeep-server": ("tfkeep", "mixed")}),
        *((f"{role}-1", {NODE: (None, "process")}) for role in ROLES),
    ],
)
def test_a_host_is_private_and_installs_only_tfkeep(platform, stack, tmp_path, name, services):
    template, data = platform.hosts[name].template, platform.hosts[name].user_data
    metadata = template["MetadataOptions"]
    assert (metadata["HttpTokens"], metadata["HttpPutResponseHopLimit"]) == ("required", 1)
    assert not template["NetworkInterfaces"][0]["AssociatePublicIpAddress"]
    assert template["BlockDeviceMappings"][0]["Ebs"]["Encrypted"]

    checked = schema_check(stack, data.text)
    assert checked.code == 0, checked.err
    booted = data.boot(tmp_path / "root")
    assert booted.returncode == 0, booted.stderr
    assert [link.name for link in tmp_path.glob("root/usr/local/bin/*")] == ["tfkeep"]
    assert {key: (unit.settings.get("User"), unit.settings["KillMode"]) for key, unit in data.units.items()} == services


def test_the_permitted_paths_connect_and_no_other_does(platform, tmp_path):
    """Every host listens on every port that a rule names, and on one that none does."""
    permissions = [
        each
        for group in platform.security_groups.values()
        for each in group["IpPermissions"] + group["IpPermissionsEgress"]
    ]
    ports = {5432, 22, 443, 2379, 2380, 8080, 8443} | {each["ToPort"] for each in permissions if each.get("ToPort")}
    outside = ("office", "visitor", "stranger")
    pairs = [pair for pair in itertools.permutations(platform.hosts, 2) if not set(pair) <= set(outside)]
    paths = [(*pair, port) for pair in pairs for port in ports]
    with Vpc(tmp_path, platform.hosts.values()) as vpc:
        for name, port in itertools.product(platform.hosts, ports):
            vpc.listen(name, port)
        assert all(vpc.reaches(*path) for path in paths)
        vpc.enforce(platform.security_groups)
        reached = {path for path in paths if vpc.reaches(*path)}

    instances = ("etcd-1", *SERVERS, *NODES)
    permitted = [
        (["office"], ["bastion"], [22]),
        (["bastion"], instances, [22]),
        (["bastion", "agent", *NODES], ["balancer"], [8443]),
        (["balancer", "monitor"], SERVERS, [8443]),
        (SERVERS, ["etcd-1"], [2379]),
        (["worker-1"], ["web-1", "web-2"], [8080]),
        (["visitor"], ["web-1", "web-2", "combined-1"], [8080]),
        (["bastion", "agent", *instances], outside, [443]),
        (["agent"], outside, [8443]),  # ecs-agents opens its server's port to any address.
    ]
    assert reached == {path for each in permitted for path in itertools.product(*each)}


@pytest.fixture(scope="module")
def running(platform, tmp_path_factory):
    """Management is up, and the bundles are pushed as the guide has it."""
    with running_platform(platform, tmp_path_factory.mktemp("running")) as running:
        running.apply_app(**APP)
        for role, containers in CONTAINERS.items():
            outputs = [f"--output=app:{name}" for name in ("database_url", *(f"{each}_image" for each in containers))]
            iam_role = platform.outputs["iam_role_prefix"] + role
            running.admin(
                "role", "push", role, EXAMPLE / "bundles", f"--entry={role}.sh", "--iam-role", iam_role, *outputs
            )
        yield running


def boot(running, name):
    """With the servers' CA in place of the one that was applied."""
    host = running.host(name)
    shutil.copy(running.ca, host.file(NODE_CA))
    host.start(NODE)
    return host


def check_configured(running, name):
    role, host = name.partition("-")[0], running.host(name)

    def reported():
        nodes = running.admin("node", "list", "--json").json()
        instance = running.platform.hosts[name].instance_id
        return [(each["role"], each["version"]) for each in nodes if each["name"] == instance and each["version"]]

    wait_until(lambda: any(f'"{word}"' in host.log(NODE) for word in ("applied", "failed")), name)
    assert host.docker.images() == {each: running.app[f"{each}_image"] for each in CONTAINERS[role]}, host.log(NODE)
    assert all(each["env"] == {"DATABASE_URL": APP["database_url"]} for each in host.docker.containers().values())
    outputs = json.loads(host.file(f"/var/lib/{NODE}/current/outputs.json").read_text())
    assert set(outputs["app"]) == {"database_url", *(f"{each}_image" for each in CONTAINERS[role])}
    wait_until(reported, "its report")
    assert reported() == [(role, 1)]


def test_the_servers_share_an_authority_and_write_only_where_their_units_may(running):
    for name in SERVERS:
        host = running.host(name)
        assert host.file(f"{SERVER_DATA}/ca.pem").read_text() == running.ca.read_text()
        assert not host.file("/nonexistent").exists()


def test_a_host_trusts_only_the_applied_ca_and_then_configures_itself(running):
    host = running.host("web-1")
    assert host.file(NODE_CA).read_text() == (running.platform.stack / "ca.pem").read_text()
    assert running.platform.outputs["address"] == f"https://{SERVER_NAME}:8443"
    host.start(NODE)
    wait_until(lambda: "trying again" in host.log(NODE), "a refusal")
    assert "Check --ca-file" in host.log(NODE)
    host.kill()
    assert host.docker.calls() == []
    boot(running, "web-1")
    check_configured(running, "web-1")


@pytest.mark.parametrize(("down", "name"), [("tfkeep-1", "worker-1"), ("tfkeep-2", "combined-1")])
def test_a_host_configures_itself_with_one_server_down(running, down, name):
    running.host(down).kill("tfkeep-server")
    try:
        wait_until(lambda: not running.vpc.reaches("balancer", down, 8443), "the server to end")
        boot(running, name)
        check_configured(running, name)
    finally:
        running.start_server(down)
        running.wait_for_server(down)


def test_a_new_image_in_the_workspace_reaches_a_running_host(running):
    host = boot(running, "web-2")
    check_configured(running, "web-2")
    running.apply_app(web_image="web:2")
    wait_until(lambda: host.docker.images() == {"web": "web:2"}, "the new image")


def test_each_role_allows_what_its_hosts_have_asked_of_aws(running):
    def actions_of(name):
        return running.aws.actions_of(running.platform.role_of(running.platform.hosts[name])["RoleName"])

    if not actions_of("web-1"):  # This test runs alone.
        boot(running, "web-1")
        check_configured(running, "web-1")
    running.aws.assert_all_allowed()
    assert actions_of("web-1") == {"sts:GetCallerIdentity"}
    assert {"s3:GetObject", "s3:PutObject", "kms:Decrypt"} <= actions_of("tfkeep-1") & actions_of("etcd-1")


def test_the_stacks_state_moves_into_the_store_that_it_made(platform, new_machine):
    """The guide's commands. A colleague then needs the checkout and AWS, and not the first machine's key."""
    stack, state = platform.stack, platform.stack.export()
    assert b"pool-token" not in state
    stack.write("tfkeep.toml", platform.outputs["tfkeep_toml"])
    for command in (["migrate", "--from", "default"], ["keys", "rotate"]):
        stack.run(*command)
    stack.git("add", "tfkeep.toml", BACKEND_FILE)
    stack.git("commit", "-m", "state")

    colleague = new_machine()
    colleague.env |= {name: value for name, value in platform.machine.env.items() if name.startswith("AWS_")}
    colleague.stack("clone", main=None).git("clone", stack.path.parents[1], ".")
    assert colleague.stack("clone/examples/platform", main=None).export() == state


@pytest.mark.soak
def test_the_example_as_it_is_applies_in_two_steps(tmp_path, cli_config):
    with empty_platform(tmp_path / "platform", cli_config, "terraform") as platform:
        stack = platform.checkout("whole", {}, {})
        stack.apply("-parallelism=30")
        stack.write("second.auto.tfvars.json", json.dumps(SECOND_INPUTS))
        platform.apply(stack, "-refresh=false")  # moto forgets some settings, and a refresh would set them again.

        elb = platform.client("elbv2")
        [balancer] = elb.describe_load_balancers(Names=["platform-tfkeep"])["LoadBalancers"]
        [listener] = elb.describe_listeners(LoadBalancerArn=balancer["LoadBalancerArn"])["Listeners"]
        assert balancer["SecurityGroups"] == platform.hosts["balancer"].groups
        assert platform.groups["tfkeep"]["TargetGroupARNs"] == [listener["DefaultActions"][0]["TargetGroupArn"]]
        assert balancer["DNSName"] in platform.hosts["tfkeep-1"].user_data.units["tfkeep-server"].command
        assert f"https://{balancer['DNSName']}:8443" in platform.hosts["web-1"].user_data.units[NODE].command
