"""The tarball, the .deb, an installation from a clone, and the image, each used where the checkout cannot be seen."""

import gzip
import json
import os
import re
import shutil
import ssl
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import needs
from harness.bare_system import DEBIAN_TRUST_STORE, HOME, IS_ROOT, OWN_MOUNTS, RED_HAT_TRUST_STORE, USER, BareSystem
from harness.certificates import Authority
from harness.credential_sources import CredentialSources, Identity, as_json
from harness.machine import APPLY, SIMPLE
from harness.pages import broken_links
from harness.processes import Job
from harness.proxy import Proxy

pytestmark = pytest.mark.xdist_group("install")

CHECKOUT = Path(__file__).resolve().parents[2]
ENVIRONMENTS = Path(os.environ["TFKEEP_TEST_PLUGINS"]).parents[1]
BUILDERS_PATHS = "|".join(re.escape(f'"{path}/') for path in (CHECKOUT, ENVIRONMENTS))
CALLER = Identity.named("installed")


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def rendered(stack, page):
    """As `man --warnings` would show it, which must have nothing to warn of."""
    result = stack.call("groff", "-k", "-t", "-man", "-wmac", "-Tutf8", "-rLL=97n", "-P-cbou", stdin=page)
    assert result.err == ""
    return result.out


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    output_of(CHECKOUT / "dev", "package", folder)
    return folder


@pytest.fixture(scope="module")
def unpacked(packages, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder with spaces")
    output_of("tar", "-xf", *packages.glob("*.tar.gz"), "-C", folder)
    (top,) = folder.iterdir()
    return top


@pytest.fixture
def system(machine):
    return BareSystem(machine)


class AwsOverTls(Proxy):
    """A stand-in that gives container credentials, and answers every call to KMS by refusing it."""

    def __init__(self, authority):
        super().__init__("", CredentialSources())
        self.hook.serve_container(CALLER.document())
        self.hook.routes["kms"] = lambda _: as_json(400, __type="AccessDeniedException", message="the stand-in says no")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*authority.issue("aws"))
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = self.url.replace("http:", "https:")


def assert_works(system, server, trust_store=DEBIAN_TRUST_STORE):
    def run(*arguments, **options):
        result = system.run(*arguments, **options)
        assert "/lib/tfkeep/libcrypto" in system.file_calls
        assert [line for line in system.file_calls.splitlines() if re.search(BUILDERS_PATHS, line)] == []
        return result

    assert "1 added" in run(*APPLY).out
    assert run("export").json()["outputs"]["value"]["value"] == "first-value"
    assert system.at(f"{HOME}/.config/tfkeep/key.txt").stat().st_uid == (USER if IS_ROOT else os.geteuid())

    authority = Authority(system.machine.root / "authority")
    as_admin = {"TFKEEP_ADDRESS": server.url, "TFKEEP_TOKEN": server.operator}
    system.put(trust_store, Path(authority.file).read_bytes())
    assert "certificate" in run("admin", "org", "list", code=1, **as_admin).err
    system.put(trust_store, Path(authority.file).read_bytes() + server.ca.read_bytes())
    assert "default" in run("admin", "org", "list", **as_admin).out

    # libarchive, like curl, is loaded only on first use.
    system.put(f"{HOME}/app/bundle/run", b"#!/bin/sh\n")
    run("admin", "role", "push", "web", "bundle", **as_admin)
    assert "/lib/tfkeep/libarchive" in system.file_calls

    # AWS's libraries bring a TLS client of their own, which fetches the credentials here.
    with AwsOverTls(authority) as aws:
        settings = {"AWS_ENDPOINT_URL": aws.url, "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{aws.url}/container"}
        system.put(f"{HOME}/.aws/config", b"[default]\nregion = eu-north-1\n")
        assert "the stand-in says no" in run("keys", "sync", code=1, TFKEEP_KEYS="awskms://alias/a", **settings).err
    request = aws.hook.kms_requests[-1]
    assert CALLER.signed(request)
    assert "/eu-north-1/kms/" in request.headers["authorization"]


def test_the_tarball_works_as_the_modules_install_it(packages, system, shared_server):
    sums = dict(line.split()[::-1] for line in (packages / "SHA256SUMS").read_text().splitlines())
    (tarball,) = packages.glob("*.tar.gz")
    script = CHECKOUT / "modules/cloud-init/install.sh"
    system.call("sh", script, "tfkeep", tarball.as_uri(), sums[tarball.name], "bin/tfkeep", DESTDIR=system.root)
    link = system.at("/usr/local/bin/tfkeep")
    target = link.readlink().relative_to(system.root)
    link.unlink()
    link.symlink_to("/" / target)

    assert_works(system, shared_server, RED_HAT_TRUST_STORE)


def test_the_deb_installs_works_and_is_removed(packages, system, shared_server):
    system.dpkg("--install", *packages.glob("*.deb"))

    assert_works(system, shared_server)
    assert system.dpkg("--verify", "tfkeep").out == ""
    assert "TFKEEP(1)" in rendered(system, gzip.decompress(system.at("/usr/share/man/man1/tfkeep.1.gz").read_bytes()))
    for file in ("share/zsh/vendor-completions/_tfkeep", "lib/systemd/system/tfkeep-server.service"):
        assert system.at(f"/usr/{file}").is_file()
    system.dpkg("--remove", "tfkeep")
    assert list(system.at("/usr").rglob("*tfkeep*")) == []


def test_a_clone_installs_over_an_earlier_copy(system, shared_server, tmp_path):
    prefix = f"{HOME}/my tools"
    for file in ("bin/tfkeep", "bin/another-program", "lib/tfkeep/libobsolete.so.1"):
        system.put(f"{prefix}/{file}", b"old")
    output_of("git", "clone", "--quiet", CHECKOUT.as_uri(), tmp_path / "clone")
    # Over the checkout, the clone can use nothing of it.
    script = 'mount --bind "$1" "$2" && cd "$2" && umask 077 && ./dev install "$3"'
    output_of(*OWN_MOUNTS, "sh", "-c", script, "-", tmp_path / "clone", CHECKOUT, system.at(prefix))
    shutil.rmtree(tmp_path / "clone")
    system.path_variable = f"{prefix}/bin:/usr/bin"

    assert_works(system, shared_server)
    assert sorted(file.name for file in system.at(f"{prefix}/bin").iterdir()) == ["another-program", "tfkeep"]
    assert sorted(file.name for file in system.at(f"{prefix}/lib").iterdir()) == ["systemd", "tfkeep"]
    assert not system.at(f"{prefix}/lib/tfkeep/libobsolete.so.1").exists()


def test_only_root_can_change_what_root_unpacks(packages):
    with tarfile.open(*packages.glob("*.tar.gz")) as tar:
        assert {(entry.uid, entry.gid, entry.mode) for entry in tar} == {(0, 0, 0o644), (0, 0, 0o755)}


def test_no_program_or_library_names_the_build_environment(unpacked):
    for file in (unpacked / "bin/tfkeep", *unpacked.glob("lib/tfkeep/*")):
        assert bytes(ENVIRONMENTS) not in file.read_bytes(), file


def test_nothing_needs_a_glibc_after_2_28(unpacked):
    symbols = output_of("objdump", "--private-headers", unpacked / "bin/tfkeep", *unpacked.glob("lib/tfkeep/*"))
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", symbols))) <= 28


def test_libraries_meant_for_other_programs_are_not_loaded(unpacked, stack):
    stack.write("libstdc++.so.6", "not a library")
    assert "Usage" in stack.call(unpacked / "bin/tfkeep", "help", LD_LIBRARY_PATH=stack.path).out


@pytest.mark.parametrize(
    ("package", "saying"),
    [
        ("tfkeep", "Apache License"),
        ("openssl", "Apache License"),
        ("libcurl", "Daniel Stenberg"),
        ("s2n", "Apache License"),
        ("libstdcxx", "RUNTIME LIBRARY EXCEPTION"),
        ("libgcc", "GNU GENERAL PUBLIC LICENSE"),
        ("keyutils", "GNU LESSER GENERAL PUBLIC LICENSE"),
        ("libarchive", "Tim Kientzle"),
        ("libboost-headers", "Boost Software License"),
        ("cli11", "University of Cincinnati"),
        ("nlohmann_json", "Niels Lohmann"),
        ("inja", "Permission is hereby granted"),
        ("jwt-cpp", "Permission is hereby granted"),
        ("tomlplusplus", "Mark Gillard"),
        ("yaml-cpp-static", "Jesse Beder"),
    ],
)
def test_licences_cover_shared_static_and_header_only_libraries(unpacked, package, saying):
    notices = (unpacked / "share/doc/tfkeep/copyright").read_text()
    assert saying in notices.split(f"======== {package} ========")[1].split("\n======== ")[0]


def test_the_installed_manual_has_all_that_its_links_lead_to(unpacked):
    pages = list(unpacked.glob("share/doc/tfkeep/**/*.md"))
    assert unpacked / "share/doc/tfkeep/docs/guide/first-state.md" in pages
    assert broken_links(pages) == []


def test_the_man_page_renders_and_says_all_that_the_help_does(unpacked, stack):
    page = rendered(stack, (unpacked / "share/man/man1/tfkeep.1").read_bytes())
    sections = re.split(r"^   (?=tfkeep )", page, flags=re.MULTILINE)
    listed = stack.call(unpacked / "bin/tfkeep", "help").out + stack.call(unpacked / "bin/tfkeep", "admin", "-h").out
    names = re.findall(r"^  ([a-z -]+?)  ", listed, re.MULTILINE)
    assert len(names) == len(sections) - 1 > 80

    boilerplate = r"POSITIONALS:|OPTIONS:|(?<=[A-Z] )\.\.\. |REQUIRED|-h, .*"
    for name in names:
        summary, rest = stack.call(unpacked / "bin/tfkeep", *name.split(), "--help").out.split("\n", 1)
        usage, rest = rest.strip().split("\n", 1)
        wanted = f"{usage} {summary}. {re.sub(boilerplate, '', rest)}".split()
        assert wanted in [section.split("\nENVIRONMENT")[0].split() for section in sections], name


# What is typed before the tab key, and what the line then is.
COMPLETIONS = {
    "hist": "history",
    "keys rot": "keys rotate",
    "admin works": "admin workspace",
    "admin workspace unl": "admin workspace unlock",
    "server bac": "server backup",
    "server --oidc-na": "server --oidc-name-claim",
    "diff 3 4 --j": "diff 3 4 --json",
    "review --format mar": "review --format markdown",
    "review --json mai": "review --json main.tf",
    "-chdir=. rollb": "-chdir=. rollback",
    "appl": "apply",
    "state repl": "state replace-provider",
    "apply -auto-a": "apply -auto-approve",
    "plan -var-f": "plan -var-file=",
    "state rm -dry": "state rm -dry-run",
    "apply mai": "apply main.tf",
    "plan hist": "plan hist",
}

SHELLS = {
    "bash": (["bash", "--norc"], 'source "$PREFIX/share/bash-completion/completions/tfkeep"'),
    "zsh": (["zsh", "-f"], 'fpath+=("$PREFIX/share/zsh/site-functions"); autoload compinit; compinit -u -D'),
}


@pytest.mark.parametrize(("shell", "engine"), [("bash", "tofu"), ("zsh", "terraform")])
def test_the_tab_key_completes_our_commands_and_the_engines(unpacked, stack, shell, engine):
    command, load = SHELLS[shell]
    job = Job(command, stack.path, stack.machine.env | {"PREFIX": str(unpacked), "TERM": "dumb"}, terminal=True)
    stack.machine.jobs.append(job)
    job.type(f'{load}; tfkeep() {{ echo "$*" >>ran; }}\n')
    job.type("".join(f"tfkeep {typed}\t\n" for typed in COMPLETIONS) + "exit\n")
    job.finish()

    assert (stack / "ran").read_text().splitlines() == list(COMPLETIONS.values()), job.output


def test_fish_completes_them_too(unpacked, stack):
    script = 'source $argv[1]; for typed in $argv[2..]; echo (complete -C "tfkeep $typed" | string split -f1 \\t); end'
    completions = unpacked / "share/fish/vendor_completions.d/tfkeep.fish"
    result = stack.call("fish", "--no-config", "-c", script, "--", completions, *COMPLETIONS)

    assert result.err == ""
    assert result.out.splitlines() == ["" if line == typed else line.split()[-1] for typed, line in COMPLETIONS.items()]


@pytest.mark.soak
def test_the_image_is_an_agent_for_a_remote_apply(packages, team, tmp_path):
    """It fetches its base from Debian's archive."""
    needs.root()
    needs.program("buildah")
    needs.program("debootstrap")

    def buildah(*arguments):
        storage = ("--storage-driver=vfs", f"--root={tmp_path}/images", f"--runroot={tmp_path}/running")
        return output_of(*OWN_MOUNTS, "env", "BUILDAH_ISOLATION=chroot", "buildah", *storage, *arguments).strip()

    output_of("debootstrap", "--variant=minbase", "bookworm", tmp_path / "debian")
    base = buildah("from", "scratch")
    buildah("add", base, tmp_path / "debian", "/")
    buildah("commit", "--rm", base, "base")
    buildah("build", "--build-arg=BASE=localhost/base", "-f", CHECKOUT / "Containerfile", "-t", "tfkeep", packages)
    config = json.loads(buildah("inspect", "--type=image", "tfkeep"))["OCIv1"]["config"]
    assert (config["Entrypoint"], config["User"]) == (["tfkeep"], "65532:65532")

    container = buildah("from", "localhost/tfkeep")
    buildah("copy", container, shutil.which("tofu"), "/usr/local/bin/")
    assert buildah("run", container, "sh", "-c", "id -u && git --version && ssh -V").startswith("65532\ngit version")
    assert "BEGIN CERTIFICATE" in buildah("run", container, "cat", DEBIAN_TRUST_STORE)

    server = team.server
    settings = {"ADDRESS": server.url, "AGENT_TOKEN": team.pool_token, "AGENT_CA_PEM": server.ca.read_text()}
    options = [f"--env=TFKEEP_{name}={value}" for name, value in settings.items()]
    run = team.submit(SIMPLE, auto_apply=True)
    for status in ("apply_queued", "applied"):
        buildah("run", *options, container, *config["Entrypoint"], "agent", "--single")
        assert team.wait(run, until=[status]) == status, team.log(run)
    assert team.resources() == {"thing"}
