"""A disk that a test can fill. It is in a mount namespace of its own, so it needs no root."""

import errno
import os
import shutil
from pathlib import Path

from harness import needs
from harness.processes import Job


class SmallDisk:
    """To a tfkeep that runs with `env` it is at `path`. The test itself reaches it through `contents`."""

    def __init__(self, machine, megabytes):
        needs.namespaces()
        self.path = machine.root / "disk"
        self.path.mkdir()
        mount = f"mount -t tmpfs -o size={megabytes}m tmpfs {self.path} && echo mounted && cat"
        holder = Job(["unshare", "--map-root-user", "--mount", "sh", "-c", mount], machine.root, machine.env)
        machine.jobs.append(holder)
        holder.expect("mounted")
        self.contents = Path(f"/proc/{holder.pid}/root{self.path}")

        script = machine.root / "bin/tfkeep"
        script.parent.mkdir()
        enter = f'nsenter --target {holder.pid} --user --mount --preserve-credentials env --chdir="$PWD"'
        script.write_text(f'#!/bin/sh\nexec {enter} {shutil.which("tfkeep")} "$@"\n')
        script.chmod(0o755)
        self.env = {"PATH": f"{script.parent}{os.pathsep}{machine.env['PATH']}"}

    def fill(self):
        with (self.contents / "filler").open("ab", buffering=0) as filler:
            try:
                while True:
                    filler.write(bytes(4096))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
