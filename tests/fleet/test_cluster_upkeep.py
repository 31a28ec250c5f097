"""What takes a cluster's members down one at a time: new authorities, defragmenting, and a new release of etcd."""

import base64
import itertools
import json
import os
import shutil
import ssl

import pytest
from harness import needs
from harness.backend import state_bytes
from harness.cluster import Client, call_etcd
from harness.processes import wait_until

OLD_ETCD = {"TFKEEP_CLUSTER_ETCD": os.environ["TFKEEP_TEST_OLD_ETCD"]}


def pauses(cluster):
    """When each member's upkeep began, and when the member next saw the whole cluster answer."""
    spans = []
    for host in cluster.hosts.values():
        began = None
        for line in map(json.loads, host.log().splitlines()):
            if line["message"].startswith(("restarting", "defragmenting")):
                began = began or line["time"]
            elif began and line["message"].startswith("ending a turn"):
                spans.append((began, line["time"]))
                began = None
    return sorted(spans)


def assert_took_turns(cluster, count):
    wait_until(lambda: len(pauses(cluster)) >= count, "every member's turn")
    spans = pauses(cluster)
    assert len(spans) == count
    assert all(one[1] <= other[0] for one, other in itertools.pairwise(spans))


def test_the_authorities_are_replaced_while_clients_go_on_writing(new_cluster, new_server, team_key, stack):
    recipient = stack.call("age-keygen", "-y", team_key["TFKEEP_AGE_KEY_FILE"]).out.strip()
    with new_cluster(certificate_lifetime="20s", publish="file://published") as cluster:
        cluster.env["TFKEEP_CLUSTER_CLIENTS"] = f"server={recipient}"
        cluster.start()
        before = cluster.client()
        assert "the next step is `start`" in cluster.run("rotate-ca", "switch", code=1).err

        client = Client(cluster, cluster.follow("own"))
        published = cluster.follow("server", "--from", f"file://{cluster.folder}/published", "--key", recipient)
        server = new_server(TFKEEP_STORE=f"etcd://{','.join(cluster.hosts)}/tfkeep", **team_key, **published)
        with client.writing():
            for serial, step in enumerate(("start", "switch", "finish"), 1):
                cluster.run("rotate-ca", step, "--wait", "0s", code=1)
                cluster.run("rotate-ca", step)
                assert cluster.status()["rotation"] == (None if step == "finish" else step)
                server.write("app", state_bytes(serial))
        assert not [error for error in client.failures if isinstance(error, ssl.SSLCertVerificationError)]
        assert_took_turns(cluster, 6)

        old_identity = ssl.create_default_context(cafile=client.files["ETCDCTL_CACERT"])
        old_identity.load_cert_chain(before.files["ETCDCTL_CERT"])
        for address in cluster.hosts:
            with pytest.raises((ssl.SSLError, ConnectionError)):
                call_etcd(address, "maintenance/status", {}, old_identity)
        assert (cluster.folder / "published/cluster/ca.pem").read_text().count("BEGIN") == 1


def test_each_member_is_defragmented_in_its_turn(new_cluster):
    with new_cluster(defragment_mib=2) as cluster:
        cluster.start()
        client = cluster.client()
        for _ in range(8):
            written = client.call("kv/put", {"key": "YQ==", "value": base64.b64encode(bytes(1 << 20)).decode()})
        with client.writing():
            client.call("kv/compaction", {"revision": written["header"]["revision"], "physical": True})
            assert_took_turns(cluster, 3)
        for host in cluster.hosts.values():
            assert int(call_etcd(host.address, "maintenance/status", {}, client.context)["dbSize"]) < 4 << 20
            assert "etcd has ended" not in host.log()


def releases(status):
    return [host["etcd"][:3] for host in status["hosts"]]


def test_a_cluster_goes_from_3_4_to_3_5_one_host_at_a_time_and_restores_its_old_snapshot(new_cluster):
    needs.program("etcdutl")
    with new_cluster() as cluster:
        for host in cluster.hosts.values():
            host.start(**OLD_ETCD)
        assert releases(cluster.wait_for_voters(*cluster.hosts)) == ["3.4"] * 3
        old = cluster.wait(lambda status: status["last_snapshot"], "a snapshot")["last_snapshot"]["name"]
        client = cluster.client()
        with client.writing():
            for number, host in enumerate(cluster.hosts.values()):
                assert "gets no more fixes" in host.log()
                host.stop()
                if number == 1:  # As an autoscaling group upgrades it.
                    shutil.rmtree(host.data)
                host.start()
                cluster.wait(lambda status, at=number: releases(status)[at] == "3.5", "the new release")
                status = cluster.wait_for_voters(*cluster.hosts)
        assert (releases(status), status["epoch"]) == (["3.5"] * 3, 1)
        cluster.run("restore", "--force", "--snapshot", old)
        assert client.keys() == set()


def installed(folder, release, **scripts):
    """The real programs, which call themselves `release`. Each of `scripts` runs first, or is None to leave one out."""
    folder.mkdir()
    for name in ("etcd", "etcdctl", "etcdutl"):
        if (script := scripts.get(name, "")) is not None:
            version = f'case $1 in *version) echo "{name} version: {release}"; exit;; esac'
            (folder / name).write_text(f'#!/bin/sh\n{version}\n{script}\nexec {needs.program(name)} "$@"\n')
            (folder / name).chmod(0o755)
    return {"TFKEEP_CLUSTER_ETCD": str(folder / "etcd")}


def test_a_release_that_is_unknown_incomplete_or_too_far_from_the_data_is_refused(new_cluster, tmp_path):
    with new_cluster(count=1, size=1) as cluster:
        [host] = cluster.hosts.values()
        host.start(**OLD_ETCD)
        cluster.wait_for_voters(host.address)
        host.stop()
        own = {"TFKEEP_CLUSTER_DATA": host.data, "TFKEEP_CLUSTER_ADDRESS": host.address}
        for env, saying in (
            (installed(tmp_path / "old", "3.3.27"), "cannot supervise etcd 3.3.27"),
            (installed(tmp_path / "new", "3.7.0"), "cannot supervise etcd 3.7.0"),
            (installed(tmp_path / "part", "3.6.5", etcdutl=None), "no etcdutl"),
            (installed(tmp_path / "far", "3.6.5"), "which is from etcd 3.4"),
        ):
            assert saying in cluster.run("run", code=1, **own, **env).err
        assert (host.data / "member/etcd/member/wal").is_dir()


def test_status_fails_while_snapshots_are_overdue(new_cluster, tmp_path):
    broken = tmp_path / "broken"
    broken.touch()
    env = installed(tmp_path / "bin", "3.5.16", etcdctl=f"test -e {broken} && exit 1")
    with new_cluster(count=1, size=1, snapshot_interval="1s") as cluster:
        [host] = cluster.hosts.values()
        host.start(**env)
        status = cluster.wait(lambda status: status["snapshot_overdue"], "the snapshot to be overdue")
        assert (status["quorum"], status["healthy"]) == (True, False)
        assert "overdue" in cluster.run("status", code=2).out
        broken.unlink()
        cluster.wait(lambda status: status["healthy"], "a snapshot")
