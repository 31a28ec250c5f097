"""A machine's mount table, in namespaces of its own, which a test changes as a kubelet would."""

import os
import subprocess
from pathlib import Path

from harness import needs


def sources_mounted_for(pid):
    """The source of each mount below a process's root, those that another covers included."""
    return {line.partition(" - ")[2].split()[1] for line in Path(f"/proc/{pid}/mountinfo").read_text().splitlines()}


class Mounts:
    """For the length of a block, the folder `root` is a shared mount, as systemd makes a machine's `/`."""

    def __init__(self, root):
        needs.namespaces()
        self.root = root

    def __enter__(self):
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", "echo ready; exec cat"]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline() == b"ready\n"
        self._run("mount", "--bind", "--make-shared", self.root, self.root)
        return self

    def __exit__(self, *_):
        self._holder.communicate()

    def join(self):
        """Moves the calling process, which must have one thread, into the namespaces."""
        for kind in ("user", "mnt"):
            with open(f"/proc/{self._holder.pid}/ns/{kind}") as namespace:
                os.setns(namespace)

    def _run(self, *command):
        subprocess.run(command, check=True, preexec_fn=self.join)

    def _at(self, path):
        return self.root / path.lstrip("/")

    def mount(self, source, path, file):
        """A new file system, named `source`, that holds one empty `file`."""
        self._run("mount", "--mkdir", "--types", "tmpfs", source, self._at(path))
        self._run("touch", self._at(path) / file)

    def mirror(self, path, copy):
        self._run("mount", "--mkdir", "--rbind", self._at(path), self._at(copy))

    def unmount(self, path):
        self._run("umount", self._at(path))
