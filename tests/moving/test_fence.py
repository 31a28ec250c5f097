"""The fence in an old backend, and the way back through it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.machine import APPLY, BACKEND_FILE
from harness.old_bucket import FENCE, WRITER


def copy_of(stack, name="branch"):
    copy = stack.machine.stack(name, main=None)
    shutil.copytree(stack.path, copy.path, dirs_exist_ok=True)
    return copy


def problems(stack, *options):
    findings = stack.run("doctor", "--json", *options, code=None).json()
    return [one["message"] for one in findings if one["status"] == "problem"]


def test_old_branches_fail_secrets_leave_and_readers_need_no_edit(engine, bucket):
    network, app = bucket.stack("network"), bucket.reader("app", "network")
    branch = copy_of(network)
    network.run("migrate", "--fence")
    assert b"only-in-a-resource" not in bucket.get("network")
    assert bucket.outputs("network") == {"value": "first"}
    for command in (APPLY, ["destroy", "-auto-approve"], ["init"]):
        assert FENCE in branch.bare(*command, code=1).err
    branch.refuses("migrate", saying=["already moved"])
    app.bare("plan", "-detailed-exitcode")

    network.apply(TF_VAR_value="second")
    app.bare(*APPLY)
    assert app.bare("output", "-raw", "seen").out == "second"
    written = len(bucket.times("network"))
    network.apply(TF_VAR_value="second", TF_VAR_size=2)
    assert len(bucket.times("network")) == written
    network.run("rollback", "1")
    assert bucket.outputs("network") == {"value": "first"}
    network.run("migrate", "--fence")
    assert network.versions() == [1, 2, 3, 4]
    assert problems(network) == []
    assert list((network.machine.home / "tmp").glob("tfkeep-*")) == []


def test_sensitive_outputs_go_only_when_asked_for_and_their_readers_are_listed(bucket):
    network = bucket.stack("network")
    network.write("../tfkeep.toml", "")
    bucket.reader("needs-it", "network", "secret")
    bucket.reader("does-not", "network")
    assert "needs-it reads secret" in network.run("migrate", "--dry-run").out
    said = network.run("migrate", "--fence").err
    assert "needs-it reads secret" in said
    assert "does-not" not in said
    network.run("fence", "--outputs", "all")
    assert bucket.outputs("network") == {"value": "first", "secret": "secret-first"}
    network.run("fence", "--outputs", "none")
    network.apply(TF_VAR_value="second")
    assert bucket.outputs("network") == {}
    assert bucket.is_fenced("network")


def test_a_failure_to_send_is_loud_loses_nothing_and_is_made_up_for(bucket):
    network = bucket.stack("network")
    network.run("migrate", "--fence")
    away = {"AWS_SECRET_ACCESS_KEY": "another-secret", "TF_VAR_value": "second"}
    network.refuses(*APPLY, saying=["the state is saved", "tfkeep fence"], **away)
    assert network.state()["outputs"]["value"]["value"] == "second"
    assert network.locks() == []
    assert "still see earlier outputs" in network.run("plan", **away).err
    assert problems(network) == ["the s3 backend has a fence whose outputs are out of date"]
    network.assert_no_changes(TF_VAR_value="second")
    assert bucket.outputs("network") == {"value": "second"}

    network.run("fence", "--forget")
    network.apply(AWS_SECRET_ACCESS_KEY="another-secret")


def test_it_is_written_only_under_the_old_backends_lock(bucket):
    network = bucket.stack("network")
    before = bucket.get("network")
    bucket.lock("network")
    network.refuses("migrate", "--fence", saying=["state lock"])
    assert bucket.get("network") == before
    bucket.unlock("network")
    network.assert_no_changes()
    assert bucket.is_fenced("network")


def test_a_write_after_the_move_is_noticed_and_never_buried(bucket):
    network = bucket.stack("network")
    branch = copy_of(network)
    assert "tfkeep fence" in network.run("migrate").err
    assert problems(network) == []
    branch.bare(*APPLY, TF_VAR_value="forked")
    for options in ([], ["--all"]):
        assert "someone has written to the s3 backend" in problems(network, *options)[0]
    for command in (["fence"], ["eject", "--to-backend"]):
        network.refuses(*command, saying=["someone has written", "--force"])
    network.run("migrate", "--fence")
    assert network.state()["outputs"]["value"]["value"] == "forked"
    assert bucket.is_fenced("network")


def test_a_workspace_that_an_old_branch_makes_is_noticed_and_brought_in(bucket):
    network = bucket.stack("network")
    branch = copy_of(network)
    network.run("migrate", "--fence")
    branch.bare("workspace", "new", "red")
    branch.bare(*APPLY, TF_VAR_value="red")
    said = "new workspace in the s3 backend: red"
    for options in ([], ["--all"]):
        assert said in problems(network, *options)[0]
    for command in (["workspace", "select", "-or-create", "red"], ["migrate", "--all"]):
        network.refuses(*command, saying=[said])
    network.run("migrate", "--fence")
    network.assert_no_changes(TF_WORKSPACE="red", TF_VAR_value="red")
    assert problems(network) == []


def test_after_a_second_environment_has_moved_a_bare_init_chooses_none(bucket, machine):
    stack = machine.stack("app", WRITER)
    stack.write("backend.tf", bucket.block("x").replace('key = "x"', ""))
    for name in ("dev", "prod"):
        stack.bare("init", "-reconfigure", f"-backend-config=key={name}")
        stack.bare(*APPLY, TF_VAR_value=name)
    for name in ("prod", "dev"):
        stack.run("migrate", "--fence", "--backend-config", f"key={name}")
    stack.refuses("init", saying=["-backend-config"])
    stack.run("init", "-backend-config=key=prod")
    stack.apply(TF_VAR_value="prod-2")
    assert [bucket.outputs(name)["value"] for name in ("dev", "prod")] == ["dev", "prod-2"]


@pytest.mark.parametrize("key", ['"network"', '"${var.stack}"'], ids=["spelt out", "computed"])
def test_a_moved_stack_that_reads_a_frozen_copy_is_warned(bucket, key):
    network = bucket.stack("network")
    main = 'variable "stack" { default = "network" }\n' + bucket.remote_state("network").replace('"network"', key)
    app = bucket.stack("app", main)
    app.run("migrate")
    assert "frozen" not in app.run("plan").err
    network.run("migrate")
    assert 'reads a frozen copy of state "network"' in app.run("plan").err
    network.run("fence")
    assert "frozen" not in app.run("plan").err


def test_it_outlives_the_block_a_rotation_a_moved_store_and_a_restore(bucket, machine, tmp_path):
    network = bucket.stack("network")
    network.run("migrate", "--fence")
    (network / "backend.tf").unlink()
    network.run("keys", "rotate")
    network.run("migrate", "--to", f"file://{tmp_path}/second")
    machine.env["TFKEEP_STORE"] = f"file://{tmp_path}/second"
    shutil.copytree(tmp_path / "second", tmp_path / "backup")
    network.apply(TF_VAR_value="second")
    assert bucket.outputs("network") == {"value": "second"}

    machine.env["TFKEEP_STORE"] = f"file://{tmp_path}/backup"
    network.run("trust")
    network.assert_no_changes()
    assert bucket.outputs("network") == {"value": "first"}


def test_of_people_who_write_at_once_the_last_ones_outputs_stay(bucket):
    network = bucket.stack("network")
    network.run("migrate", "--fence")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda value: network.apply("-lock-timeout=60s", TF_VAR_value=value), "ab"))
    assert bucket.outputs("network")["value"] == network.state()["outputs"]["value"]["value"]


def test_credentials_in_the_block_are_used_and_not_stored(bucket, machine, tmp_path):
    network = machine.stack("network", WRITER)
    keys = [machine.env.pop(name) for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")]
    block = bucket.block("network")
    network.write(
        "backend.tf", block.replace("use_lockfile", 'access_key = "{}"\nsecret_key = "{}"\nuse_lockfile'.format(*keys))
    )
    network.bare("init")
    network.bare(*APPLY)
    network.run("migrate", "--fence", "--history")
    network.apply(TF_VAR_value="second")
    assert bucket.outputs("network") == {"value": "second"}
    network.write("backend.tf", block)
    network.refuses("fence", saying=["credential"])


def test_every_workspace_is_fenced_and_goes_back(engine, bucket):
    network = bucket.stack("network")
    network.bare("workspace", "new", "prod")
    network.bare(*APPLY, TF_VAR_value="prod")
    lineage = json.loads(bucket.get("env:/prod/network"))["lineage"]
    network.run("migrate", "--fence")
    network.apply(TF_VAR_value="prod-2")
    assert bucket.outputs("env:/prod/network") == {"value": "prod-2"}
    assert bucket.outputs("network") == {"value": "first"}
    network.run("workspace", "new", "later")
    network.apply(TF_VAR_value="later")
    later = network.state()["lineage"]

    network.run("eject", "--to-backend")
    assert not (network / BACKEND_FILE).exists()
    network.bare("init")
    for workspace, value in {"default": "first", "prod": "prod-2", "later": "later"}.items():
        network.bare("plan", "-detailed-exitcode", TF_WORKSPACE=workspace, TF_VAR_value=value)
    assert json.loads(bucket.get("env:/prod/network"))["lineage"] == lineage
    assert json.loads(bucket.get("env:/later/network"))["lineage"] == later

    network.bare(*APPLY, TF_VAR_value="outside")
    network.run("migrate", "--fence")
    network.assert_no_changes(TF_VAR_value="outside")


def test_an_eject_that_fails_halfway_stops_writers_and_is_finished_by_repeating_it(bucket):
    network = bucket.stack("network")
    network.run("migrate", "--fence")
    bucket.lock("network")
    network.refuses("eject", "--to-backend", saying=["run the same command again"])
    network.refuses(*APPLY, saying=["ejected to the s3 backend"])
    network.machine.stack("elsewhere").refuses("states", "--remove", "network", saying=["may not have finished"])
    bucket.unlock("network")
    network.run("eject", "--to-backend")
    network.bare("init")
    network.bare("plan", "-detailed-exitcode")


def test_a_stack_with_no_record_of_its_move_can_be_fenced_and_go_back(bucket):
    network = bucket.stack("network")
    network.run("migrate")
    network.apply(TF_VAR_value="second")
    network.run("fence", "--forget")
    network.refuses("fence", saying=["migrate --fence"])
    network.run("migrate", "--fence")
    assert bucket.outputs("network") == {"value": "second"}
    network.run("fence", "--forget")
    network.run("eject", "--to-backend")
    network.bare("init")
    network.bare("plan", "-detailed-exitcode", TF_VAR_value="second")


def test_a_workspace_with_no_state_is_fenced_too_and_set_free(engine, bucket, machine):
    network = machine.stack("network", WRITER)
    network.write("backend.tf", bucket.block("network"))
    for command in (["init"], ["workspace", "new", "prod"], APPLY):
        network.bare(*command)
    branch = copy_of(network)
    network.run("migrate", "--fence")
    assert FENCE in branch.bare(*APPLY, code=1, TF_WORKSPACE="default").err
    network.run("eject", "--to-backend")
    branch.bare(*APPLY, TF_WORKSPACE="default")


def test_a_stack_that_started_in_tfkeep_has_nothing_to_fence(bucket, machine):
    stack = machine.stack()
    stack.write("backend.tf", bucket.block("app"))
    for command in (["trust", "--new"], ["init"], APPLY):
        stack.run(*command)
    assert "nothing to fence" in stack.run("migrate", "--all", "--fence").err
    stack.assert_no_changes()
