"""A host of a `Vpc` that boots systemd, in a systemd-nspawn container. It needs root."""

import os
import subprocess
import uuid
from pathlib import Path

from harness import needs
from harness.machine import Result
from harness.processes import PATIENCE, start_group, wait_until

# systemd-nspawn's exit code when the container has asked to be started again.
REBOOTED = 133

# systemd-nspawn starts in a control group of its own. It sees only version 2, even if this machine has version 1 too.
SET_UP = """
    set -e
    group=$1 hierarchy=$2 image=$3
    shift 3
    echo $$ >"$group/cgroup.procs"
    mount --bind "$hierarchy" /sys/fs/cgroup
    mount -t tmpfs none /run
    mount -t overlay none -o "lowerdir=$image,upperdir=disk,workdir=work" root
    exec "$@"
"""


def _hierarchy():
    """Where the control groups of version 2 are mounted."""
    return subprocess.check_output(["findmnt", "-nf", "--types=cgroup2", "--output=TARGET"], text=True).strip()


def _own_control_group():
    return Path(_hierarchy() + Path("/proc/self/cgroup").read_text().split("0::")[1].strip())


class Container:
    """Runs for the length of a block. Its disk is `image` with its own changes, which outlast a reboot.

    `shared` holds files of the test's, by the paths at which the container can read them. Afterwards,
    `journalctl --directory FOLDER/disk/var/log/journal` shows what happened.
    """

    def __init__(self, network, image, folder, shared):
        needs.containers()
        self.folder = folder
        self._network = network
        self._image = image
        self._group = _own_control_group() / f"tfkeep-test-{uuid.uuid4().hex}"
        for each in ("disk", "work", "root"):
            (folder / each).mkdir(parents=True)
        # cloud-init takes this for the sign of EC2, and only then uses IMDSv2.
        (folder / "uuid").write_text(f"ec2{str(uuid.uuid4())[3:]}\n")
        self._shared = shared | {"/sys/hypervisor/uuid": folder / "uuid"}

    def __enter__(self):
        self._start()
        return self

    def __exit__(self, *_):
        self.pull_the_plug()

    def _start(self):
        nspawn = [
            *("systemd-nspawn", "--boot", "--directory=root", "--register=no", "--keep-unit", "--console=read-only"),
            *("--resolv-conf=off", "--timezone=off", "--link-journal=no", f"--machine={self.folder.name}"),
            f"--network-namespace-path={self._network}",
            "--tmpfs=/sys:mode=755",  # Makes room for the UUID. systemd-nspawn adds the kernel's own folders.
            *(f"--bind-ro={source}:{target}" for target, source in self._shared.items()),
        ]
        self._group.mkdir()
        command = ["unshare", "--mount", "sh", "-c", SET_UP, "-", self._group, _hierarchy(), self._image, *nspawn]
        self._nspawn = start_group(command, self.folder / "console.log", {"PATH": os.environ["PATH"]}, self.folder)

    def _init(self):
        """The id of its first process, once that is systemd and takes commands."""

        def find():
            assert self._nspawn.poll() is None, (self.folder / "console.log").read_text()
            listed = self._group / "payload/init.scope/cgroup.procs"
            pids = listed.read_text().split() if listed.exists() else []
            children = Path(f"/proc/{self._nspawn.pid}/task/{self._nspawn.pid}/children").read_text().split()
            ready = [pid for pid in pids if pid in children and Path(f"/proc/{pid}/root/run/systemd/private").exists()]
            return ready[0] if ready else None

        wait_until(find, "systemd to start")
        return find()

    def call(self, *command, code=0, stdin=""):
        """Runs a program as root, with no variable but PATH. It must exit with `code` unless that is None."""
        enter = ("nsenter", f"--target={self._init()}", "--all", "env", "-i", "PATH=/usr/local/bin:/usr/bin:/usr/sbin")
        done = subprocess.run([*enter, *command], input=stdin.encode(), capture_output=True, timeout=PATIENCE)
        result = Result(done.returncode, done.stdout, done.stderr.decode(errors="replace"))
        assert code in (None, result.code), f"{command} exited with {result.code}:\n{result.out}\n{result.err}"
        return result

    def read(self, path):
        """None if there is no such file."""
        result = self.call("cat", path, code=None)
        return result.out if result.code == 0 else None

    def write(self, path, text, mode="644"):
        self.call("install", "-D", f"--mode={mode}", "/dev/stdin", path, stdin=text)

    def property_of(self, unit, name):
        return self.call("systemctl", "show", "--value", f"--property={name}", unit).out.strip()

    def journal(self, *options):
        return self.call("journalctl", "--output=cat", *options).out

    def wait_until_booted(self):
        """cloud-init must have had no error, and no unit may have failed."""
        state = self.call("systemctl", "is-system-running", "--wait", code=None).out
        assert state == "running\n", self.call("systemctl", "--failed").out + self.journal()
        assert self.call("cloud-init", "status").out == "status: done\n"
        assert "Invalid cloud-config" not in self.read("/var/log/cloud-init.log")

    def reboot(self):
        self.call("systemctl", "reboot", code=None)  # It may be ended before it can exit.
        assert self._nspawn.wait(PATIENCE) == REBOOTED
        self.pull_the_plug()
        self._start()

    def pull_the_plug(self):
        """Kills all of its processes at once, if it has any."""
        if not self._group.exists():
            return
        self._nspawn.kill()  # It may not have joined the group yet.
        self._nspawn.wait()
        (self._group / "cgroup.kill").write_text("1")
        wait_until(lambda: "populated 0" in (self._group / "cgroup.events").read_text(), "the container to end")
        for group, _, _ in self._group.walk(top_down=False):
            group.rmdir()
