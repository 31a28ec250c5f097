"""Hosts as network namespaces on one bridge, which has no way out. It needs no privilege."""

import contextlib
import socket
import subprocess
import sys
import threading
from pathlib import Path

from harness import needs
from harness.processes import PATIENCE, end_group
from harness.security_groups import table_for

SOCKET_MAKER = Path(__file__).with_name("socket_maker.py")


def _inside(process):
    return ["nsenter", f"--target={process.pid}", "--user", "--mount", "--net", "--preserve-credentials"]


def _ip(holder, *lines):
    subprocess.run([*_inside(holder), "ip", "-batch", "-"], input="\n".join(lines), text=True, check=True)


def _copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _pass_on(client, connect):
    with client, contextlib.suppress(OSError), connect() as upstream:
        answers = _in_background(_copy, upstream, client)
        _copy(client, upstream)
        answers.join()


class Vpc:
    """Exists for the length of a block. The test itself can listen and connect as any host.

    Each of `hosts` has a `name`, an `address`, and `groups`, which is None for one that no group guards. `names` holds
    the addresses that the hosts' programs resolve.
    """

    def __init__(self, folder, hosts, names=None):
        needs.private_networks()
        self.hosts = {host.name: host for host in hosts}
        self.names_file = folder / "hosts"
        self.names_file.write_text("".join(f"{address} {name}\n" for name, address in (names or {}).items()))
        self._holders = {}
        self._lock = threading.Lock()

    def __enter__(self):
        with contextlib.ExitStack() as self._ending:
            self._build()
            self._ending = self._ending.pop_all()
        return self

    def __exit__(self, *_):
        self._ending.close()

    def _start(self, command, **options):
        process = subprocess.Popen(command, start_new_session=True, **options)
        self._ending.callback(end_group, process)
        return process

    def _hold(self, *unshare):
        holder = self._start([*unshare, "sh", "-c", "echo ready; exec sleep infinity"], stdout=subprocess.PIPE)
        with holder.stdout:
            assert holder.stdout.readline(), f"{unshare} failed"
        return holder

    def _build(self):
        self._hub = self._hold("unshare", "--user", "--map-root-user", "--mount", "--net")
        subprocess.run([*_inside(self._hub), "mount", "--bind", self.names_file, "/etc/hosts"], check=True)
        _ip(self._hub, "link add name hub up type bridge")
        for host in list(self.hosts.values()):
            self.add(host)
        self._maker, theirs = socket.socketpair()
        self._ending.enter_context(self._maker)
        with theirs:
            self._start([*_inside(self._hub), sys.executable, SOCKET_MAKER], stdin=theirs)

    def add(self, host):
        """Nothing guards it until the next `enforce`."""
        self.hosts[host.name] = host
        holder = self._holders[host.name] = self._hold(*_inside(self._hub), "unshare", "--net")
        _ip(self._hub, f"link add name port{len(self._holders)} up master hub type veth peer eth0 netns {holder.pid}")
        up = ("link set lo up", "link set eth0 up")
        _ip(holder, f"address add {host.address}/32 dev eth0", *up, "route add default dev eth0")

    def unplug(self, name):
        """From now on, what is sent to that host gets no answer, not even a refusal."""
        _ip(self._holders[name], "link set eth0 down")

    def add_loopback_address(self, name, address):
        _ip(self._holders[name], f"address add {address}/32 dev lo")

    def network_of(self, name):
        """The path of that host's network namespace."""
        return f"/proc/{self._holders[name].pid}/ns/net"

    def enter(self, name):
        """A command that follows this runs on that host."""
        return _inside(self._holders[name])

    def enforce(self, groups):
        """Takes the descriptions of the security groups, by id. They replace any that were in force."""
        guarded = [host for host in self.hosts.values() if host.groups is not None]
        for host in guarded:
            table = "flush ruleset\n" + table_for(host, guarded, groups)
            subprocess.run([*self.enter(host.name), "nft", "-f", "-"], input=table, text=True, check=True)

    def _socket(self, name):
        with self._lock:
            self._maker.send(str(self._holders[name].pid).encode())
            [descriptor] = socket.recv_fds(self._maker, 1, 1)[1]
        return socket.socket(fileno=descriptor)

    def listen(self, name, port, address=""):
        listener = self._ending.enter_context(self._socket(name))
        listener.bind((address, port))
        listener.listen(128)
        return listener

    def connect(self, source, target, port):
        link = self._socket(source)
        try:
            link.settimeout(PATIENCE)
            link.connect((self.hosts[target].address, port))
        except OSError:
            link.close()
            raise
        return link

    def reaches(self, source, target, port):
        try:
            self.connect(source, target, port).close()
        except ConnectionRefusedError:
            return False
        return True

    def relay(self, listener, connect):
        """Joins each connection that `listener` accepts to the one that `connect` makes. Closes it at the end."""

        def accept():
            with contextlib.suppress(OSError):
                while True:
                    _in_background(_pass_on, listener.accept()[0], connect)

        self._ending.enter_context(listener)
        self._ending.callback(listener.shutdown, socket.SHUT_RDWR)
        _in_background(accept)
