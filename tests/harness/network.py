"""A network namespace, joined to the test's own. The test must itself run in one that it may change."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from harness import needs
from harness.processes import end_group, wait_until

CONNECT_PROXY = Path(__file__).with_name("connect_proxy.py")


def has_run_in_isolation(request, tmp_path, *set_up):
    """Runs the test again in network and mount namespaces of its own, after those commands. In there it is false."""
    if "TFKEEP_TEST_INSIDE" in os.environ:
        return False
    needs.private_networks()
    again = [sys.executable, "-m", "pytest", "-n0", f"--basetemp={tmp_path / 'inside'}", request.node.nodeid]
    script = " && ".join(["ip link set lo up", *set_up, 'exec "$@"'])
    inside = ["unshare", "--net", "--mount", "--map-root-user", "sh", "-c", script, "-", *again]
    done = subprocess.run(inside, env=os.environ | {"TFKEEP_TEST_INSIDE": "1"}, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout + done.stderr
    return True


class Namespace:
    """Exists for the length of a block. A command that follows `enter` runs inside."""

    def __init__(self, our_address, its_address):
        self.addresses = our_address, its_address
        self._processes = []

    def __enter__(self):
        holder = self.start_outside("unshare", "--net", "sleep", "infinity")
        net = f"/proc/{holder.pid}/ns/net"
        wait_until(lambda: os.readlink(net) != os.readlink("/proc/self/ns/net"), "the namespace")
        self.enter = ("nsenter", f"--net={net}")
        ours, its = self.addresses
        for before, command in (
            ((), f"link add name outer type veth peer name inner netns {holder.pid}"),
            ((), f"address add {ours}/24 dev outer"),
            ((), "link set outer up"),
            (self.enter, f"address add {its}/24 dev inner"),
            (self.enter, "link set inner up"),
            (self.enter, "link set lo up"),
        ):
            subprocess.run([*before, "ip", *command.split()], check=True)
        return self

    def __exit__(self, *_):
        for process in self._processes:
            end_group(process)

    def start_outside(self, *command):
        self._processes.append(subprocess.Popen(command, start_new_session=True))
        return self._processes[-1]

    def start(self, *command):
        return self.start_outside(*self.enter, *command)

    def drop_all_inbound(self):
        """All but the answers on connections that were opened from inside."""
        chain = "type filter hook input priority 0; policy drop; iif lo accept; ct state established accept;"
        subprocess.run([*self.enter, "nft", f"table inet wall {{ chain input {{ {chain} }}; }}"], check=True)

    def accepts(self, port):
        with socket.socket() as probe:
            probe.settimeout(1)
            return probe.connect_ex((self.addresses[1], port)) == 0
