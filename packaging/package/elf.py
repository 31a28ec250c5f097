"""Reads and edits Linux's programs and libraries."""

import re
import subprocess
from pathlib import Path

LIBRARY_NAME = re.compile(rb"lib[\w+-]+\.so(?:\.\d+)+(?=\0)")
GLIBC = re.compile(r"(lib(c|dl|m|pthread|resolv|rt|util)|ld-linux[\w-]*)\.so\.\d")


def needed_by(file: Path) -> list[str]:
    """Without glibc."""
    names = subprocess.check_output(["patchelf", "--print-needed", file], text=True).split()
    return [name for name in names if not GLIBC.fullmatch(name)]


def named_in(file: Path) -> list[str]:
    names = [name.decode() for name in LIBRARY_NAME.findall(file.read_bytes())]
    return [name for name in names if not GLIBC.fullmatch(name)]


def strip_and_point_to(file: Path, libraries: str) -> None:
    subprocess.run(["strip", "--strip-unneeded", file], check=True)
    # RPATH rather than RUNPATH, so that an LD_LIBRARY_PATH meant for other programs changes nothing.
    subprocess.run(["patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN{libraries}", file], check=True)
