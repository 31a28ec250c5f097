"""Packaging's work on a Mac's programs, with a small one that zig links here. Nothing is run."""

import hashlib
import re
import struct
import subprocess
from pathlib import Path

import pytest

pytestmark = [pytest.mark.soak, pytest.mark.macos]

PACKAGING = Path(__file__).parents[2] / "packaging/package"


def described(file, what):
    return subprocess.check_output(["llvm-objdump", "--macho", what, file], text=True)


def is_signed_as_it_stands(file):
    """A Mac with Apple's processor kills a program if a page differs from its digest in the code directory."""
    data = file.read_bytes()
    start = int(re.search(r"LC_CODE_SIGNATURE\s+cmdsize \d+\s+dataoff (\d+)", described(file, "--private-headers"))[1])
    directory = data.index(bytes.fromhex("fade0c02"), start)
    digests, _, _, count, end, size, _, _, page = struct.unpack_from(">5I4B", data, directory + 16)
    pages = (data[at : min(at + 2**page, end)] for at in range(0, end, 2**page))
    return b"".join(hashlib.sha256(one).digest() for one in pages) == data[directory + digests :][: count * size]


def test_a_program_is_copied_with_its_libraries_and_signed_with_no_trace_of_the_build(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(PACKAGING)
    import bundle

    environment, tree = tmp_path / "environment", tmp_path / "tree"
    (lib := environment / "lib").mkdir(parents=True)

    def link(file, source, *flags):
        (tmp_path / "source.c").write_text(source)
        command = ["zig", "cc", "-target", "aarch64-macos.14.0", "-O1", "-g0", "source.c", f"-Wl,-rpath,{lib}"]
        subprocess.run([*command, "-o", file, *flags], cwd=tmp_path, check=True)

    def library(name, source, *needed):
        link(lib / name, source, "-shared", f"-Wl,-install_name,@rpath/{name}", *needed)
        return lib / name

    inner = library("libinner.1.dylib", f'const char* settings(void) {{ return "{environment}/ssl"; }}')
    outer = library("libouter.2.dylib", "const char* settings(void); int get(void) { return *settings(); }", inner)
    lazy = library("liblazy.3.dylib", "int unused(void) { return 0; }")
    library("libunused.4.dylib", "int unused(void) { return 0; }")
    main = '#include <dlfcn.h>\nint get(void); int main(void) { return !dlopen("@rpath/liblazy.3.dylib", 1) + get(); }'
    link(tmp_path / "program", main, outer)

    assert bundle.copy_with_libraries(tmp_path / "program", environment, tree) == [inner, lazy, outer]
    for file in (tree / "bin/tfkeep", *(tree / "lib/tfkeep").iterdir()):
        expected = "@loader_path/../lib/tfkeep" if file.name == "tfkeep" else "@loader_path"
        assert described(file, "--rpaths").split()[1:] == [expected]
        assert bytes(environment) not in file.read_bytes()
        assert is_signed_as_it_stands(file)
