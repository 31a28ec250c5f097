"""Hosts that check in: who may join, what they get, and how new versions reach them."""

import io
import json
import shutil
import signal
import stat
import tarfile
from pathlib import Path

import pytest
from harness.files import files_below
from harness.nodes import ACCOUNT, REGION, Host, Role, iam_role, strict_moto
from harness.processes import free_port, wait_until
from harness.proxy import Proxy, Reply, Request
from harness.server import OURS, Server
from harness.stores import on

FIXTURE = Path(__file__).parents[1] / "fixtures/nodes-1"
ELSEWHERE = "210987654321"
INSTANCES = [
    ("i-web1", "web", ACCOUNT),
    ("i-web2", "web", ACCOUNT),
    ("i-web3", "web", ACCOUNT),
    ("i-worker", "worker", ACCOUNT),
    ("i-namesake", "web", ELSEWHERE),
]
in_aws = pytest.mark.xdist_group("sts")


def state_with(serial=1, **outputs):
    members = ",".join(
        f'"{name}":{{"value":{text},"type":"string","sensitive":true}}' for name, text in outputs.items()
    )
    return f'{{"version":4,"serial":{serial},"lineage":"a","outputs":{{{members}}},"resources":[]}}'.encode()


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    with strict_moto(tmp_path_factory.mktemp("moto"), INSTANCES) as running:
        yield running


@pytest.fixture
def instance(aws, new_machine):
    return lambda name, role, **options: Host(new_machine(), role, **aws[1][name] | options)


@pytest.fixture
def role(shared_server, name):
    return Role(shared_server, name)


@pytest.fixture
def new_host(new_machine):
    """One that has a join token."""
    return lambda role, name="host", **options: Host(
        new_machine(), role, name, **{"TFKEEP_JOIN_TOKEN": role.token()} | options
    )


def refusals(server):
    return [entry["detail"]["reason"] for entry in server.audit("sign-in.failed")]


@in_aws
@pytest.mark.quick
@pytest.mark.sanitised
def test_a_host_gets_its_own_roles_bundle_and_no_other(aws, instance, new_server):
    server = new_server("--sts-region", REGION, "--sts-endpoint", aws[0])
    web, worker = Role(server, "web"), Role(server, "worker")
    web.push("", "--iam-role", iam_role("some/path/web"))
    worker.push("", "--iam-role", iam_role("worker"))
    for name, role in (("i-web1", web), ("i-worker", worker)):
        host = instance(name, role)
        host.once()
        assert (host.machine.home / "runs").read_text() == f"{role.name} 1\n"
        assert role.nodes()[name]["joined_by"] == iam_role(role.name)

    strangers = {
        f"{iam_role('web')} may not join role worker": instance("i-web2", worker),
        f"{iam_role('web', ELSEWHERE)} may not join role web": instance("i-namesake", web),
        "STS rejects the proof: SignatureDoesNotMatch": instance("i-web2", web, AWS_SECRET_ACCESS_KEY="a guess"),
    }
    for reason, host in strangers.items():
        host.is_refused(reason)
        assert host.runs() == []
        assert reason in refusals(server)
    assert sorted(entry["actor"] for entry in server.audit("node.join")) == ["node:i-web1", "node:i-worker"]

    # Neither its certificate nor a new key gets round a revocation.
    server.admin("node", "revoke", "i-worker")
    worker.push()
    for revoked in (instance("i-worker", worker), host := instance("i-web1", web)):
        if revoked is host:
            host.once()
            server.admin("node", "revoke", "i-web1")
        revoked.is_refused("is revoked")
    assert {"node i-worker is revoked", "node i-web1 is revoked"} <= set(refusals(server))
    assert worker.nodes()["i-worker"]["status"] == "revoked"
    server.admin("node", "forget", "i-web1")
    host.once()
    web.admin("set", "--iam-role", "none")
    host.is_refused("is no longer allowed in role web")


@in_aws
def test_a_proof_is_good_once_and_for_nothing_else_and_only_the_configured_sts_is_asked(aws, instance, new_server):
    with Proxy(aws[0]) as sts:
        server = new_server("--no-tls", "--sts-region", REGION, "--sts-endpoint", sts.url)
        role = Role(server, "web")
        role.push("", "--iam-role", iam_role("web"))
        Role(server, "other").push("", "--iam-role", iam_role("web"))

        with Proxy(server.url) as wire:
            instance("i-web3", role, addresses=wire.url).once()
        [join] = [json.loads(request.body) for request in wire.requests if request.path.endswith("/joins")]
        [check_in, *_] = [request for request in wire.requests if request.path.endswith("/check-ins")]

        def refusal(**changes):
            answer = server.request("POST", f"{OURS}/node/joins", join | changes, token=None)
            assert answer.status == 401
            return answer.json()["errors"][0]["detail"].splitlines()[0]

        fresh = server.call("POST", f"{OURS}/node/challenges").json()["ticket"]
        assert refusal() == "the challenge has been answered already"
        for change in ({"challenge": fresh}, {"role": "other"}, {"public_key": join["public_key"] + "\n"}):
            assert "SignatureDoesNotMatch" in refusal(**change)
        assert "malformed" in refusal(proof=join["proof"] | {"session_token": "a\r\nhost: b"})
        assert "the challenge has been answered already" in refusals(server)
        assert {(each.method, each.path, each.body) for each in sts.requests} == {
            ("POST", "/", b"Action=GetCallerIdentity&Version=2011-06-15")
        }
        # A node's token serves the one route that it was signed for.
        token = check_in.headers["authorization"].split()[1]
        for path in ("node/outputs", "organizations/default/nodes"):
            assert server.request("GET", f"{OURS}/{path}", token=token).status == 401

        # STS's troubles are not the host's fault, and its reply is read strictly.
        sts.hook = lambda _: Reply(503)
        assert server.request("POST", f"{OURS}/node/joins", join, token="none").status == 503
        sts.hook = lambda _: Reply(
            200, f"<Other><Arn>arn:aws:sts::{ACCOUNT}:assumed-role/web/i-1</Arn></Other>".encode()
        )
        assert "not of an IAM role" in refusal()
        sts.hook = Request.forward


def test_a_join_token_is_for_one_host_of_one_role(role, new_host, new_server):
    role.push()
    other = Role(role.server, f"{role.name}-other")
    other.push()
    token = role.token()
    new_host(other, TFKEEP_JOIN_TOKEN=token).is_refused("the join token is not for role")
    first = new_host(role, TFKEEP_JOIN_TOKEN=token)
    first.once()
    new_host(role, TFKEEP_JOIN_TOKEN=token).is_refused("the join token has been used")
    assert "the join token has been used" in refusals(role.server)
    (first.data / "certificate.pem").unlink()  # As if the answer had been lost.
    first.once()
    first.once(TFKEEP_JOIN_TOKEN=None)
    assert first.runs() == [1]
    assert token.encode() not in b"".join(files_below(role.server.data).values()) + role.server.log_file.read_bytes()

    first.command[first.command.index(role.name)] = other.name
    first.is_refused(f"has joined as default/{role.name}")
    # A role that is made again under the same name is another role.
    member, unused = new_host(other), new_host(other)
    member.once()
    other.admin("delete")
    other.push()
    member.is_refused("has been deleted")
    unused.is_refused("the join token is not for role")

    # A server with another CA is not believed, whatever the system trusts.
    impostor = new_server()
    host = new_host(role, addresses=impostor.url, SSL_CERT_FILE=str(impostor.ca))
    host.is_refused("Check --ca-file")


def test_outputs_arrive_in_a_private_file_and_show_nowhere_else(role, new_host, name):
    server = role.server
    wanted = ["--output", f"{name}:password", "--output", f"{name}:big"]
    role.push('cat ../../*/outputs.json; env; printf "\\033[2J"', *wanted)
    host = new_host(role, name)
    host.start().expect(f"needs workspace {name}")
    server.write(name, state_with(password='"canary-password"', big="12345678901234567890123", other='"canary-other"'))
    host.job.expect('"applied"')

    file = host.data / "current/outputs.json"
    assert json.loads(file.read_text()) == {name: {"big": 12345678901234567890123, "password": "canary-password"}}
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    wait_until(lambda: role.nodes()[name]["result"] == "ok", "the report")
    log = server.admin("node", "log", name).out
    assert '"password":"(sensitive)"' in log
    assert "TFKEEP_JOIN_TOKEN" not in log
    assert "\033" not in log
    assert f"node:{name}" in {entry["actor"] for entry in server.audit("state.read")}

    server.write(name, state_with(2, password='"canary-changed"', big="1"))
    host.wait_for_runs(1, 1)
    wait_until(lambda: "canary-changed" in file.read_text(), "the new outputs")
    wait_until(lambda: '"big":1,' in server.admin("node", "log", name).out, "the second report")
    assert "canary-" not in server.admin("node", "log", name).out
    stored = b"".join(files_below(server.data).values()) + server.log_file.read_bytes()
    assert b"canary-" not in stored + host.job.output.encode()
    assert b"TFKEEP_BUNDLE_VERSION" not in stored


def test_a_node_that_waits_for_an_output_has_the_state_read_once(role, new_host, name):
    server = role.server
    server.write(name, state_with(other='"a"'))
    role.push("", "--output", f"{name}:later")
    host = new_host(role, name)
    host.start().expect(f"needs {name}:later")
    seen = set()
    wait_until(lambda: seen.add(role.nodes()[name]["seen"]) or len(seen) == 3, "more check-ins")
    assert len([entry for entry in server.audit("state.read") if entry["workspace"] == name]) == 1
    server.write(name, state_with(2, later='"b"'))
    host.wait_for_runs(1)


@pytest.mark.sanitised
def test_a_failing_bundle_stops_its_rollout_and_is_rolled_back(role, new_host):
    role.push()
    hosts = [new_host(role, f"{role.name}-{number}") for number in range(4)]
    for host in hosts:
        host.start()
    wait_until(lambda: [node["result"] for node in role.nodes().values()] == ["ok"] * 4, "four nodes")

    role.push("echo it broke; exit 3")
    role.wait("halted")
    late = new_host(role, "late")
    late.once()
    assert sorted(host.runs() for host in [*hosts, late]) == [[1], [1], [1], [1], [1, 2, 1]]
    [unlucky] = [host for host in hosts if 2 in host.runs()]
    assert (unlucky.data / "current").resolve().name.startswith("1-")
    assert "it broke" in role.server.admin("node", "log", unlucky.name).out
    assert "version 2 failed: exit code 3" in role.server.admin("node", "list").out
    assert role.name in [entry["detail"]["role"] for entry in role.server.audit("role.halt")]
    role.server.admin("node", "forget", role.nodes()["late"]["id"])

    role.admin("resume")
    wait_until(lambda: sum(host.runs().count(2) for host in hosts) == 2, "another try")
    role.wait("halted")
    role.admin("rollback")
    assert [role.show()[key] for key in ("version", "rollout")] == [1, "done"]

    # Two at once would find the folder there.
    role.push(f"mkdir {role.folder}.turn && sleep 1 && rmdir {role.folder}.turn")
    role.wait("done")
    assert [host.runs()[-1] for host in hosts] == [3] * 4
    role.admin("rollback")  # Not to the version that failed.
    wait_until(lambda: [node["version"] for node in role.nodes().values()] == [1] * 4, "the rollback")
    assert [version["version"] for version in role.admin("versions", "--json").json()] == [1, 2, 3]


def test_a_time_out_ends_all_that_the_bundle_started_but_a_service_outlives_a_success(role, new_host):
    def is_alive():
        status = Path(f"/proc/{(host.machine.home / 'pid').read_text().strip()}/status")
        return status.exists() and "zombie" not in status.read_text()

    role.push('sleep 600 & echo $! >"$HOME/pid"; wait', "--timeout", "3s")
    host = new_host(role)
    host.once(code=1)
    assert "time-out of 3s" in role.nodes()["host"]["result"]
    wait_until(lambda: not is_alive(), "the child to end")
    assert not (host.data / "current").exists()

    role.push('(until [ -e "$HOME/go" ]; do sleep 0.1; done; echo late && touch "$HOME/wrote") &')
    host.start().expect('"applied"')
    (host.machine.home / "go").touch()
    wait_until((host.machine.home / "wrote").exists, "the service")


def test_a_stop_in_mid_run_is_no_failure(role, new_host):
    role.push()
    host = new_host(role)
    host.once()
    role.push('[ -e "$HOME/go" ] || sleep 600')
    host.start()
    host.wait_for_runs(1, 2)
    host.job.process.send_signal(signal.SIGTERM)
    assert host.job.finish() == 0
    (host.machine.home / "go").touch()
    host.once()
    assert (host.runs(), role.show()["rollout"]) == ([1, 2, 2], "done")
    assert len(list((host.data / "releases").iterdir())) <= 2


def test_a_host_that_was_left_half_changed_is_repaired_after_a_rollback(role, new_host):
    role.push()
    host = new_host(role)
    host.once()
    role.push("kill -9 $PPID")
    host.once(code=-signal.SIGKILL)
    role.admin("rollback")
    host.once()
    assert (host.runs(), role.show()["rollout"]) == ([1, 2, 1], "done")


@pytest.mark.parametrize("kind", ["climbs", "absolute", "through a link", "hard link"])
def test_a_hostile_archive_writes_nothing_outside(role, new_host, tmp_path, kind):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "old").write_text("untouched")
    entries = {
        "climbs": [("../" * 20 + f"{outside}/new", tarfile.REGTYPE, "")],
        "absolute": [(f"{outside}/new", tarfile.REGTYPE, "")],
        "through a link": [("link", tarfile.SYMTYPE, str(outside)), ("link/new", tarfile.REGTYPE, "")],
        "hard link": [("link", tarfile.LNKTYPE, f"{outside}/old"), ("link", tarfile.REGTYPE, "")],
    }
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for path, entry_type, target in entries[kind]:
            entry = tarfile.TarInfo(path)
            entry.type, entry.linkname = entry_type, target
            tar.addfile(entry, io.BytesIO())

    role.push()
    host = new_host(role)
    host.once()
    role.server.call("POST", f"{OURS}/organizations/default/roles/{role.name}/bundles", archive.getvalue())
    host.once(code=1)
    assert files_below(outside) == {"old": b"untouched"}
    assert (host.runs(), role.show()["rollout"]) == ([1], "halted")
    assert [each.name[0] for each in (host.data / "releases").iterdir()] == ["1"]


@on("etcd")
def test_a_host_waits_for_a_server_and_a_bundle_and_fails_over(store, team_key, tmp_path, new_machine):
    settings = store.settings() | team_key
    with Server(tmp_path / "first", **settings) as first, Server(tmp_path / "second", **settings) as second:
        role = Role(first, "web")
        role.admin("set")
        addresses = f"{first.url},https://127.0.0.1:{free_port()},{second.url}"
        host = Host(new_machine(), role, addresses=addresses, TFKEEP_JOIN_TOKEN=role.token())
        for server in (first, second):
            server.kill()
        host.start().expect("trying again")
        first.start()
        host.job.expect("has no bundle yet")
        role.push()
        host.wait_for_runs(1)
        second.start()
        first.kill()
        Role(second, "web").push()
        host.wait_for_runs(1, 2)


def test_a_certificate_is_renewed_and_a_vanished_node_expires(role, new_host):
    role.push("", "--expiry", "15s")
    stays, vanishes = new_host(role, "stays"), new_host(role, "vanishes")
    stays.once()
    stays.start(TFKEEP_JOIN_TOKEN=None)
    vanishes.once()
    wait_until(lambda: "vanishes" not in role.nodes(), "the node to expire")
    assert role.nodes()["stays"]["status"] == "active"
    role.push()
    stays.wait_for_runs(1, 2)
    vanishes.start(TFKEEP_JOIN_TOKEN=None).expect("certificate has expired")


def test_a_mistake_in_a_push_is_named_and_publishes_nothing(role):
    role.push()
    for arguments, saying in [
        (["--entry", "missing"], "no entry point"),
        (["--entry", f"../{role.folder.name}/run"], "within the bundle"),
        (["--iam-role", "web"], "not the ARN"),
        (["--output", "password"], "WORKSPACE:OUTPUT"),
        (["--percent", "0"], "from 1 to 100"),
    ]:
        assert saying in role.push("", *arguments, code=1).err
    (role.folder / "run").write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    assert "LF line ends" in role.admin("push", role.folder, code=1).err
    (role.folder / "run").chmod(0o644)
    assert "chmod +x" in role.admin("push", role.folder, code=1).err
    assert "no version 7" in role.admin("rollback", "7", code=1).err
    assert role.show()["version"] == 1


def test_the_frozen_role_and_host_go_on(tmp_path, new_machine):
    server = Server(tmp_path / "server", TFKEEP_AGE_KEY_FILE=FIXTURE / "key.txt")
    shutil.copytree(FIXTURE / "store", server.data / "store")
    with server:
        role = Role(server, "web")
        assert "frozen log" in server.admin("node", "log", role.nodes()["frozen"]["id"]).out
        assert role.nodes()["frozen"]["status"] == "revoked"
        new, old = (Host(new_machine(), role, TFKEEP_JOIN_TOKEN=role.token()) for _ in range(2))
        new.once()
        shutil.copytree(FIXTURE / "node", old.data, symlinks=True)
        old.once()
        assert (new.runs(), old.runs()) == ([1], [])
