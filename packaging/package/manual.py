"""Writes the man page: packaging/tfkeep.1.in, with every command filled in."""

from collections.abc import Iterator
from pathlib import Path

from command_help import Command

TEMPLATE = Path(__file__).parents[1] / "tfkeep.1.in"
ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", '"': r"\(dq", "~": r"\(ti", "^": r"\(ha"})


def roff(text: str) -> str:
    return r"\&" + text.translate(ESCAPES)


def section(command: Command) -> Iterator[str]:
    yield f".SS {roff(command.usage)}"
    yield roff(f"{command.summary}.")
    for parameter in command.parameters:
        if parameter.name != "--help":
            yield ".TP"
            yield rf"\fB{roff(parameter.name)}\fR \fI{roff(parameter.value)}\fR"
            yield roff(parameter.description)
    if command.notes:
        yield ".PP"
        yield from map(roff, command.notes)


def page(version: str, commands: list[Command]) -> str:
    sections = "\n".join(line for command in commands for line in section(command))
    return TEMPLATE.read_text().replace("@VERSION@", version).replace("@COMMANDS@", sections)
