"""Copies tfkeep with every library that it needs but the system's own, and cuts their ties to the build environment."""

from pathlib import Path
from types import ModuleType

import elf
import mach_o

PROGRAM = "bin/tfkeep"
LIBRARIES = "lib/tfkeep"  # Not lib/ itself, where other programs would load them in place of the system's.

# OpenSSL, curl and Kerberos look for settings, CAs and plugins below the folder that they were installed in. On
# another machine, whoever could create that folder would run code in tfkeep. So the copies look here instead.
SETTINGS_FOLDER = b"/etc/tfkeep"


def format_of(binary: Path) -> ModuleType:
    return elf if binary.read_bytes().startswith(b"\x7fELF") else mach_o


def libraries_of(binary: Path, environment: Path) -> list[Path]:
    kind = format_of(binary)
    found: set[Path] = set()
    # Some are loaded on first use, and so are named only among the binary's strings.
    waiting = kind.needed_by(binary) + kind.named_in(binary)
    while waiting:
        name = waiting.pop()
        library = binary.with_name(name) if name.startswith("libtfkeep-") else environment / "lib" / name
        if library not in found:
            found.add(library)
            waiting += kind.needed_by(library)
    return sorted(found)


def copy_relocated(source: Path, target: Path, environment: Path, libraries: str) -> None:
    """`libraries` is the way from the target's folder to theirs."""
    old = bytes(environment.absolute())
    new = SETTINGS_FOLDER.ljust(len(old), b"/")  # Of the same length, so that nothing in the file moves.
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(source.read_bytes().replace(old, new))
    target.chmod(0o755)
    format_of(target).strip_and_point_to(target, libraries)


def copy_with_libraries(binary: Path, environment: Path, tree: Path) -> list[Path]:
    """Gives the libraries that it copied, as they are named in `environment` or beside the binary."""
    copy_relocated(binary, tree / PROGRAM, environment, f"/../{LIBRARIES}")
    libraries = libraries_of(binary, environment)
    for library in libraries:
        copy_relocated(library, tree / LIBRARIES / library.name, environment, "")
    return libraries
