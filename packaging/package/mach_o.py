"""Reads and edits macOS's programs and libraries. LLVM's tools sign a file again whenever they write it."""

import re
import subprocess
from pathlib import Path

LIBRARY_NAME = re.compile(rb"(?<=@rpath/)lib[\w+.-]+\.dylib(?=\0)")


def needed_by(file: Path) -> list[str]:
    """Without the system's own, which are named by whole paths."""
    listed = subprocess.check_output(["llvm-objdump", "--macho", "--dylibs-used", file], text=True)
    return re.findall(r"^\s+@rpath/(\S+)", listed, re.MULTILINE)


def named_in(file: Path) -> list[str]:
    return [name.decode() for name in LIBRARY_NAME.findall(file.read_bytes())]


def strip_and_point_to(file: Path, libraries: str) -> None:
    subprocess.run(["llvm-strip", "-x", file], check=True)
    subprocess.run(["llvm-install-name-tool", "-delete_all_rpaths", file], check=True)
    subprocess.run(["llvm-install-name-tool", "-add_rpath", f"@loader_path{libraries}", file], check=True)
