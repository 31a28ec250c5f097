"""`admin workspace rename`. The races and the kills at each step are in the catalog's unit tests."""

import pytest
from harness.backend import state_bytes
from harness.machine import APPLY, SIMPLE
from harness.server import BLOCKS, OURS, lock_info

pytestmark = pytest.mark.sanitised


@pytest.fixture
def server(shared_server):
    return shared_server


def rename(server, old, new, *options, **more):
    return server.admin("workspace", "rename", old, new, *options, **more)


def reads(server, token, workspace):
    return server.request("GET", f"/state/default/{workspace}", token=token).status == 200


def test_a_rename_keeps_state_history_runs_variables_and_access(server, team, name):
    team.agent()
    assert team.wait(first := team.submit(SIMPLE, auto_apply=True)) == "applied"
    server.admin("variable", "set", team.name, "value", "second-value")
    exact, versions = server.token(name, "read", team.name), server.versions(team.name)

    assert f"user:{team.name} keeps the role write" in rename(server, team.name, name).err
    assert (server.workspace(name)["id"], server.versions(name), team.runs()) == (team.id, versions, [first])
    assert reads(server, exact, name)
    assert team.wait(team.submit(SIMPLE, auto_apply=True)) == "applied"
    assert b"second-value" in server.read(name)
    assert server.versions(name)[: len(versions)] == versions
    assert [entry["workspace"] for entry in server.audit("workspace.rename")].count(name) == 1


@pytest.mark.parametrize("block", BLOCKS)
def test_a_stack_that_still_has_the_old_name_never_meets_an_empty_state(server, machine, engine, name, block):
    server.connect(machine, server.token(name, "write", f"{name}*"))
    stack = server.stack(machine, block, name)
    stack.bare(*APPLY)
    rename(server, name, f"{name}-new")

    stack.bare("plan", "-input=false", code=1)
    fresh = machine.stack("fresh")
    fresh.write("backend.tf", server.block(block, name))
    refusal = fresh.bare("init", "-input=false", "-no-color", code=1).err
    assert block == "http" or f"{name}-new" in refusal  # The http backend shows only the status.
    assert server.request("POST", f"/state/default/{name}", state_bytes(1)).status == 422
    assert name not in [one["name"] for one in server.admin("workspace", "list", "--json").json()]

    mended = server.stack(machine, block, f"{name}-new")
    mended.bare("plan", "-detailed-exitcode", "-input=false")


def test_a_pattern_that_only_the_new_name_matches_must_be_agreed_to(server, name):
    server.write(f"{name}-prod", state_bytes(1))
    developer = server.token(name, "write", f"{name}-dev*")
    owner = server.token(f"{name}-owner", "admin", f"{name}-*")

    assert f"user:{name}" in rename(server, f"{name}-prod", f"{name}-dev", code=1).err
    assert "would widen" in rename(server, f"{name}-prod", f"{name}-dev", "--dry-run").err
    rename(server, f"{name}-prod", f"{name}-dev", "--widen-access", token=owner, code=1)
    assert (reads(server, developer, f"{name}-prod"), reads(server, developer, f"{name}-dev")) == (False, False)
    assert f"has widened: user:{name}" in rename(server, f"{name}-prod", f"{name}-dev", "--widen-access").err
    assert reads(server, developer, f"{name}-dev")


def test_a_narrow_token_gets_no_grant_that_a_rename_has_kept(server, name):
    server.write(f"{name}-app", state_bytes(1))
    server.grant(f"user:{name}", "admin", f"{name}-a*")
    server.grant(f"user:{name}", "read", f"{name}-app")
    rename(server, f"{name}-app", name)
    wanted = {"name": name, "role": "read", "workspaces": name}
    token = server.call("POST", f"{OURS}/organizations/default/tokens", wanted).json()["token"]
    assert reads(server, token, name)
    assert server.request("POST", f"/state/default/{name}", state_bytes(2), token=token).status == 403


def test_a_new_workspace_with_the_old_name_has_nothing_of_the_renamed_one(server, name):
    server.write(name, state_bytes(1, which="first"))
    server.admin("variable", "set", name, "region", "north")
    token = server.token(name, "read", name)
    rename(server, name, f"{name}-old")
    server.admin("workspace", "create", name)

    assert server.request("GET", f"/state/default/{name}").status == 404
    assert server.admin("variable", "list", name, "--json").json() == []
    server.write(name, state_bytes(1, lineage="another", which="second"))
    assert server.versions(name) == [state_bytes(1, lineage="another", which="second")]
    assert server.versions(f"{name}-old") == [state_bytes(1, which="first")]
    assert (reads(server, token, name), reads(server, token, f"{name}-old")) == (False, True)


def test_two_workspaces_swap_names_and_one_is_deleted(server, name):
    blue, green = f"{name}-blue", f"{name}-green"
    for one in (blue, green):
        server.write(one, state_bytes(1, lineage=one))
    for old, new in ((blue, name), (green, blue), (name, green)):
        rename(server, old, new)
    assert (server.read(blue), server.read(green)) == (state_bytes(1, lineage=green), state_bytes(1, lineage=blue))

    server.admin("workspace", "delete", blue, "--force")
    assert server.read(green) == state_bytes(1, lineage=blue)
    server.admin("workspace", "create", blue)
    assert server.request("GET", f"/state/default/{blue}").status == 404


def test_a_rename_is_refused_while_the_state_is_locked_or_the_name_is_taken(server, name):
    for one in (name, f"{name}-taken"):
        server.write(one, state_bytes(1, lineage=one))
    assert f"{name}-taken" in rename(server, name, f"{name}-taken", code=1).err
    server.call("LOCK", f"/state/default/{name}", lock_info("held"))
    assert "lock" in rename(server, name, f"{name}-new", code=1).err
    server.call("UNLOCK", f"/state/default/{name}", lock_info("held"))
    rename(server, name, f"{name}-new")
    assert not server.is_locked(f"{name}-new")
    assert server.call("GET", f"{OURS}/organizations/default/workspaces/{name}-new/versions").json() != []


def test_a_plan_made_before_a_rename_says_so(server, team, name):
    team.agent()
    run = team.submit(SIMPLE)
    assert team.wait(run, ("planned",)) == "planned"
    rename(server, team.name, name)
    assert team.run(run)["changed-since-plan"] == ["the workspace's name or project was changed"]
