"""Reading the cloud-config that modules/cloud-init renders, and running its commands in a folder."""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

from harness import needs
from harness.processes import PATIENCE


def schema_check(stack, text):
    """The result of the real `cloud-init schema`."""
    stack.write("user-data.yaml", text)
    return stack.call(needs.program("cloud-init"), "schema", "--config-file", "user-data.yaml", code=None)


@dataclass
class Unit:
    """`command` is ExecStart as arguments, and `settings` the last value of every key."""

    command: list
    environment: dict
    settings: dict

    @classmethod
    def parse(cls, text):
        pairs = [line.split("=", 1) for line in text.splitlines() if "=" in line]
        settings = dict(pairs)
        command = [re.sub(r"([%$])\1", r"\1", word) for word in shlex.split(settings["ExecStart"])]
        words = [word for key, value in pairs if key == "Environment" for word in shlex.split(value)]
        return cls(command, dict(word.replace("%%", "%").split("=", 1) for word in words), settings)


class UserData:
    """`files` holds texts by absolute path, and `units` the services by name, without .service."""

    def __init__(self, text):
        self.text = text
        self.config = yaml.safe_load(text)
        self.files = {file["path"]: file["content"] for file in self.config["write_files"]}
        self.units = {
            Path(path).stem: Unit.parse(content) for path, content in self.files.items() if path.endswith(".service")
        }

    def write_files(self, root):
        for file in self.config["write_files"]:
            path = root / file["path"].lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(file["content"])
            path.chmod(int(file["permissions"], 8))

    def boot(self, root):
        """Writes the files below `root` and runs the commands there, as one script.

        Gives the script's result. systemctl is a stand-in that prints its arguments.
        """
        self.write_files(root)
        lines = ['systemctl() { echo "$@"; }']
        for program, *arguments in self.config["runcmd"]:
            lines.append(shlex.join([f"{root}{program}" if program in self.files else program, *arguments]))
        env = {"PATH": os.environ["PATH"], "DESTDIR": str(root)}
        script = "\n".join(lines)
        return subprocess.run(["sh", "-c", script], cwd=root, env=env, capture_output=True, text=True, timeout=PATIENCE)
