"""Real supervisors on the addresses of modules/etcd's group, started as its user data would start them."""

import contextlib
import shutil
from pathlib import Path

import pytest
from harness.cluster import Client, Cluster, served_certificate
from harness.fleet import GROUP
from harness.iam_account import Account
from harness.iam_recorder import Recorder
from harness.processes import wait_until
from harness.proxy import Reply

pytestmark = pytest.mark.xdist_group("fleet")


def as_role(aws, role):
    return {"AWS_ENDPOINT_URL": aws.url} | aws.account.credentials(role)


@contextlib.contextmanager
def cluster_of(fleet, folder, aws):
    """Only the paths, the grace period and the way to AWS differ from a real host's. Commands run as on a member."""
    fleet.member.write_files(folder)
    unit = fleet.member.units["tfkeep-cluster"]
    program, *arguments, config = unit.command
    config = folder / config.lstrip("/")
    env = unit.environment | {"TFKEEP_CLUSTER_ETCD": shutil.which("etcd"), "TFKEEP_CLUSTER_GRACE": "3s"}
    env |= as_role(aws, fleet.outputs["etcd"]["member_role_name"])
    with Cluster(fleet.machine, folder, config, [Path(program).name, *arguments, config], env) as cluster:

        def boot_new_instances():
            addresses = [instance.address for instance in fleet.instances()]
            for address in set(addresses) - set(cluster.hosts):
                cluster.host(address).start()
            return addresses

        yield cluster, boot_new_instances


def terminate(fleet, cluster, address, replace=True):
    cluster.host(address).kill()
    fleet.terminate(next(instance for instance in fleet.instances() if instance.address == address), replace)


def published_client(fleet, cluster, aws, name):
    """As a host gets it that has no configuration, and no access to the sealed bucket."""
    client, out = fleet.outputs["etcd"]["clients"][name], cluster.folder / name
    fetch = ("cluster", "client-cert", name, "--from", client["from"], "--key", client["key"], "--out", out)
    aws.account.new_role(f"client-{name}", client["policy_arn"])
    env = as_role(aws, f"client-{name}")

    def is_fetched():  # The leader may report that all is well before it has published.
        result = cluster.shell.run(*fetch, code=None, **env)
        assert result.code == 0 or "is not published" in result.err, result.err
        return result.code == 0

    wait_until(is_fetched, "the certificate", pause=0.5)
    return Client(cluster, {"ETCDCTL_CACERT": out / "ca.pem", "ETCDCTL_CERT": out / "client.pem"})


def test_the_life_of_a_group(fleet, tmp_path):
    account = Account(fleet.address, fleet.bucket_policies)
    with Recorder(account) as aws, cluster_of(fleet, tmp_path, aws) as (cluster, boot_new_instances):
        leader = cluster.wait_for_voters(*boot_new_instances())["leader"]
        client = published_client(fleet, cluster, aws, "server")
        authority = fleet.client("s3").get_object(Bucket=fleet.outputs["etcd"]["public_bucket"], Key="cluster/ca.pem")
        assert authority["Body"].read() == client.files["ETCDCTL_CACERT"].read_bytes()

        with client.writing():
            # While EC2 is away, even a leader that has really gone stays a member.
            def without_ec2(request):
                return Reply(500) if b"DescribeInstances" in request.body else aws.check(request)

            aws.hook = without_ec2
            survivors = [host for address, host in cluster.hosts.items() if address != leader]
            wait_until(lambda: all("listing the hosts" in host.log() for host in survivors), "the outage to show")
            terminate(fleet, cluster, leader)
            aws.requests.clear()
            wait_until(lambda: sum(b"DescribeInstances" in each.body for each in aws.requests) > 40, "some rounds")
            assert leader in client.member_ids()

            aws.hook = aws.check
            three = boot_new_instances()
            cluster.wait_for_voters(*three)
            [newcomer] = set(three) - {host.address for host in survivors}
            assert ("IP Address", newcomer) in served_certificate(newcomer, client.context)["subjectAltName"]

            resize = {"AutoScalingGroupName": GROUP, "MinSize": 3, "MaxSize": 5, "DesiredCapacity": 5}
            fleet.client("autoscaling").update_auto_scaling_group(**resize)
            assert len(cluster.wait_for_voters(*boot_new_instances())["hosts"]) == 5
            for host in survivors:
                terminate(fleet, cluster, host.address, replace=False)
            three = boot_new_instances()
            assert len(cluster.wait_for_voters(*three)["hosts"]) == 3

        written = client.keys()
        wait_until(lambda: all(client.keys() == written for _ in cluster.hosts), "every member to catch up")
        for address in three[:2]:
            terminate(fleet, cluster, address)
        three = boot_new_instances()
        cluster.wait(lambda status: not status["quorum"], "the loss to show")
        cluster.run("restore")
        cluster.wait_for_voters(*three)
        assert client.keys() == written

    assert {"ec2:DescribeInstances", "s3:PutObject", "kms:Encrypt"} <= aws.actions_of(
        fleet.outputs["etcd"]["member_role_name"]
    )
    assert {"s3:GetObject", "kms:Decrypt"} <= aws.actions_of("client-server")

    # With the hosts gone, nothing is removed between the listing and the reading.
    s3, sealed = fleet.client("s3"), fleet.outputs["etcd"]["sealed_bucket"]
    keys = [entry["Key"] for entry in s3.list_objects_v2(Bucket=sealed)["Contents"]]
    assert any("snapshots/" in key for key in keys)
    for key in keys:
        body = s3.get_object(Bucket=sealed, Key=key)["Body"].read()
        assert b"PRIVATE KEY" not in body
        assert b"test/" not in body
