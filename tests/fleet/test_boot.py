"""The modules' user data and the packaged units, under real cloud-init and systemd."""

import functools
import os
import shutil
import subprocess
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import needs
from harness.booted_platform import booted_platform
from harness.confinement import EVERY_RESTRICTION, restrictions_of
from harness.platform_example import SERVER_NAME
from harness.processes import wait_until

pytestmark = [pytest.mark.soak, pytest.mark.xdist_group("boot")]

CHECKOUT = Path(__file__).resolve().parents[2]
SERVER_DATA = "/var/lib/tfkeep-server"
CLUSTER = ("sudo", "tfkeep", "cluster")  # As the module's README tells an operator.

# The provider comes as an archive, so the agent's engine has to run it from the unit's state directory.
PROVIDER = "providers.test/local/random"
APP = """
terraform {
  required_providers {
    random = { source = "%s" }
  }
  cloud {
    hostname     = "%s"
    organization = "default"
    workspaces { name = "app" }
  }
}
resource "random_pet" "name" { prefix = "%s" }
output "name" { value = random_pet.name.id }
"""

BUNDLE = """#!/bin/sh
set -eu
sleep infinity >/dev/null 2>&1 &
echo $! >"$HOME/daemon.pid"
jq --raw-output .app.name "$TFKEEP_OUTPUTS" >/etc/name.new && mv /etc/name.new /etc/name
"""


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    needs.containers()
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run([CHECKOUT / "dev", "package", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def platform(tmp_path_factory, cli_config, packages):
    with booted_platform(tmp_path_factory.mktemp("boot"), cli_config, *packages.glob("*.tar.gz")) as platform:
        yield platform


def wait_for_voters(members):
    """Until each of these containers, by address, sees that they are the whole cluster. Gives the leader's."""
    seen = {}

    def is_whole(member):
        result = member.call(*CLUSTER, "status", "--json", code=None)
        assert result.code != 1 or "knows no cluster" in result.err, result.err
        if result.code != 0:
            return False
        seen.update(result.json())
        return {each["address"] for each in seen["hosts"] if each["role"] != "none"} == set(members)

    for member in members.values():
        member.wait_until_booted()
    for address, member in members.items():
        wait_until(functools.partial(is_whole, member), f"{address} to see a whole cluster", pause=1)
    return seen["leader"]


class Server:
    """A container that serves at `address` from the folder `data`, once it is ready."""

    def __init__(self, container, address, data):
        self.container, self.address, self.data = container, address, data
        container.wait_until_booted()
        ready = ("curl", "--fail", "--cacert", f"{data}/ca.pem", "https://127.0.0.1:8443/readyz")
        wait_until(lambda: container.call(*ready, code=None).code == 0, "the server", pause=1)
        self.ca = container.read(f"{data}/ca.pem")
        self.token = container.read(f"{data}/admin-token").strip()

    def admin(self, *arguments):
        return self.container.call("tfkeep", "admin", *arguments, "--data", self.data)


@pytest.fixture(scope="module")
def servers(platform):
    """They boot before the cluster that they need, as they may on AWS."""
    containers = platform.boot_group("tfkeep").values()
    for each in containers:
        each.wait_until_booted()
    wait_for_voters(platform.boot_group("etcd"))
    return [Server(each, f"{SERVER_NAME}:8443", SERVER_DATA) for each in containers]


@pytest.fixture(scope="module")
def boot_with_package(platform, packages, tmp_path_factory):
    """Boots a host with no user data that may reach the servers. It has tofu and a provider, and installs the .deb."""
    mirror = tmp_path_factory.mktemp("mirror")
    [program] = Path(os.environ["TFKEEP_TEST_PLUGINS"]).glob("*/hashicorp/random/*/*/terraform-provider-*")
    (mirror / PROVIDER).mkdir(parents=True)
    version, system = program.parts[-3:-1]
    with zipfile.ZipFile(mirror / PROVIDER / f"terraform-provider-random_{version}_{system}.zip", "w") as archive:
        archive.write(program, program.name)
    (mirror / "cli.tfrc").write_text('provider_installation {\n  filesystem_mirror { path = "/srv/mirror" }\n}\n')
    mirror.chmod(0o755)
    [deb] = packages.glob("*.deb")
    shared = {"/srv/tfkeep.deb": deb, "/srv/mirror": mirror, "/usr/local/bin/tofu": shutil.which("tofu")}

    def boot(name):
        host = platform.boot(platform.spare_host(name, "platform-tfkeep-client"), shared)
        host.wait_until_booted()
        host.call("dpkg", "--install", "/srv/tfkeep.deb")
        return host

    return boot


def start_agent(host, server):
    """As the unit's first lines say. The agent takes the runs of a new workspace, `app`."""
    server.admin("pool", "create", "private")
    server.admin("workspace", "create", "app", "--pool", "private", "--engine", "tofu")
    settings = {
        "TFKEEP_ADDRESS": f"https://{server.address}",
        "TFKEEP_AGENT_TOKEN": server.admin("pool", "token", "private").out.strip(),
        "TFKEEP_AGENT_CA_FILE": "/etc/tfkeep/ca.pem",
        "TF_CLI_CONFIG_FILE": "/srv/mirror/cli.tfrc",
    }
    host.write("/etc/tfkeep/ca.pem", server.ca)
    host.write("/etc/tfkeep/agent.env", "".join(f"{name}={value}\n" for name, value in settings.items()), mode="600")
    host.call("useradd", "--system", "tfkeep-agent")
    host.call("systemctl", "enable", "--now", "tfkeep-agent")


def last_run(server):
    return server.admin("run", "list", "app", "--json").json()[0]


def apply(host, server, prefix):
    """Root on the agent's host asks for a remote apply. Gives the output, which starts with `prefix`."""
    host.write("/root/app/main.tf", APP % (PROVIDER, server.address, prefix))
    credentials = f'credentials "{server.address}" {{ token = "{server.token}" }}\n'
    host.write("/root/cli.tfrc", host.read("/srv/mirror/cli.tfrc") + credentials)
    variables = ("HOME=/root", "TF_CLI_CONFIG_FILE=/root/cli.tfrc", "SSL_CERT_FILE=/etc/tfkeep/ca.pem")
    tofu = ("env", *variables, "tofu", "-chdir=/root/app")
    host.call(*tofu, "init", "-input=false")
    host.call(*tofu, "apply", "-auto-approve", "-no-color")
    run = last_run(server)
    assert (run["status"], run["agent"]) == ("applied", host.read("/etc/hostname").strip())
    name = host.call(*tofu, "output", "-raw", "name").out
    assert name.startswith(f"{prefix}-")
    return name


@pytest.fixture(scope="module")
def agent(servers, boot_with_package):
    host = boot_with_package("agent")
    start_agent(host, servers[0])
    apply(host, servers[0], "first")
    return host


@pytest.fixture(scope="module")
def node(platform, servers, agent):
    """Its bundle copies the output of `app` to /etc/name."""
    servers[0].container.write("/root/bundle/run", BUNDLE, mode="755")
    iam_role = platform.platform.outputs["iam_role_prefix"] + "web"
    servers[0].admin("role", "push", "web", "/root/bundle", "--iam-role", iam_role, "--output", "app:name")
    platform.apply_groups({"web": 1}, servers[0].ca)
    [host] = platform.boot_group("web").values()
    host.wait_until_booted()
    wait_until(lambda: host.read("/etc/name"), "the bundle to run", pause=0.5)
    return host


def check_a_change_reaches_the_node(servers, agent, node, prefix):
    name = apply(agent, servers[0], prefix)
    wait_until(lambda: node.read("/etc/name") == f"{name}\n", "the new output", pause=0.5)


def test_three_members_form_a_cluster_that_both_servers_use(platform, servers):
    assert len(platform.boot_group("etcd")) == 3
    first, second = servers
    first.admin("org", "create", "made-on-the-first")
    assert "made-on-the-first" in second.admin("org", "list").out
    assert first.ca == second.ca


def test_the_bastions_proxy_shows_plain_etcdctl_what_the_servers_stored(platform, servers):
    bastion = platform.boot(platform.bastion())
    bastion.wait_until_booted()
    wait_until(lambda: bastion.call("etcdctl", "endpoint", "health", code=None).code == 0, "the proxy", pause=1)
    assert "tfkeep-server" in bastion.call("etcdctl", "get", "--from-key", "--keys-only", "").out
    assert restrictions_of(bastion, "etcd-proxy") == EVERY_RESTRICTION


def test_what_an_agent_applies_reaches_a_node(platform, servers, agent, node):
    assert node.read("/etc/name").startswith("first-")
    check_a_change_reaches_the_node(servers, agent, node, "second")
    listed = servers[1].admin("node", "list", "--json").json()
    assert [(each["name"], each["role"]) for each in listed] == [(platform.instances("web")[0].instance_id, "web")]


def test_every_service_but_the_node_is_confined(platform, servers, agent, node):
    member, *_ = platform.boot_group("etcd").values()
    server = servers[0].container
    confined = {"tfkeep-cluster": member, "tfkeep-server": server, "tfkeep-client-cert": server, "tfkeep-agent": agent}
    for unit, host in confined.items():
        assert restrictions_of(host, unit) == EVERY_RESTRICTION, unit
    assert restrictions_of(node, "tfkeep-node") == set()


def test_what_a_bundle_started_outlives_a_restart_of_the_node(node):
    daemon = node.read("/root/daemon.pid").strip()
    node.call("systemctl", "restart", "tfkeep-node")
    assert node.read(f"/proc/{daemon}/comm") == "sleep\n"


def member_ids(members):
    """By address, as etcd itself lists them."""
    address, member = next(iter(members.items()))
    member.call(*CLUSTER, "client-cert", "tester", "--out", "/root/tester")
    files = ("--cacert=/root/tester/ca.pem", "--cert=/root/tester/client.pem", "--key=/root/tester/client.pem")
    listed = member.call("etcdctl", f"--endpoints=https://{address}:2379", *files, "member", "list", "-wjson").json()
    return {urlsplit(each["peerURLs"][0]).hostname: each["ID"] for each in listed["members"]}


def test_the_leader_comes_back_from_a_reboot_as_the_same_member(platform, servers, agent, node):
    members = platform.boot_group("etcd")
    leader, before = members[wait_for_voters(members)], member_ids(members)
    leader.reboot()
    wait_for_voters(members)
    assert member_ids(members) == before
    assert "tfkeep-cluster.service: Deactivated successfully" in leader.journal("--boot=-1")
    check_a_change_reaches_the_node(servers, agent, node, "rebooted")


def test_a_new_instance_takes_the_place_of_a_lost_leader(platform, servers, agent, node):
    members = platform.boot_group("etcd")
    leader, before = wait_for_voters(members), member_ids(members)
    platform.terminate("etcd", leader)
    members = platform.boot_group("etcd")
    wait_for_voters(members)
    after = member_ids(members)
    assert (len(after), after.keys()) == (3, members.keys())
    assert before.items() - after.items() == {(leader, before[leader])}
    check_a_change_reaches_the_node(servers, agent, node, "replaced")


def test_a_server_serves_again_after_a_reboot(servers, agent):
    server = servers[1]
    server.container.reboot()
    assert "app" in Server(server.container, server.address, server.data).admin("workspace", "list").out


def test_the_packaged_server_and_agent_work_together_and_after_a_reboot(boot_with_package):
    host = boot_with_package("alone")
    host.call("systemctl", "enable", "--now", "tfkeep-server")
    server = Server(host, "127.0.0.1:8443", "/var/lib/tfkeep")
    assert restrictions_of(host, "tfkeep-server") == EVERY_RESTRICTION
    assert "AGE-SECRET-KEY-" in host.read("/var/lib/tfkeep-key/tfkeep/key.txt")
    start_agent(host, server)
    apply(host, server, "before")

    host.reboot()
    server = Server(host, server.address, server.data)
    apply(host, server, "after")
    assert "1 added, 0 changed, 1 destroyed" in server.admin("run", "log", last_run(server)["id"]).out
    for unit in ("tfkeep-server", "tfkeep-agent"):
        assert f"{unit}.service: Deactivated successfully" in host.journal("--boot=-1")
