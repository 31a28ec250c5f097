"""A full disk, a full etcd, and too little memory."""

import random
import shutil

import pytest
from harness.backend import state_bytes
from harness.processes import is_listening, wait_until
from harness.small_disk import SmallDisk
from harness.stores import Etcd


def bulky(serial):
    """Takes 100 KB in a store."""
    return state_bytes(serial, value=random.Random(serial).randbytes(100_000).hex())


def test_prune_frees_a_full_disk(machine, stack):
    disk = SmallDisk(machine, megabytes=4)
    machine.env |= disk.env | {"TFKEEP_STORE": f"file://{disk.path}/store"}
    stack.seed(*map(bulky, range(8)))
    disk.fill()
    stack.refuses("rollback", "1", saying=["Free some space"])
    assert "removed 6 versions" in stack.run("prune", "--keep", "2").err
    stack.seed(bulky(9))
    assert stack.versions() == [7, 8, 9]
    stack.run("doctor")


def test_a_server_starts_on_a_full_disk_is_not_ready_and_can_be_pruned(new_server):
    server = new_server()
    for serial in range(8):
        server.write("app", bulky(serial))
    server.stop()
    disk = SmallDisk(server.machine, megabytes=8)
    shutil.copytree(server.data, disk.contents / "data")
    disk.fill()
    server.data, server.machine.env = disk.path / "data", server.machine.env | disk.env
    server.launch()
    wait_until(lambda: server.process.poll() is not None or is_listening(server.port), "the server")

    ready = server.request("GET", "/readyz")
    assert (ready.status, ready.text.strip()) == (503, "the store is full")
    assert "no space left" in server.request("POST", "/state/default/app", bulky(9)).text
    server.admin("workspace", "prune", "app", "--keep", "1", token=server.operator)
    wait_until(lambda: server.request("GET", "/readyz").status == 200, "readiness")
    assert server.versions("app") == [bulky(7)]
    server.machine.end_jobs()


@pytest.mark.usefixtures("team_key")
def test_prune_works_under_etcds_quota_alarm_and_says_how_to_go_on(machine, stack, tmp_path):
    with Etcd(tmp_path / "etcd") as etcd:
        store = etcd.new_store()
        machine.env |= store.settings()
        stack.seed(*map(bulky, range(10)))
        member = etcd.call("maintenance/status")["header"]["member_id"]
        etcd.call("maintenance/alarm", action="ACTIVATE", alarm="NOSPACE", memberID=member)
        stack.refuses("rollback", "1", saying=["tfkeep prune", "alarm disarm"])
        assert "run this prune once more" in stack.run("prune", "--keep", "2").err
        assert len(store.bodies()) == 2
        assert stack.export() == bulky(9)

        stack.call("etcdctl", "--endpoints", etcd.url, "alarm", "disarm")
        stack.run("prune", "--keep", "2")
        assert stack.versions() == [9, 10]
        stack.run("doctor")


def test_running_out_of_memory_is_said_in_words(stack):
    stack.seed(state_bytes() + b" " * 200_000_000, TFKEEP_VIEW="none")
    assert "not enough memory" in stack.call("prlimit", "--as=190000000", "tfkeep", "export", code=1).err
