"""examples/platform on moto, with each instance a container that boots from its own user data."""

import collections
import contextlib
import dataclasses
import ipaddress
import json
import ssl
from pathlib import Path

from harness import instance_metadata, needs
from harness.certificates import Authority
from harness.container import Container
from harness.downloads import Downloads, archive_with
from harness.host_image import host_image
from harness.mock_aws import REGION
from harness.platform_example import ETCD_NAME, QUICK, SERVER_NAME, Host, empty_platform
from harness.proxy import Proxy
from harness.vpc import Vpc

ETCD_PORT, SERVER_PORT = 2379, 8443
DOWNLOADS_NAME = "downloads.test"
AWS, DOWNLOADS = Host("aws", "192.0.2.10"), Host("downloads", "192.0.2.11")

# What QUICK leaves out of the cluster, and the bastion's proxy, which the example lacks.
WHOLE_CLUSTER = {
    "examples/platform/whole_override.tf": f"""
        module "etcd" {{
          size    = 3
          grace   = "15s"
          clients = ["server", "bastion"]
        }}
        module "bastion" {{
          etcd_proxy = {{
            client = merge(module.etcd.clients["bastion"], {{ endpoint = "https://{ETCD_NAME}:{ETCD_PORT}" }})
            tfkeep = var.tfkeep
            etcd   = module.etcd.etcd
          }}
        }}
    """
}


class _Service(Proxy):
    """A proxy on a listener of a `Vpc`, with TLS if it has a `context`."""

    def __init__(self, listener, context=None, **options):
        super().__init__(**options)
        self._server.socket.close()
        self._server.socket = (
            context.wrap_socket(listener, server_side=True, do_handshake_on_connect=False) if context else listener
        )


class BootedPlatform:
    """The hosts reach moto and the archives by HTTPS on port 443, through their security groups.

    They use AWS's own names, which their /etc/hosts leads to stand-ins in the `Vpc`. They trust only the test's CA.
    `containers` holds those that are running, by their `Host`'s name, which is the instance's id.
    """

    def __init__(self, platform, downloads, folder, ending):
        self.platform = platform
        self.containers = {}
        self._image = host_image()
        self._downloads = downloads
        self._folder = folder
        self._ending = ending

    def apply_management(self, tarball):
        """The guide's first step, and then a network in which no instance has booted yet."""
        programs = [Path(needs.program("etcdutl")).with_name(name) for name in ("etcd", "etcdctl", "etcdutl")]
        archives = {"tfkeep": tarball.read_bytes(), "etcd": archive_with(programs)}
        inputs = {
            name: self._downloads.offer(f"/{name}.tar.gz", body) | {"url": f"https://{DOWNLOADS_NAME}/{name}.tar.gz"}
            for name, body in archives.items()
        }
        self.platform.apply(self.platform.checkout("booted", inputs, QUICK | WHOLE_CLUSTER))
        s3 = self.platform.client("s3")
        buckets = [each["Name"] for each in s3.list_buckets()["Buckets"]]
        for bucket in buckets:
            s3.delete_bucket_policy(Bucket=bucket)  # They forbid the plain HTTP on the last hop to moto.
        self._connect(buckets)

    def apply_groups(self, hosts, ca_pem):
        """The guide's third step. moto forgets some settings, and a refresh would set them again."""
        self.platform.stack.write("ca.pem", ca_pem)
        self.platform.stack.write("second.auto.tfvars.json", json.dumps({"hosts": hosts}))
        self.platform.stack.apply("-parallelism=30", "-refresh=false")

    def _connect(self, buckets):
        self._spare_addresses = reversed(list(ipaddress.ip_network(self._vpc_cidr()).hosts()))
        servers = self.spare_host("server-balancer", "platform-tfkeep-balancer")
        # Without its load balancer, etcd has no group for one. The members' own is open to clients and to members.
        members = self.spare_host("etcd-balancer", "platform-etcd-member")
        services = ("ec2", "kms", "sts", "s3", *(f"{bucket}.s3" for bucket in buckets))
        outside = {f"{each}.{REGION}.amazonaws.com": AWS.address for each in services}
        outside[DOWNLOADS_NAME] = DOWNLOADS.address
        names = outside | {SERVER_NAME: servers.address, ETCD_NAME: members.address, "localhost": "127.0.0.1"}
        self.vpc = self._ending.enter_context(Vpc(self._folder, [AWS, DOWNLOADS, servers, members], names))

        authority = Authority(self._folder / "authority")
        self._shared = {"/etc/hosts": self.vpc.names_file, "/etc/ssl/certs/ca-certificates.crt": authority.file}
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*authority.issue("outside", *outside))
        for host, url in ((AWS, self.platform.address), (DOWNLOADS, f"http://127.0.0.1:{self._downloads.server_port}")):
            self._ending.enter_context(_Service(self.vpc.listen(host.name, 443), context, upstream=url))
        self._targets = {"tfkeep": collections.deque(), "etcd": collections.deque()}
        self._balance(servers, SERVER_PORT, self._targets["tfkeep"])
        self._balance(members, ETCD_PORT, self._targets["etcd"])

    def _balance(self, balancer, port, targets):
        """The stand-in for a load balancer takes the running targets in turn, and passes over a closed port."""

        def connect():
            targets.rotate()
            for name in list(targets):
                with contextlib.suppress(ConnectionRefusedError):
                    return self.vpc.connect(balancer.name, name, port)
            raise ConnectionRefusedError

        self.vpc.relay(self.vpc.listen(balancer.name, port), connect)

    def _vpc_cidr(self):
        [vpc] = self.platform.client("ec2").describe_vpcs(VpcIds=[self._bastion_instance()["VpcId"]])["Vpcs"]
        return vpc["CidrBlock"]

    def _bastion_instance(self):
        named = [{"Name": "tag:Name", "Values": ["platform-bastion"]}]
        [reservation] = self.platform.client("ec2").describe_instances(Filters=named)["Reservations"]
        return reservation["Instances"][0]

    def spare_host(self, name, *groups):
        """One that the example does not make, in the security groups of those names."""
        named = [{"Name": "tag:Name", "Values": groups}]
        found = self.platform.client("ec2").describe_security_groups(Filters=named)["SecurityGroups"]
        return Host(name, str(next(self._spare_addresses)), [each["GroupId"] for each in found], f"i-{name}")

    def instances(self, group):
        """The hosts that an autoscaling group has now."""
        self.platform.forget()
        launched = [host for host in self.platform.launched() if host.name.rpartition("-")[0] == group]
        return [dataclasses.replace(host, name=host.instance_id) for host in launched]

    def bastion(self):
        instance = self._bastion_instance()
        name, groups = instance["InstanceId"], [each["GroupId"] for each in instance["SecurityGroups"]]
        found = self.platform.client("ec2").describe_instance_attribute(InstanceId=name, Attribute="userData")
        template = {"UserData": found["UserData"]["Value"], "IamInstanceProfile": instance["IamInstanceProfile"]}
        return Host(name, instance["PrivateIpAddress"], groups, name, template)

    def boot(self, host, shared=None):
        """Gives the container without waiting for it. A host with no template has no user data and no role."""
        self.vpc.add(host)
        self.platform.forget()
        self.vpc.enforce(self.platform.security_groups)
        self.vpc.add_loopback_address(host.name, instance_metadata.ADDRESS)
        metadata = instance_metadata.InstanceMetadata(host)
        if host.template:
            metadata.set_user_data(host.user_data.text)
            metadata.set_role(self.platform.role_of(host)["RoleName"], self.platform.credentials_of(host))
        listener = self.vpc.listen(host.name, 80, instance_metadata.ADDRESS)
        self._ending.enter_context(_Service(listener, upstream="", hook=metadata))
        folder = self._folder / host.name
        container = Container(self.vpc.network_of(host.name), self._image, folder, self._shared | (shared or {}))
        self.containers[host.name] = self._ending.enter_context(container)
        return container

    def boot_group(self, group):
        """Boots those of its instances that are new, and gives the containers of all, by address."""
        hosts = self.instances(group)
        for host in hosts:
            if host.name not in self.containers:
                self.boot(host)
                self._targets.get(group, []).append(host.name)
        return {host.address: self.containers[host.name] for host in hosts}

    def terminate(self, group, address):
        """As if its hardware had failed. moto launches the replacement at once."""
        [name] = [host.name for host in self.instances(group) if host.address == address]
        self._targets[group].remove(name)
        self.containers.pop(name).pull_the_plug()
        self.vpc.unplug(name)
        self.platform.client("autoscaling").terminate_instance_in_auto_scaling_group(
            InstanceId=name, ShouldDecrementDesiredCapacity=False
        )


@contextlib.contextmanager
def booted_platform(folder, cli_config, tarball):
    """Management is applied, with `tarball` as its archive of tfkeep."""
    needs.containers()
    with contextlib.ExitStack() as ending:
        platform = ending.enter_context(empty_platform(folder / "platform", cli_config))
        booted = BootedPlatform(platform, ending.enter_context(Downloads()), folder, ending)
        booted.apply_management(tarball)
        yield booted
