"""Installs a built tfkeep, or packs it. `./dev install` and `./dev package` run this with the tools that it needs."""

import argparse
import shutil
import tempfile
from pathlib import Path

import archives
import bundle
import command_help
import completions
import licences
import manual

CHECKOUT = Path(__file__).resolve().parents[2]
OWN_FOLDERS = (bundle.LIBRARIES, "share/doc/tfkeep")
# The manual, and all that its links lead to.
MANUAL = (
    "*.md",
    "LICENSE",
    "docs/**/*.*",
    "examples/*.yml",
    "examples/*/README.md",
    "modules/*/README.md",
    "modules/*/examples/basic/main.tf",
)


def lay_out(tree: Path, binary: Path, environment: Path) -> str:
    """Fills `tree` with all that is installed below a prefix, and gives tfkeep's version."""
    libraries = bundle.copy_with_libraries(binary, environment, tree)
    version, commands = command_help.read(tree / bundle.PROGRAM)
    notices = licences.notices(CHECKOUT, environment, libraries)
    texts = {
        "share/doc/tfkeep/copyright": notices,  # Under any other name, Debian's slim images would drop it.
        "share/man/man1/tfkeep.1": manual.page(version, commands),
        **completions.scripts(commands),
    }
    for document in (file for pattern in MANUAL for file in CHECKOUT.glob(pattern)):
        copy = tree / "share/doc/tfkeep" / document.relative_to(CHECKOUT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(document, copy)
    for unit in CHECKOUT.glob("packaging/systemd/*.service") if archives.SYSTEM == "linux" else ():
        texts[f"lib/systemd/system/{unit.name}"] = unit.read_text()
    for name, text in texts.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    for path in (tree, *tree.rglob("*")):
        path.chmod(0o755 if path.is_dir() or path == tree / bundle.PROGRAM else 0o644)
    return version


def install(tree: Path, prefix: Path) -> None:
    """Replaces an earlier copy. Each file is renamed into place, since a running tfkeep may have the old one mapped."""
    for folder in reversed((prefix, *prefix.parents)):
        make_folder(folder)
    for source in sorted(tree.rglob("*")):
        target = prefix / source.relative_to(tree)
        if source.is_dir():
            make_folder(target)
        else:
            Path(shutil.copy(source, f"{target}.new")).replace(target)
    for own in OWN_FOLDERS:
        for file in (prefix / own).rglob("*"):
            if file.is_file() and not (tree / file.relative_to(prefix)).exists():
                file.unlink()


def make_folder(folder: Path) -> None:
    """One that every user can enter, whatever the umask. An existing one is left as it is."""
    if not folder.is_dir():
        folder.mkdir()
        folder.chmod(0o755)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("environment", type=Path, help="the conda environment that it was built in")
    parser.add_argument("action", choices=("install", "package"))
    parser.add_argument("folder", type=Path, help="the prefix, or where the packages go")
    arguments = parser.parse_args()
    folder = arguments.folder.absolute()
    with tempfile.TemporaryDirectory() as temporary:
        tree = Path(temporary)
        version = lay_out(tree, arguments.binary, arguments.environment)
        if arguments.action == "install":
            install(tree, folder)
            print(folder / bundle.PROGRAM)
        else:
            print(*archives.write_all(tree, version, folder), sep="\n")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        raise SystemExit(f"dev: {error}") from None
