"""Runs clang-tidy on each folder whose text, project headers or settings changed since it last passed.

As in CMakeLists.txt, a folder's sources are one unit and its tests another, so shared templates are checked once.
The files are joined, not included, because some checks look only at the main file.
"""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCES = Path("src")
CONFIG = Path(".clang-tidy")
PRELUDE = Path(__file__).with_name("tidy_prelude.h")
SETTINGS = [CONFIG, Path(__file__), PRELUDE, *sorted(Path("packaging/environments").glob("[bl]*.yml"))]
UNIT = re.compile("src/(cli/admin|os/posix|review/(text|format)|server/web/(console|html)|server/[^/]+|[^/]+)/")

Unit = list[Path]


def units_of(files: list[Path]) -> list[Unit]:
    """The largest comes first, so that no core is left with it at the end."""
    units = defaultdict(list)
    for file in files:
        is_test = file.stem.endswith(("_test", "_testing"))
        folder = UNIT.match(str(file))
        units[str(file) if file.stem.endswith("_fuzz") or not folder else folder[0], is_test].append(file)
    return sorted(units.values(), key=lambda unit: -sum(file.stat().st_size for file in unit))


def with_headers(file: Path, found: set[Path]) -> set[Path]:
    if file not in found:
        found.add(file)
        for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
            with_headers(SOURCES / name, found)
    return found


def fingerprint(unit: Unit) -> str:
    found: set[Path] = set()
    for file in unit:
        with_headers(file, found)
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in [*SETTINGS, *sorted(found)])).hexdigest()


def join(unit: Unit) -> tuple[str, list[str]]:
    """Gives the text, and the place that each of its lines came from."""
    lines, places, included = [], [], set[str]()
    for file in unit:
        own = file.read_text().splitlines()
        lines += ["" if line in included else line for line in own]
        places += [f"{file}:{number + 1}" for number in range(len(own))]
        included |= {line for line in own if line.startswith("#include")}
    return "\n".join(lines) + "\n", places


def check(unit: Unit, flags: list[str], passed: Path) -> bool:
    stamp = passed / fingerprint(unit)
    text, places = join(unit)
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as joined:
        joined.write(text)
        joined.flush()
        command = ["clang-tidy", "--quiet", f"--config-file={CONFIG}", joined.name, "--", *flags]
        command += {f"--embed-dir={file.parent}" for file in unit}
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        place = re.escape(joined.name) + r":(\d+)"
        print(re.sub(place, lambda found: places[int(found[1]) - 1], result.stdout or result.stderr), flush=True)
        return False
    stamp.touch()
    return True


def main(prefix: str, cache: str, *files: str) -> int:
    passed = Path(cache)
    passed.mkdir(parents=True, exist_ok=True)
    chosen = [Path(file) for file in files] or sorted([*SOURCES.rglob("*.cc"), *Path("bench").glob("*.cc")])
    changed = [unit for unit in units_of(chosen) if not (passed / fingerprint(unit)).exists()]
    if not changed:
        return 0
    flags = ["-std=gnu++23", "-Isrc", f"--gcc-toolchain={prefix}", f"-isystem{prefix}/include", '-DTFKEEP_VERSION="0"']
    flags += ["-Wno-c23-extensions", "-Wno-c2y-extensions"]
    with tempfile.NamedTemporaryFile(suffix=".pch") as precompiled, ThreadPoolExecutor(os.cpu_count()) as pool:
        precompile = ["clang++-22", "-xc++-header", "-fpch-instantiate-templates", str(PRELUDE), "-o", precompiled.name]
        subprocess.run([*precompile, *flags], check=True)
        flags += ["-include-pch", precompiled.name]
        return 0 if all(list(pool.map(lambda unit: check(unit, flags, passed), changed))) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
