"""The applied example's hosts, running: a real etcd, two real servers, and whichever nodes a test boots."""

import collections
import contextlib
import socket
from urllib.parse import urlsplit

from harness.booted import Booted
from harness.docker import Docker
from harness.iam_account import Account
from harness.iam_recorder import Recorder
from harness.machine import APPLY, Machine
from harness.platform_example import ETCD_NAME, EXAMPLE, SERVER_NAME
from harness.processes import wait_until
from harness.vpc import Vpc

SERVERS = ("tfkeep-1", "tfkeep-2")
SERVER_DATA = "/var/lib/tfkeep-server"


class RunningPlatform:
    """`operator` is a folder on a machine that has only a token, the CA, and a port forwarded through the bastion.

    The hosts reach moto through `aws`, which checks their calls against their roles.
    """

    def __init__(self, platform, vpc, folder, ending):
        self.platform = platform
        self.aws = ending.enter_context(Recorder(Account(platform.address, platform.bucket_policies)))
        self.vpc = vpc
        self.hosts = {}
        self.app = {}
        self._folder = folder
        self._ending = ending
        self._port = urlsplit(platform.outputs["address"]).port
        self._targets = collections.deque(SERVERS)

    def host(self, name):
        """Has its files, its instance's credentials, and moto on its loopback."""
        if name not in self.hosts:
            host, moto = self.platform.hosts[name], ("127.0.0.1", urlsplit(self.aws.url).port)
            self.vpc.relay(self.vpc.listen(name, moto[1], moto[0]), lambda: socket.create_connection(moto))
            docker = Docker(self._folder / f"{name}-programs")
            env = {"AWS_ENDPOINT_URL": self.aws.url, "AWS_EC2_METADATA_DISABLED": "true"}
            env |= {"HOME": str(self._folder / name / "nonexistent")} | docker.env | self.platform.credentials_of(host)
            self.hosts[name] = Booted(self.vpc, host, self._folder / name, env)
            self.hosts[name].docker = docker
            self._ending.callback(self.hosts[name].kill)
        return self.hosts[name]

    def start_server(self, name):
        self.host(name).start("tfkeep-server", "--sts-endpoint", self.aws.url)

    def wait_for_server(self, name):
        wait_until(lambda: self.vpc.reaches("balancer", name, self._port), name)
        wait_until(self.host(name).file(f"{SERVER_DATA}/address").exists, name)

    def _next_server(self):
        """The stand-in for the load balancer takes the servers in turn, and passes over one that is down."""
        self._targets.rotate()
        for name in list(self._targets):
            with contextlib.suppress(ConnectionRefusedError):
                return self.vpc.connect("balancer", name, self._port)
        raise ConnectionRefusedError

    def start(self):
        """The servers start first, as they may on AWS."""
        self.vpc.enforce(self.platform.security_groups)
        self.vpc.relay(self.vpc.listen("balancer", self._port), self._next_server)
        for name in SERVERS:
            self.host(name).start("tfkeep-client-cert")
            self.start_server(name)
        self.host("etcd-1").start("tfkeep-cluster")
        for name in SERVERS:
            self.wait_for_server(name)
        self.ca = self.host(SERVERS[0]).file(f"{SERVER_DATA}/ca.pem")
        self._connect_operator()

    def _connect_operator(self):
        tunnel = socket.create_server(("127.0.0.1", 0))
        self.vpc.relay(tunnel, lambda: self.vpc.connect("bastion", "balancer", self._port))
        machine = Machine(self._folder / "operator", self.platform.machine.env["TF_CLI_CONFIG_FILE"], "tofu")
        address = f"https://127.0.0.1:{tunnel.getsockname()[1]}"
        token = self.host(SERVERS[0]).file(f"{SERVER_DATA}/admin-token").read_text().strip()
        machine.env |= {"TFKEEP_ADDRESS": address, "TFKEEP_TOKEN": token, "SSL_CERT_FILE": str(self.ca)}
        machine.env |= {f"TF_HTTP_{kind}ADDRESS": f"{address}/state/default/app" for kind in ("", "LOCK_", "UNLOCK_")}
        machine.env |= {"TF_HTTP_USERNAME": "operator", "TF_HTTP_PASSWORD": token}
        self.operator = machine.stack(main=(EXAMPLE / "app/main.tf").read_text())
        self.operator.bare("init", "-input=false")

    def admin(self, *arguments):
        return self.operator.run("admin", *arguments)

    def apply_app(self, **changes):
        """`app` holds that workspace's variables, which are also its outputs."""
        self.app |= changes
        self.operator.bare(*APPLY, **{f"TF_VAR_{name}": value for name, value in self.app.items()})


@contextlib.contextmanager
def running_platform(platform, folder):
    hosts = platform.hosts
    names = {SERVER_NAME: hosts["balancer"].address, ETCD_NAME: hosts["etcd-1"].address}
    with Vpc(folder, hosts.values(), names) as vpc, contextlib.ExitStack() as ending:
        running = RunningPlatform(platform, vpc, folder, ending)
        running.start()
        yield running
