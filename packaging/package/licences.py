"""Gathers the licence of every conda package whose code is in an installed tfkeep."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

# GCC's packages carry their exception to the GPL, but not the GPL.
GPL_3 = ("ccache", "GPL-3.0.txt")
WITHOUT_TEXT = {"blessing": "Its authors have placed it in the public domain.\n"}

PREFACE = """\
tfkeep is licensed under Apache-2.0, the text of which comes first below.

It includes the following, as built by conda-forge. Each build's recipe, which names its exact source, is in its conda
package. The libraries in lib/tfkeep are stripped, and have their installation folder renamed; you may replace them.
"""


@dataclass
class Package:
    name: str
    title: str
    licence: str
    files: list[str]
    info: Path  # In the installer's cache of packages.

    @classmethod
    def read(cls, record: Path) -> Package:
        meta = json.loads(record.read_text())
        return cls(meta["name"], record.stem, meta["license"], meta["files"], Path(meta["link"]["source"], "info"))

    def home(self) -> str:
        about = json.loads((self.info / "about.json").read_text())
        return str(about.get("home", "whose package names no home page"))


def included_headers(sources: Path) -> set[str]:
    """They lead to the libraries that are compiled or linked into the binary."""
    files = [file for file in sources.rglob("*") if file.suffix in (".cc", ".h")]
    texts = [file.read_text() for file in files if not file.stem.endswith(("_test", "_testing", "_fuzz"))]
    return {f"include/{name}" for text in texts for name in re.findall(r"^#include <(.+)>", text, re.MULTILINE)}


def licence_text(package: Package, environment: Path, packages: dict[str, Package]) -> str:
    files = sorted(file for file in (package.info / "licenses").rglob("*") if file.is_file())
    if "GCC-exception" in package.licence:
        files += [environment / name for name in package.files if name.startswith("share/licenses/")]
        files.append(packages[GPL_3[0]].info / "licenses" / GPL_3[1])
    if not files and package.licence not in WITHOUT_TEXT:
        raise SystemExit(f"dev: {package.info} has no licence, so {package.name} cannot be shipped")
    return "\n".join(file.read_text(errors="replace") for file in files) or WITHOUT_TEXT[package.licence]


def notices(checkout: Path, environment: Path, libraries: list[Path]) -> str:
    packages = {one.name: one for one in map(Package.read, sorted(environment.glob("conda-meta/*.json")))}
    used = included_headers(checkout / "src") | {f"lib/{library.name}" for library in libraries}
    shipped = [package for package in packages.values() if not used.isdisjoint(package.files)]
    if gone := [package for package in shipped if not package.info.is_dir()]:
        raise SystemExit(f"dev: {gone[0].info} held a licence, and is gone. Remove {environment} to install it again.")
    index = "".join(f"  {package.title}: {package.licence}, {package.home()}\n" for package in shipped)
    texts = {"tfkeep": (checkout / "LICENSE").read_text()}
    texts |= {package.name: licence_text(package, environment, packages) for package in shipped}
    return "\n".join([PREFACE, index, *(f"======== {name} ========\n\n{text}" for name, text in texts.items())])
