"""Fixtures for the end-to-end tests. `./dev test e2e` puts tfkeep and the real peers on PATH."""

import contextlib
import functools
import os
import secrets
import shutil
import tempfile
from pathlib import Path

import pytest
from harness.agents import Team
from harness.fleet import FLAGS, applied_fleet
from harness.key_services import running_moto
from harness.kubernetes import ControlPlane
from harness.machine import Machine
from harness.mock_aws import mock_aws_for
from harness.old_bucket import OldBucket
from harness.proxy import Proxy
from harness.server import Server
from harness.stores import SERVERS

ENGINES = ("terraform", "tofu")
OWN_BASETEMP = pytest.StashKey()


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    """A provider listens on a socket in the test's folder. Such a path may have 107 bytes, so it must start short."""
    if not config.option.basetemp:
        config.option.basetemp = config.stash[OWN_BASETEMP] = tempfile.mkdtemp(prefix="tfkeep-", dir="/tmp")


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session, exitstatus):
    """The files of a run that failed stay, to be looked at."""
    if exitstatus == 0 and OWN_BASETEMP in session.config.stash:
        shutil.rmtree(session.config.stash[OWN_BASETEMP], ignore_errors=True)


@pytest.fixture(scope="session")
def cli_config(tmp_path_factory):
    """Makes both engines take providers from $TFKEEP_TEST_PLUGINS, and never from a registry."""
    plugins = Path(os.environ["TFKEEP_TEST_PLUGINS"])
    folder = tmp_path_factory.mktemp("providers")
    # tofu looks under its own registry's name, and follows a link only at the last level.
    for platform in plugins.glob("registry.terraform.io/*/*/*/*"):
        link = folder.joinpath("mirror/registry.opentofu.org", *platform.parts[-4:])
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(platform)
    mirrors = "".join(f'  filesystem_mirror {{ path = "{path}" }}\n' for path in (plugins, folder / "mirror"))
    (folder / "cli.tfrc").write_text(f"provider_installation {{\n{mirrors}}}\n")
    return folder / "cli.tfrc"


@pytest.fixture(params=ENGINES)
def engine(request):
    """A test that asks for this runs once with each engine. The others use tofu."""
    return request.param


@pytest.fixture
def new_machine(request, tmp_path, cli_config):
    """Makes machines that share nothing."""
    engine = request.getfixturevalue("engine") if "engine" in request.fixturenames else "tofu"
    machines = []

    def make():
        machines.append(Machine(tmp_path / f"machine-{len(machines)}", cli_config, engine))
        return machines[-1]

    yield make
    for machine in machines:
        machine.end_jobs()


@pytest.fixture
def machine(new_machine):
    return new_machine()


@pytest.fixture
def stack(machine):
    """A folder with one resource and one output, in which nothing has been run."""
    return machine.stack()


@pytest.fixture
def shared_store(machine, tmp_path):
    """Configures a store and a key as a team would, and gives the variables for other machines."""
    key, _ = machine.new_age_key("team-key.txt")
    settings = {"TFKEEP_STORE": f"file://{tmp_path}/store", "TFKEEP_AGE_KEY_FILE": str(key)}
    machine.env |= settings
    return settings


@pytest.fixture
def moto(machine):
    """Points the machine at an empty, mock AWS, and gives its address."""
    with mock_aws_for(machine) as address:
        yield address


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    """A mock AWS that a module's tests share, and in which they make keys and buckets of their own."""
    with running_moto(tmp_path_factory.mktemp("moto")) as running:
        yield running


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """Gives the server for a kind of store, started on first use."""
    with contextlib.ExitStack() as running:
        yield functools.cache(lambda kind: running.enter_context(SERVERS[kind](tmp_path_factory.mktemp(kind))))


@pytest.fixture
def team_key(machine):
    """A key of the user's own, which a remote store requires. Gives the variable for other machines."""
    settings = {"TFKEEP_AGE_KEY_FILE": str(machine.new_age_key("team-key.txt")[0])}
    machine.env |= settings
    return settings


@pytest.fixture
def store(request, servers, machine, team_key):
    """An empty remote store that the machine is set to use. `harness.stores.on` chooses the kinds."""
    store = servers(request.param).new_store()
    machine.env |= store.settings()
    return store


@pytest.fixture
def proxy(store, machine):
    """Stands between the machine and `store`."""
    with Proxy(store.server.url) as proxy:
        machine.env |= store.settings(proxy.url)
        yield proxy


@pytest.fixture
def bucket(servers, machine, shared_store):
    """Where stacks keep their states before they move to `shared_store`."""
    return OldBucket(servers("s3"), machine)


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """A `tfkeep server` with no configuration, for a module's tests. They keep apart by using `name`."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def new_server(tmp_path):
    """Starts a server for this test alone. Takes its options, and its environment as keywords."""
    made = []

    def start(*options, **env):
        made.append(Server(tmp_path / f"server-{len(made)}", *options, **env))
        return made[-1].start()

    yield start
    for one in made:
        one.kill()


@pytest.fixture
def new_team(machine, tmp_path, cli_config):
    """Gives `machine` a workspace that runs on agents, on the server that it is given."""
    teams = []

    def make(server):
        teams.append(Team(server, machine, tmp_path / f"team-{len(teams)}", cli_config))
        return teams[-1]

    yield make
    for one in teams:
        one.end()


@pytest.fixture
def team(shared_server, new_team):
    return new_team(shared_server)


@pytest.fixture(scope="session")
def fleet(tmp_path_factory, cli_config):
    """The network, etcd and bastion modules on moto, for the tests of the xdist group "fleet"."""
    inputs = {"instance_type": "m5.large", "hostnames": ["localhost"], "etcd_flags": FLAGS}
    with applied_fleet(tmp_path_factory.mktemp("fleet"), cli_config, **inputs) as applied:
        yield applied


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory):
    """A control plane, for the tests marked `harness.kubernetes.shared_cluster`. They keep apart by `namespace`."""
    with ControlPlane(tmp_path_factory.mktemp("kubernetes") / "control-plane") as running:
        yield running


@pytest.fixture
def namespace(kubernetes, machine, name):
    """An empty one, in a cluster that the machine administers with kubectl, tfkeep and the provider."""
    machine.env |= dict.fromkeys(("KUBECONFIG", "KUBE_CONFIG_PATH"), str(kubernetes.admin_config))
    return kubernetes.new_namespace(name)


@pytest.fixture
def name():
    """One that no other test uses, for a workspace or a user."""
    return f"n{secrets.token_hex(4)}"


@pytest.fixture(scope="session")
def corpus():
    """Third-party samples that live beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared/corpus"
    if not folder.is_dir():
        pytest.skip("there is no ../shared/corpus beside this checkout")
    return folder
