"""Certificates, users and tokens for etcd and Consul. Being refused never looks like an empty store."""

import json

import pytest
from harness.backend import state_bytes
from harness.certificates import Authority
from harness.processes import wait_until
from harness.stores import Consul, Etcd, fetch

pytestmark = pytest.mark.xdist_group("access")
MASTER = "master-token"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("tls") / "ours")


@pytest.fixture(scope="module")
def etcd(tmp_path_factory, authority):
    """Demands a certificate, and lets the user `writer` use the keys below `team/`."""
    with Etcd(tmp_path_factory.mktemp("etcd"), authority) as etcd:
        for name in ("root", "writer"):
            etcd.call("auth/user/add", name=name, password=f"{name}:password")
            etcd.call("auth/role/add", name=name)
            etcd.call("auth/user/grant", user=name, role=name)
        below_team = {"permType": "READWRITE", "key": "dGVhbS8=", "range_end": "dGVhbTA="}
        etcd.call("auth/role/grant", name="writer", perm=below_team)
        etcd.call("auth/enable")
        yield etcd


@pytest.fixture
def on_etcd(etcd, authority, machine, team_key, tmp_path):
    machine.env["ETCDCTL_CERT"], machine.env["ETCDCTL_KEY"] = authority.issue("client")
    machine.env |= {
        "TFKEEP_STORE": f"etcd://127.0.0.1:{etcd.tls_port}/team/{tmp_path.name}",
        "ETCDCTL_CACERT": authority.file,
        "ETCDCTL_USER": "writer",
        "ETCDCTL_PASSWORD": "writer:password",
    }


@pytest.fixture(scope="module")
def consul(tmp_path_factory, authority):
    """Demands a certificate. `tokens` has one that may write below `team/`, and one that may only read there."""
    certificate, key = authority.issue("consul")
    acl = {"enabled": True, "default_policy": "deny", "tokens": {"master": MASTER}}
    tls = {"cert_file": certificate, "key_file": key, "ca_file": authority.file, "verify_incoming_https": True}
    with Consul(tmp_path_factory.mktemp("consul"), acl=acl, **tls) as consul:

        def create(kind, **body):
            return json.loads(fetch(f"{consul.url}/v1/acl/{kind}", body, "PUT", {"X-Consul-Token": MASTER}))

        def takes_tokens():
            try:
                return create("token")
            except OSError:
                return False

        wait_until(takes_tokens, "Consul's ACLs")
        consul.tokens = {}
        for right in ("read", "write"):
            create("policy", Name=right, Rules=f'key_prefix "team/" {{ policy = "{right}" }}')
            consul.tokens[right] = create("token", Policies=[{"Name": right}])["SecretID"]
        yield consul


@pytest.fixture
def on_consul(consul, authority, machine, team_key, tmp_path):
    machine.env["CONSUL_CLIENT_CERT"], machine.env["CONSUL_CLIENT_KEY"] = authority.issue("client")
    machine.env |= {
        "TFKEEP_STORE": f"consul://127.0.0.1:{consul.tls_port}/team/{tmp_path.name}",
        "CONSUL_CACERT": authority.file,
        "CONSUL_HTTP_TOKEN": consul.tokens["write"],
    }


def assert_refused(stack, saying, **env):
    for command in ("export", "locks"):
        said = stack.refuses(command, saying=[saying], **env).err
        assert "no state" not in said
        assert "wrong-3b9f" not in said


def test_etcd_takes_a_certificate_with_a_user_and_password(on_etcd, stack):
    stack.apply()
    assert stack.resources(ETCDCTL_USER="writer:writer:password", ETCDCTL_PASSWORD=None) == {"thing"}


def test_etcd_refusing_a_user_is_an_error(on_etcd, etcd, stack):
    stack.seed(state_bytes())
    assert_refused(stack, "ETCDCTL_USER", ETCDCTL_PASSWORD="wrong-3b9f")
    assert_refused(stack, "ETCDCTL_USER", ETCDCTL_USER=None, ETCDCTL_PASSWORD=None)
    assert_refused(stack, "permission denied", TFKEEP_STORE=f"etcd://127.0.0.1:{etcd.tls_port}/others")


def test_a_run_logs_in_to_etcd_again_when_its_token_is_revoked(on_etcd, etcd, stack):
    with stack.backend() as backend:
        assert backend.post(state_bytes(1)) == 200
        root = {"Authorization": etcd.call("auth/authenticate", name="root", password="root:password")["token"]}
        fetch(f"{etcd.url}/v3/auth/user/changepw", {"name": "writer", "password": "writer:password"}, headers=root)
        assert backend.post(state_bytes(2)) == 200
    assert "cannot save" not in backend.job.output
    assert stack.export() == state_bytes(2)


def test_consul_takes_a_certificate_with_a_token_or_a_token_file(on_consul, consul, stack):
    stack.apply()
    stack.write("../token", consul.tokens["read"] + "\n")
    assert stack.resources(CONSUL_HTTP_TOKEN=None, CONSUL_HTTP_TOKEN_FILE=stack / "../token") == {"thing"}
    stack.refuses("prune", saying=["403"], CONSUL_HTTP_TOKEN=consul.tokens["read"])


@pytest.mark.parametrize("token", [None, "wrong-3b9f"], ids=["none", "unknown"])
def test_consul_refusing_a_token_is_an_error(on_consul, stack, token):
    stack.seed(state_bytes())
    assert_refused(stack, "CONSUL_HTTP_TOKEN", CONSUL_HTTP_TOKEN=token)


@pytest.mark.parametrize(
    ("fixture", "trusted", "certificate", "key"),
    [
        ("on_etcd", "ETCDCTL_CACERT", "ETCDCTL_CERT", "ETCDCTL_KEY"),
        ("on_consul", "CONSUL_CACERT", "CONSUL_CLIENT_CERT", "CONSUL_CLIENT_KEY"),
    ],
    ids=["etcd", "consul"],
)
def test_each_end_of_a_tls_connection_must_be_certified(request, machine, stack, fixture, trusted, certificate, key):
    request.getfixturevalue(fixture)
    stack.seed(state_bytes())
    stranger = Authority(machine.root / "stranger")
    assert_refused(stack, "certificate", **{trusted: stranger.file})
    assert_refused(stack, "certificate", **{trusted: None})
    assert_refused(stack, "the CA and client certificates", **{certificate: None, key: None})
    assert_refused(stack, "certificate", **dict(zip((certificate, key), stranger.issue("client"), strict=True)))
    other_name = machine.env["TFKEEP_STORE"].replace("127.0.0.1", "localhost")
    assert_refused(stack, "certificate", TFKEEP_STORE=other_name)
