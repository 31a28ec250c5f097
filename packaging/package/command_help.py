"""Reads tfkeep's commands from its own help, so that the manual and the completions cannot fall behind it."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

DESCRIPTION_COLUMN = 30


@dataclass
class Parameter:
    name: str
    value: str  # What an option takes; empty for a flag or a positional.
    description: str

    def choices(self) -> list[str]:
        """The words of a description that ends like "…: text, json or sarif"."""
        listed = re.fullmatch(r"(?:.*: )?((?:\w+, )+\w+ or \w+)", self.description)
        return re.split(", | or ", listed[1]) if listed else []


@dataclass
class Command:
    name: str
    task: str  # The heading that help lists it under.
    summary: str
    usage: str
    parameters: list[Parameter]
    notes: list[str]

    @property
    def example(self) -> str:
        return next((note.removeprefix("Example: ") for note in self.notes if note.startswith("Example: ")), "")


def help_of(program: Path, name: str) -> str:
    return subprocess.check_output([program, *name.split(), "--help"], text=True, env={})


def parse_parameter(line: str) -> Parameter:
    is_all_name = line.endswith(" ")  # Too long for its column, so the description starts on the next line.
    head, description = (line, "") if is_all_name else (line[:DESCRIPTION_COLUMN], line[DESCRIPTION_COLUMN:])
    name, *rest = (word for word in head.split() if word not in ("-h,", "...", "REQUIRED"))
    return Parameter(name, " ".join(rest), description)


def read_command(program: Path, name: str, task: str, summary: str) -> Command:
    command = Command(name, task, summary, usage="", parameters=[], notes=[])
    text = help_of(program, name)
    command.usage, *lines = text[text.index(f"\ntfkeep {name} ") :].strip().splitlines()
    for line in lines:
        if line.startswith(" " * DESCRIPTION_COLUMN):
            last = command.parameters[-1]
            last.description = f"{last.description} {line.strip()}".strip()
        elif line.startswith(" "):
            command.parameters.append(parse_parameter(line))
        elif line not in ("", "POSITIONALS:", "OPTIONS:"):
            command.notes.append(line)
    return command


def read_group(program: Path, group: str) -> list[Command]:
    commands = []
    groups = []
    for task, lines in re.findall(r"^(\S.*):\n((?:  .*\n)+)", help_of(program, group), re.MULTILINE):
        for name, summary in re.findall(r"^  (\S.*?)  +(.+)$", lines, re.MULTILINE):
            if name.endswith(" ..."):
                groups.append(name.removesuffix(" ..."))
            else:
                commands.append(read_command(program, name, task, summary))
    for name in groups:
        commands += read_group(program, name)
    return commands


def read(program: Path) -> tuple[str, list[Command]]:
    """Gives its version and its commands."""
    return help_of(program, "").partition(":")[0].removeprefix("tfkeep "), read_group(program, "")
