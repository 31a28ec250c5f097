"""Real supervisors, each with a real etcd, on 127.x addresses of their own."""

import base64
import contextlib
import http.client
import itertools
import json
import os
import secrets
import signal
import ssl
import threading
import time
from pathlib import Path

from harness.machine import Stack
from harness.processes import PATIENCE, end_group, start_group

PORT = 2379


def _base64(text):
    return base64.b64encode(text.encode()).decode()


def call_etcd(address, method, request, context):
    with contextlib.closing(http.client.HTTPSConnection(address, PORT, timeout=10, context=context)) as connection:
        connection.request("POST", f"/v3/{method}", json.dumps(request), {"Grpc-Metadata-hasleader": "true"})
        response = connection.getresponse()
        body = response.read()
    if response.status != 200:
        raise ConnectionError(body)
    return json.loads(body)


def served_certificate(address, context):
    with contextlib.closing(http.client.HTTPSConnection(address, PORT, timeout=PATIENCE, context=context)) as link:
        link.connect()
        return link.sock.getpeercert()


class Host:
    def __init__(self, cluster, address):
        self.cluster = cluster
        self.address = address
        self.data = cluster.folder / address
        self.log_file = cluster.folder / f"{address}.log"
        self.process = None

    def start(self, **env):
        own = {"TFKEEP_CLUSTER_DATA": str(self.data), "TFKEEP_CLUSTER_ADDRESS": self.address}
        env = self.cluster.shell.machine.env | self.cluster.env | own | env
        self.process = start_group(self.cluster.command, self.log_file, env)
        return self

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE) == 0

    def kill(self):
        """Only the supervisor. Its etcd is in another session, and has to follow by itself."""
        if self.process and self.process.poll() is None:
            end_group(self.process)

    def kill_etcd(self):
        [child] = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()
        os.kill(int(child), signal.SIGKILL)

    def log(self):
        """The supervisor's lines, without etcd's."""
        return "\n".join(line for line in self.log_file.read_text().splitlines() if line.startswith('{"time"'))


class Cluster:
    """`command` starts a supervisor with the file `config`. `env` is for every command."""

    def __init__(self, machine, folder, config, command=None, env=None):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.shell = Stack(machine, folder)
        self.config = config
        self.command = command or ["tfkeep", "cluster", "run", "--config", config]
        self.env = env or {}
        self.hosts = {}

    @classmethod
    def static(cls, machine, folder, count=3, **settings):
        """On a fixed list of hosts, with a folder as its store and the machine's age key."""
        network = f"127.{1 + secrets.randbelow(254)}.{secrets.randbelow(256)}"
        addresses = [f"{network}.{last}" for last in range(2, 2 + count)]
        key = Stack(machine, machine.root).call("age-keygen", "-y", machine.env["TFKEEP_AGE_KEY_FILE"]).out.strip()
        settings = {"store": "file://store", "keys": [key], "peers": addresses, "grace": "2s"} | settings
        cluster = cls(machine, folder, folder / "cluster.toml")
        cluster.config.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items()))
        for address in addresses:
            cluster.host(address)
        return cluster

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for host in self.hosts.values():
            host.kill()
            if failure and host.process:
                print(host.address, host.log()[-4000:], sep="\n")

    def host(self, address):
        return self.hosts.setdefault(address, Host(self, address))

    def start(self):
        for host in self.hosts.values():
            host.start()
        return self.wait_for_voters(*self.hosts)

    def run(self, *arguments, **options):
        return self.shell.run("cluster", *arguments, "--config", self.config, **self.env | options)

    def status(self):
        """None until a supervisor has written to the store."""
        result = self.run("status", "--json", code=None)
        assert result.code != 1 or "knows no cluster" in result.err, result.err
        return None if result.code == 1 else result.json()

    def wait(self, condition, what):
        """Gives the first status that meets `condition`."""
        deadline = time.monotonic() + PATIENCE
        while not ((status := self.status()) and condition(status)):
            assert time.monotonic() < deadline, f"gave up waiting for {what}: {status}"
            time.sleep(0.5)
        return status

    def wait_for_voters(self, *addresses):
        """Until these are the only members, and each of them has seen that all is well."""

        def is_whole(status):
            members = [host for host in status["hosts"] if host["role"] != "none"]
            well = {host["address"] for host in members if host["doing"].startswith("resting")}
            return status["healthy"] and well == {host["address"] for host in members} == set(addresses)

        return self.wait(is_whole, f"the voters {addresses}")

    def client_files(self, name="tester", *options):
        """Gives the variables with which etcdctl and tfkeep use a new certificate."""
        self.run("client-cert", name, "--out", self.folder / name, *(options or ("--lifetime", "1h")))
        return self._files_of(name)

    def follow(self, name, *options):
        """The same for a certificate that is kept renewed until the test ends."""
        out = self.folder / name
        arguments = ("client-cert", name, "--out", out, "--follow", "--config", self.config, *options)
        self.shell.start("cluster", *arguments, **self.env).expect("is good until")
        return self._files_of(name)

    def _files_of(self, name):
        identity = str(self.folder / name / "client.pem")
        return {"ETCDCTL_CACERT": str(self.folder / name / "ca.pem"), "ETCDCTL_CERT": identity, "ETCDCTL_KEY": identity}

    def client(self):
        return Client(self, self.client_files())


class Client:
    """Takes the hosts in turn until one answers, on a new connection each time."""

    def __init__(self, cluster, files):
        self.cluster = cluster
        self.files = files
        self.failures = []
        self._turn = itertools.count()

    @property
    def context(self):
        """From the files as they are now."""
        context = ssl.create_default_context(cafile=self.files["ETCDCTL_CACERT"])
        context.load_cert_chain(self.files["ETCDCTL_CERT"])
        return context

    def call(self, method, request):
        deadline = time.monotonic() + PATIENCE
        while True:
            addresses = list(self.cluster.hosts)
            try:
                return call_etcd(addresses[next(self._turn) % len(addresses)], method, request, self.context)
            except (OSError, http.client.HTTPException) as error:
                self.failures.append(error)
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def put(self, key):
        self.call("kv/put", {"key": _base64(f"test/{key}")})

    def keys(self):
        found = self.call("kv/range", {"key": _base64("test/"), "range_end": _base64("test0")})
        return {base64.b64decode(pair["key"]).decode().removeprefix("test/") for pair in found.get("kvs", [])}

    def member_ids(self):
        members = self.call("cluster/member/list", {})["members"]
        return {member["peerURLs"][0].split("/")[2].split(":")[0]: member["ID"] for member in members}

    @contextlib.contextmanager
    def writing(self):
        """Writes throughout the block. Every write that was acknowledged must be there afterwards."""
        acknowledged, done = [], threading.Event()

        def write():
            while not done.wait(0.05):
                key = secrets.token_hex(8)
                self.put(key)
                acknowledged.append(key)

        writer = threading.Thread(target=write, daemon=True)
        writer.start()
        try:
            yield
        finally:
            done.set()
        writer.join()
        assert acknowledged
        assert set(acknowledged) <= self.keys()
