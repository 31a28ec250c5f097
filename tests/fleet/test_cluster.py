"""`tfkeep cluster` on a fixed list of hosts, with real etcd."""

import contextlib
import http.client
import json
import shutil
import ssl
import time
from pathlib import Path

import pytest
from harness import needs
from harness.cluster import PORT, Cluster, call_etcd, served_certificate
from harness.files import files_below
from harness.kubernetes import ApiServer, manifest
from harness.processes import wait_until

REFUSED = (ssl.SSLError, ConnectionResetError, BrokenPipeError)
FIXTURE = Path(__file__).parents[1] / "fixtures/cluster-1"


def test_ten_thousand_schedules_never_yield_two_clusters(stack):
    result = stack.call("unit_tests", "--gtest_filter=ClusterSimulation.ThereIsNever*", TFKEEP_SCHEDULES="10000")
    assert "[  PASSED  ] 1 test." in result.out


def test_a_member_comes_back_from_a_restart_a_lost_disk_and_damaged_data(new_cluster):
    with new_cluster() as cluster:
        cluster.start()
        client = cluster.client()
        before = client.member_ids()
        first, second, third = cluster.hosts.values()

        def wait_for_new_member(host):
            wait_until(lambda: client.member_ids().get(host.address) not in (None, before[host.address]), "a new id")
            cluster.wait_for_voters(*cluster.hosts)

        with client.writing():
            first.kill_etcd()
            wait_until(lambda: "etcd has ended" in first.log(), "the supervisor to notice")
            cluster.wait_for_voters(*cluster.hosts)
            for host in cluster.hosts.values():
                host.kill()
            cluster.start()
            assert client.member_ids() == before

            second.kill()
            shutil.rmtree(second.data)
            wait_for_new_member(second.start())

            third.stop()
            (third.data / "member/etcd/member/snap/db").write_bytes(b"damaged" * 10_000)
            wait_for_new_member(third.start())
        assert (third.data / "set-aside/epoch-1/etcd/member/wal").is_dir()
        assert cluster.status()["epoch"] == 1


def test_clients_and_peers_need_certificates_which_renew_under_load(new_cluster):
    with new_cluster(certificate_lifetime="30s", hostnames=["etcd.example.invalid"]) as cluster:
        status = cluster.start()
        client = cluster.client()
        address = status["leader"]
        etcdctl = ["etcdctl", f"--endpoints=https://{address}:{PORT}", "endpoint", "health", "--cluster"]
        health = cluster.shell.call(*etcdctl, "--command-timeout=60s", **client.files)
        assert (health.out + health.err).count("is healthy") == 3

        nobody = ssl.create_default_context(cafile=client.files["ETCDCTL_CACERT"])
        with pytest.raises(REFUSED):
            call_etcd(address, "maintenance/status", {}, nobody)

        def ask_as_peer(identity):
            context = ssl.create_default_context(cafile=cluster.host(address).data / "tls/members-ca.pem")
            context.load_cert_chain(identity)
            with contextlib.closing(http.client.HTTPSConnection(address, 2380, context=context)) as connection:
                connection.request("GET", "/members")
                return connection.getresponse().status

        assert ask_as_peer(cluster.host(address).data / "tls/peer.pem") == 200
        with pytest.raises(REFUSED):
            ask_as_peer(client.files["ETCDCTL_CERT"])

        old = [served_certificate(host, client.context) for host in cluster.hosts]
        for host, certificate in zip(cluster.hosts, old, strict=True):
            assert {("IP Address", host), ("DNS", "etcd.example.invalid")} <= set(certificate["subjectAltName"])
        expiry = max(ssl.cert_time_to_seconds(certificate["notAfter"]) for certificate in old)
        with client.writing():
            wait_until(lambda: time.time() > expiry + 2, "the first certificates to expire")
        assert not [error for error in client.failures if isinstance(error, ssl.SSLError)]
        assert not any("etcd has ended" in host.log() for host in cluster.hosts.values())
        # Open links between peers outlive their certificates. These are new ones.
        cluster.host(address).stop()
        cluster.host(address).start()
        cluster.wait_for_voters(*cluster.hosts)

        text = cluster.run("status").out
        assert text.startswith("Epoch 1 is open: healthy, with 3 voters.")
        assert "leader" in text
        assert cluster.run("snapshots", "--json").json()[-1]["name"] in text
        for name, contents in files_below(cluster.folder / "store").items():
            assert b"PRIVATE KEY" not in contents, name


def test_a_founder_that_dies_halfway_has_served_nobody_and_is_replaced(new_cluster):
    with new_cluster() as cluster:
        founder, *others = cluster.hosts.values()
        founder.start()
        status = cluster.wait(lambda status: status["quorum"], "the founder")
        assert (status["stage"], status["healthy"]) == ("forming", False)
        with pytest.raises(ssl.SSLCertVerificationError):
            call_etcd(founder.address, "kv/put", {"key": "YQ=="}, cluster.client().context)
        assert "never been open" in cluster.run("restore", code=1).err

        founder.kill()
        for host in others:
            host.start()
        cluster.wait(lambda status: status["epoch"] > 1 and status["quorum"], "another founder")
        founder.start()
        cluster.wait_for_voters(*cluster.hosts)
        assert "our cluster has been replaced" in founder.log()


def test_an_emptied_store_founds_no_second_cluster(new_cluster):
    with new_cluster(count=2, size=1) as cluster:
        first, second = cluster.hosts.values()
        first.start()
        cluster.wait_for_voters(first.address)
        client = cluster.client()
        client.put("kept")
        first.stop()
        shutil.rmtree(cluster.folder / "store")
        first.start()
        assert client.keys() == {"kept"}
        assert "has lost the cluster" in first.log()
        second.start()
        wait_until(lambda: "yet a host runs one" in second.log(), "the newcomer to hold back")
        assert not (second.data / "member").exists()


def test_restore_after_losing_two_of_three(new_cluster):
    with new_cluster(snapshot_interval="1h") as cluster:
        cluster.start()
        early = cluster.wait(lambda status: status["last_snapshot"], "a snapshot")["last_snapshot"]["name"]
        client = cluster.client()
        client.put("after-the-snapshot")
        assert "has a quorum" in cluster.run("restore", code=1).err
        survivor, replaced, dead = cluster.hosts.values()
        call_etcd(survivor.address, "kv/range", {"key": "YQ=="}, client.context)  # It has caught up.
        cluster_id = client.call("maintenance/status", {})["header"]["cluster_id"]

        for host in (replaced, dead):
            host.kill()
            shutil.rmtree(host.data)
        replaced.start()
        status = cluster.wait(lambda status: str(status).count("tfkeep cluster restore") >= 2, "the loss to show")
        assert (status["epoch"], status["quorum"]) == (1, False)
        assert "is not dead" in cluster.run("restore", "--dead", survivor.address, code=1).err

        assert "--dead" in cluster.run("restore", "--wait", "1s", code=1).err
        assert cluster.status()["stage"] == "fencing"
        cluster.run("restore", "--dead", dead.address, "--wait", "0s")
        cluster.wait(lambda status: status["quorum"], "a founder")
        dead.start()
        cluster.wait_for_voters(*cluster.hosts)
        assert client.keys() == {"after-the-snapshot"}
        assert client.call("maintenance/status", {})["header"]["cluster_id"] != cluster_id
        assert (survivor.data / "set-aside/epoch-1/etcd").is_dir()

        assert early in cluster.run("restore", "--force", "--snapshot", early).err
        assert client.keys() == set()


@pytest.mark.quick
def test_retention(new_cluster):
    with new_cluster(count=1, size=1, snapshot_interval="1s", snapshots_kept=2) as cluster:
        cluster.start()
        [host] = cluster.hosts.values()
        wait_until(lambda: host.log().count("stored a snapshot") >= 4, "four snapshots")
        host.stop()
        assert len(cluster.run("snapshots", "--json").json()) == 2


def test_the_frozen_store_is_restored_on_a_new_host(machine, tmp_path):
    shutil.copytree(FIXTURE, tmp_path / "cluster")
    machine.env["TFKEEP_AGE_KEY_FILE"] = str(FIXTURE / "key.txt")
    with Cluster.static(machine, tmp_path / "cluster", count=1, size=1) as cluster:
        [host] = cluster.hosts.values()
        host.start()
        cluster.run("restore")
        assert cluster.client().keys() == {"frozen"}


def test_the_cluster_record_cannot_be_rolled_back(stack):
    shutil.copytree(FIXTURE / "store", stack / "store")
    env = {"TFKEEP_STORE": "file://store", "TFKEEP_NAME": "tfkeep-cluster", "TFKEEP_AGE_KEY_FILE": FIXTURE / "key.txt"}
    stack.run("trust", **env)
    assert "tfkeep cluster restore" in stack.run("rollback", "1", code=1, **env).err


def test_stock_tools_open_a_snapshot(stack):
    recipe = (Path(__file__).parents[2] / "docs/reference/cluster.md").read_text().split("<!-- stock -->\n```sh\n")[1]
    shutil.copytree(FIXTURE / "store", stack / "store")
    head = stack.call("sqlite3", "store/records.db", "SELECT value FROM records WHERE key = 'heads/tfkeep-cluster'")
    stack.write("head.json", head.out)
    name = min((FIXTURE / "store/snapshots").iterdir()).name.split(".")[0]
    stack.call("bash", "-ec", recipe.split("```")[0], KEY=FIXTURE / "key.txt", NAME=f"store/snapshots/{name}")
    assert (
        stack.call(needs.program("etcdutl"), "snapshot", "status", "snapshot.db", "-w", "json").json()["totalKey"] > 0
    )


def test_the_server_and_kube_apiserver_run_on_it(new_cluster, new_server, team_key, stack):
    with new_cluster() as cluster:
        leader = cluster.start()["leader"]
        store = f"etcd://{','.join(cluster.hosts)}/tfkeep"
        tfkeep = new_server(TFKEEP_STORE=store, **team_key, **cluster.client_files("server"))
        state = json.dumps({"version": 4, "serial": 1, "lineage": "a", "outputs": {}, "resources": []}).encode()
        tfkeep.write("app", state)

        files = cluster.client_files("kube-apiserver")
        flags = {
            "etcd-servers": ",".join(f"https://{host}:{PORT}" for host in cluster.hosts),
            "etcd-cafile": files["ETCDCTL_CACERT"],
            "etcd-certfile": files["ETCDCTL_CERT"],
            "etcd-keyfile": files["ETCDCTL_KEY"],
        }
        with ApiServer(stack / "kubernetes").running(flags) as api:
            kept = manifest("Namespace", "kept")
            wait_until(lambda: api.request("POST", "/api/v1/namespaces", kept).status in (201, 409), "a write")
            cluster.host(leader).kill()
            cluster.wait(lambda status: status["leader"] not in (None, leader), "a new leader")
            wait_until(lambda: api.request("GET", "/api/v1/namespaces/kept").status == 200, "the namespace")
        assert tfkeep.read("app") == state


def test_a_fault_in_the_set_up_is_named(new_cluster, tmp_path):
    cluster = new_cluster()
    assert "knows no cluster" in cluster.run("status", code=1).err
    assert "cannot find" in cluster.run("run", code=1, TFKEEP_CLUSTER_ETCD="no-such-etcd").err
    assert "--address" in cluster.run("run", code=1, TFKEEP_CLUSTER_DATA=tmp_path / "data").err


@pytest.mark.soak
@pytest.mark.parametrize("attempt", range(20))
def test_a_simultaneous_cold_start_gives_one_cluster(new_cluster, attempt):
    with new_cluster() as cluster:
        assert cluster.start()["epoch"] == 1
        context = cluster.client().context
        headers = [call_etcd(host, "maintenance/status", {}, context)["header"] for host in cluster.hosts]
        assert len({header["cluster_id"] for header in headers}) == 1
