"""Writes docs/reference/commands.md. `./dev docs` saves it, and a test checks that it is current."""

import itertools
import re
from collections.abc import Iterator

from command_help import Command

INTRODUCTION = """# Commands

<!-- `./dev docs` writes this page from the program's help. -->

Every command of terraform or tofu works when you type it after `tfkeep`. This page lists tfkeep's own commands, and
`tfkeep COMMAND --help` prints the same text. Write a length of time as a number and a unit: `30s`, `10m`, `3h`, `90d`
or `2w`.

Every `tfkeep admin` command also takes these options.
"""
COMMON_TO_ADMIN = ("--data", "--org")


def text(words: str) -> str:
    """Markdown that shows `words` as they are, apart from their code spans."""
    return re.sub(r"`[^`]*`|[*<|$]", lambda found: found[0] if len(found[0]) > 1 else f"\\{found[0]}", words)


def table(command: Command, names: list[str]) -> Iterator[str]:
    if names:
        yield from ("", "| Argument | Meaning |", "|---|---|")
    for parameter in command.parameters:
        if parameter.name in names:
            typed = f"{parameter.name} {parameter.value}".strip().replace("|", r"\|")
            yield f"| `{typed}` | {text(parameter.description)} |"


def section(command: Command) -> Iterator[str]:
    yield from ("", f"### `{command.usage.replace(' [OPTIONS]', '')}`", "", f"{text(command.summary)}.")
    yield from (note for note in command.notes if not note.startswith(("Example: ", "See also: ")))
    yield from ("", "```sh", command.example, "```")
    common = COMMON_TO_ADMIN if command.name.startswith("admin ") else ()
    yield from table(command, [one.name for one in command.parameters if one.name not in ("--help", *common)])


def page(commands: list[Command]) -> str:
    an_admin_command = next(command for command in commands if command.name.startswith("admin "))
    lines = [INTRODUCTION.rstrip(), *table(an_admin_command, list(COMMON_TO_ADMIN))]
    for task, members in itertools.groupby(commands, lambda command: command.task):
        lines += ["", f"## {task}", *(line for command in members for line in section(command))]
    return "\n".join(lines) + "\n"
