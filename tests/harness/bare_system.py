"""A root folder with glibc and a copy of tofu in it, and nothing else: no checkout, no conda, no other library."""

import os
import shutil
import subprocess
from pathlib import Path

from harness import needs
from harness.machine import SIMPLE, Stack

USER = 4321
HOME = "/home/user"
GLIBC = ("libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "libresolv.so.2", "librt.so.1")
DEBIAN_TRUST_STORE = "/etc/ssl/certs/ca-certificates.crt"
RED_HAT_TRUST_STORE = "/etc/pki/tls/certs/ca-bundle.crt"

IS_ROOT = os.geteuid() == 0
OWN_MOUNTS = ("unshare", "--mount") if IS_ROOT else ("unshare", "--mount", "--map-root-user")
AS_USER = (f"--setuid={USER}", f"--setgid={USER}") if IS_ROOT else (f"--map-user={USER}", f"--map-group={USER}")
MOUNT_KERNEL_FOLDERS = 'mount --rbind /dev "$0/dev" && mount --rbind /proc "$0/proc" && exec "$@"'


def glibc_files():
    """By the paths at which this machine's loader looks for them."""
    words = subprocess.check_output(["ldd", "/usr/bin/env"], text=True).split()
    loader = next(word for word in words if word.startswith("/") and "/ld-linux" in word)
    folder = Path(words[words.index("libc.so.6") + 2]).parent
    return [loader, *(folder / name for name in GLIBC)]


class BareSystem(Stack):
    """`run` and the rest start the tfkeep on its PATH, as an ordinary user, under strace."""

    def __init__(self, machine):
        needs.namespaces()
        needs.tracing()
        self.root = machine.root / "system"
        super().__init__(machine, self.at(f"{HOME}/app"))
        for folder in ("/dev", "/proc", "/tmp", "/usr/bin", "/usr/local/bin", f"{HOME}/app"):
            self.at(folder).mkdir(parents=True)
        for file in (*glibc_files(), "/usr/bin/env"):
            self.put(file, Path(file).read_bytes())
        shutil.copy(shutil.which("tofu"), self.at("/usr/bin"))
        self.write("main.tf", SIMPLE)
        self.at("/tmp").chmod(0o1777)
        if IS_ROOT:
            for path in (self.at(HOME), self.path):
                os.chown(path, USER, USER)
        self.path_variable = "/usr/local/bin:/usr/bin"
        self._trace = machine.root / "trace"

    def at(self, path):
        """Where an absolute path of the system's is, seen from outside."""
        return self.root / Path(path).relative_to("/")

    def put(self, path, content):
        self.at(path).parent.mkdir(parents=True, exist_ok=True)
        self.at(path).write_bytes(content)
        self.at(path).chmod(0o755)

    def dpkg(self, *arguments):
        """The real dpkg, with a database that at first holds the machine's own glibc and CA certificates."""
        needs.program("dpkg")
        if not self.at("/var/lib/dpkg").exists():
            self.put("/var/lib/dpkg/status", self.call("dpkg", "--status", "libc6", "ca-certificates").stdout)
        options = (f"--root={self.root}", f"--log={self.machine.root}/dpkg.log", "--force-bad-path")
        return self.call(*OWN_MOUNTS, "dpkg", *options, *arguments)

    def run(self, *arguments, code=0, **env):
        env |= {"PATH": self.path_variable, "HOME": HOME, "CHECKPOINT_DISABLE": 1, "AWS_EC2_METADATA_DISABLED": "true"}
        trace = ("strace", "--follow-forks", "--seccomp-bpf", "--trace=%file", f"--output={self._trace}")
        enter = ("unshare", f"--root={self.root}", f"--wd={HOME}/app", *AS_USER)
        command = ("/usr/bin/env", "-i", *(f"{name}={value}" for name, value in env.items()), "tfkeep", *arguments)
        result = self.call(
            *trace, *OWN_MOUNTS, "/bin/sh", "-c", MOUNT_KERNEL_FOLDERS, self.root, *enter, *command, code=code
        )
        self.file_calls = self._trace.read_text().split("chroot(", 1)[1].split("\n", 1)[1]
        return result
