"""What a cluster's host kept, and what its leader published, in each format is read by every release."""

import json
import re
import shutil
from pathlib import Path

import pytest
from harness.cluster import Cluster
from harness.processes import wait_until

FROZEN = Path(__file__).parents[1] / "fixtures/cluster-host-1"


@pytest.fixture
def host(machine, tmp_path):
    """Has the frozen host's files, at another address. It has not been started."""
    shutil.copytree(FROZEN, tmp_path / "cluster")
    machine.env["TFKEEP_AGE_KEY_FILE"] = str(FROZEN / "key.txt")
    with Cluster.static(machine, tmp_path / "cluster", count=1, size=1) as cluster:
        [host] = cluster.hosts.values()
        (cluster.folder / "host").rename(host.data)
        yield host


def complaint(host):
    """The first error of a supervisor that is started there."""

    def errors():
        return [line for line in host.log_file.read_text().splitlines() if "error" in line]

    report = host.cluster.folder / f"store/hosts/{host.address}.json"
    host.start()
    wait_until(lambda: errors() or report.exists(), "an error")
    assert errors(), "it is at work"
    return errors()[0]


def change(file, **members):
    file.write_text(json.dumps(json.loads(file.read_text()) | members))


def test_the_host_knows_whose_data_it_has(host):
    (host.data / "member/etcd/member/wal").mkdir(parents=True)
    former = json.loads((FROZEN / "host/member/tfkeep.json").read_text())["host"]
    assert f"belongs to the member at {former}" in complaint(host)


def test_the_host_accepts_its_own_store(host):
    host.start()
    wait_until((host.cluster.folder / f"store/hosts/{host.address}.json").exists, "its report")


def test_the_host_refuses_another_clusters_store(host):
    shutil.rmtree(host.cluster.folder / "store")
    shutil.copytree(FROZEN.with_name("cluster-1") / "store", host.cluster.folder / "store")
    host.cluster.env["TFKEEP_AGE_KEY_FILE"] = str(FROZEN.with_name("cluster-1") / "key.txt")
    assert "has lost the cluster that this host knows" in complaint(host)


@pytest.mark.parametrize(
    ("file", "member"), [("member/tfkeep.json", "tfkeep_cluster_member"), ("store.json", "tfkeep_cluster_seen")]
)
def test_a_newer_file_on_the_host_is_refused(host, file, member):
    change(host.data / file, **{member: 2})
    assert re.search(r"\bnewer\b", complaint(host))


def test_the_published_certificate_is_fetched_and_a_newer_one_refused(machine, stack):
    shutil.copytree(FROZEN / "published", stack / "published")
    machine.env["TFKEEP_AGE_KEY_FILE"] = str(FROZEN / "key.txt")
    key = stack.call("age-keygen", "-y", FROZEN / "key.txt").out.strip()
    fetch = ("cluster", "client-cert", "server", "--from", f"file://{stack / 'published'}", "--key", key, "--out", ".")
    stack.run(*fetch)
    assert (stack / "ca.pem").read_text() == (FROZEN / "published/cluster/ca.pem").read_text()
    of_key, of_certificate = (
        stack.call("openssl", *command, "-in", "client.pem").out
        for command in (("pkey", "-pubout"), ("x509", "-pubkey", "-noout"))
    )
    assert of_key == of_certificate

    change(stack / "published/cluster/clients/server.json", tfkeep_cluster_client=2)
    stack.refuses(*fetch, saying=["newer release"])


def test_a_rotation_that_was_frozen_halfway_is_read_and_can_be_finished(machine, tmp_path):
    frozen = FROZEN.with_name("cluster-2")
    shutil.copytree(frozen, tmp_path / "cluster")
    machine.env["TFKEEP_AGE_KEY_FILE"] = str(frozen / "key.txt")
    with Cluster.static(machine, tmp_path / "cluster", count=1, size=1, certificate_lifetime="10s") as cluster:
        both = Path(cluster.client_files()["ETCDCTL_CACERT"]).read_text()
        assert both == (frozen / "ca.pem").read_text()
        [host] = cluster.hosts.values()
        host.start()
        cluster.run("restore")
        cluster.run("rotate-ca", "finish")
        left = Path(cluster.client_files()["ETCDCTL_CACERT"]).read_text()
        assert both.startswith(left)
        assert left != both
        assert cluster.client().keys() == set()
