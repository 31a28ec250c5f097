"""Packs an installed tree as a .tar.gz and, on Linux, as a .deb."""

import gzip
import hashlib
import platform
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

SYSTEM = platform.system().lower()
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64", "arm64": "arm64"}[platform.machine()]

CONTROL = """\
Package: tfkeep
Version: {version}
Architecture: {architecture}
Maintainer: The tfkeep project
Installed-Size: {kibibytes}
Depends: libc6 (>= 2.28), ca-certificates
Section: admin
Priority: optional
Description: Terraform and OpenTofu, with state that is encrypted and still readable
 Runs the real engine against an encrypting backend. Also reviews plans, and is
 a server and an agent for shared state and remote runs.
"""


def owned_by_root(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.mode = 0o755 if entry.mode & 0o100 else 0o644
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = "root"
    return entry


def write_tar(archive: Path, folder: Path, top: str) -> None:
    with tarfile.open(archive, "w:gz", compresslevel=6, format=tarfile.GNU_FORMAT) as tar:
        tar.add(folder, top, filter=owned_by_root)


def follow_debian(usr: Path) -> None:
    (usr / "share/zsh/site-functions").rename(usr / "share/zsh/vendor-completions")
    page = usr / "share/man/man1/tfkeep.1"
    page.with_suffix(".1.gz").write_bytes(gzip.compress(page.read_bytes()))
    page.unlink()


def write_deb(archive: Path, tree: Path, version: str) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        data, control = work / "data", work / "control"
        follow_debian(shutil.copytree(tree, data / "usr"))
        files = sorted(file for file in data.rglob("*") if file.is_file())
        kibibytes = sum(file.stat().st_size for file in files) // 1024
        sums = (f"{hashlib.md5(file.read_bytes()).hexdigest()}  {file.relative_to(data)}\n" for file in files)
        control.mkdir()
        (control / "control").write_text(
            CONTROL.format(version=version, architecture=ARCHITECTURE, kibibytes=kibibytes)
        )
        (control / "md5sums").write_text("".join(sums))
        (work / "debian-binary").write_text("2.0\n")
        write_tar(work / "control.tar.gz", control, ".")
        write_tar(work / "data.tar.gz", data, ".")
        subprocess.run(["ar", "rcD", archive, "debian-binary", "control.tar.gz", "data.tar.gz"], cwd=work, check=True)


def write_all(tree: Path, version: str, folder: Path) -> list[Path]:
    top = f"tfkeep-{version}-{SYSTEM}-{ARCHITECTURE}"
    written, sums = [folder / f"{top}.tar.gz"], folder / "SHA256SUMS"
    folder.mkdir(parents=True, exist_ok=True)
    write_tar(written[0], tree, top)
    if SYSTEM == "linux":
        written.append(deb := folder / f"tfkeep_{version}_{ARCHITECTURE}.deb")
        deb.unlink(missing_ok=True)  # `ar` would add to it.
        write_deb(deb, tree, version)
    sums.write_text("".join(f"{hashlib.sha256(one.read_bytes()).hexdigest()}  {one.name}\n" for one in written))
    return [*written, sums]
