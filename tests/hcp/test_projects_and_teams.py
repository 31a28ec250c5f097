"""Projects and teams, and the access that they give."""

import pytest
from harness.backend import state_bytes
from harness.machine import APPLY
from harness.server import OURS, attributes

pytestmark = pytest.mark.sanitised


@pytest.fixture
def server(shared_server):
    return shared_server


@pytest.fixture
def project(server, name):
    """One called `name`, with a workspace and a team of the same name. Gives the token of the team's member."""
    server.admin("project", "create", name)
    server.admin("workspace", "create", name, "--project", name)
    server.write(name, state_bytes(1))
    server.admin("team", "create", name)
    server.admin("team", "add", name, name)
    return server.token(name)


def may(server, token, workspace):
    """The highest of "write" and "read" that works, or None."""
    path = f"/state/default/{workspace}"
    state = server.request("GET", path, token=token)
    if state.status != 200:
        return None
    return "write" if server.request("POST", path, state.body, token=token).status == 200 else "read"


def names_in(server, project):
    return [one["name"] for one in server.admin("workspace", "list", "--project", project, "--json").json()]


def test_a_cloud_block_makes_its_workspace_in_its_project(server, machine, engine, name):
    server.admin("project", "create", f"{name} shop")
    server.grant(f"user:{name}", "maintain", f"project:{name} shop")
    server.connect(machine, server.token(name))
    stack = machine.stack()
    stack.write("backend.tf", server.block("cloud", workspaces=f'\nname = "{name}"\nproject = "{name} shop"\n'))
    stack.bare("init", "-input=false")
    stack.bare(*APPLY)
    assert names_in(server, f"{name} shop") == [name]
    assert b"first-value" in server.read(name)


def test_a_cloud_block_with_tags_sees_only_its_project(server, machine, engine, name):
    server.admin("project", "create", name)
    server.admin("workspace", "create", f"{name}-in", "--project", name, "--tag", name)
    server.admin("workspace", "create", f"{name}-out", "--tag", name)
    server.connect(machine, server.token(name, "write"))
    stack = machine.stack()
    stack.write("backend.tf", server.block("cloud", workspaces=f'\ntags = ["{name}"]\nproject = "{name}"\n'))
    stack.bare("init", "-input=false", TF_WORKSPACE=f"{name}-in")
    listed = stack.bare("workspace", "list", TF_WORKSPACE=f"{name}-in").out
    assert (f"{name}-in" in listed, f"{name}-out" in listed) == (True, False)


def test_a_cloud_block_creates_a_missing_project_only_for_an_admin(server, new_machine, engine, name):
    block = server.block("cloud", workspaces=f'\nname = "{name}"\nproject = "{name}"\n')
    for role, code in (("write", 1), ("admin", 0)):
        server.connect(machine := new_machine(), server.token(f"{name}-{role}", role))
        stack = machine.stack()
        stack.write("backend.tf", block)
        assert "panic" not in stack.bare("init", "-input=false", code=code).err
    assert names_in(server, name) == [name]


def test_a_team_has_its_role_wherever_its_project_reaches_and_only_while_it_has_the_member(server, project, name):
    server.write(f"{name}-other", state_bytes(1))
    assert may(server, project, name) is None
    server.admin("grant", "add", f"team:{name}", "read", f"project:{name}")
    assert (may(server, project, name), may(server, project, f"{name}-other")) == ("read", None)
    server.admin("grant", "add", f"team:{name}", "write", name)
    server.admin("workspace", "set", f"{name}-other", "--project", name)
    assert (may(server, project, name), may(server, project, f"{name}-other")) == ("write", "read")

    server.admin("team", "set", name, "--name", f"{name}-team")
    server.admin("project", "set", name, "--name", f"{name}-project")
    assert (may(server, project, name), may(server, project, f"{name}-other")) == ("write", "read")
    server.admin("team", "remove", f"{name}-team", name)
    assert may(server, project, name) is None


def test_a_new_team_or_project_gets_nothing_from_a_deleted_namesake(server, project, name):
    server.admin("grant", "add", f"team:{name}", "write", name)
    server.admin("team", "delete", name)
    server.admin("team", "create", name)
    server.admin("team", "add", name, name)
    assert may(server, project, name) is None

    server.admin("grant", "add", f"user:{name}", "write", f"project:{name}")
    assert "workspace" in server.admin("project", "delete", name, code=1).err
    server.admin("workspace", "set", name, "--project", "Default Project")
    server.admin("project", "delete", name)
    server.admin("project", "create", name)
    server.admin("workspace", "set", name, "--project", name)
    assert may(server, project, name) is None


def test_a_pattern_of_names_cannot_put_a_workspace_in_a_project(server, project, name):
    """It would get the project's variable sets, and the clouds' trust in the project."""
    token = server.token(f"{name}-outsider", "admin", f"{name}-x*")
    project_id = server.workspace(name)["relationships"]["project"]["data"]["id"]
    wanted = attributes(name=f"{name}-x")
    inside = {"data": wanted["data"] | {"relationships": {"project": {"data": {"id": project_id}}}}}
    path = "/api/v2/organizations/default/workspaces"
    assert server.request("POST", path, inside, token=token).status in (403, 404)
    server.call("POST", path, wanted, token=token)
    assert server.request("PATCH", f"{path}/{name}-x", inside, token=token).status in (403, 404)
    assert names_in(server, name) == [name]


def test_a_maintainer_cannot_take_a_name_whose_runs_have_been_granted_access(server, project, name):
    server.grant(f"workspace:{name}-billing", "read", "secrets")
    server.grant(f"user:{name}", "maintain", f"project:{name}")
    create = ("workspace", "create", "--project", name)
    assert "would have access" in server.admin(*create, f"{name}-billing", token=project, code=1).err
    server.admin(*create, f"{name}-other", token=project)


def test_a_removed_user_leaves_every_team(server, project, name):
    server.admin("grant", "add", f"team:{name}", "write", name)
    server.admin("user", "remove", f"user:{name}")
    assert may(server, project, name) is None
    assert [team["members"] for team in server.admin("team", "list", "--json").json() if team["name"] == name] == [[]]


def test_a_teams_power_over_the_organization_takes_effect(server, project, name):
    server.admin("team", "set", name, "--read-workspaces", "yes")
    assert may(server, project, name) == "read"
    server.admin("project", "create", f"{name}-2", token=project, code=1)
    server.admin("team", "set", name, "--manage-projects", "yes")
    server.admin("project", "create", f"{name}-2", token=project)
    assert may(server, project, name) == "write"
    assert server.request("GET", f"{OURS}/organizations/default/grants", token=project).status in (403, 404)


def test_outputs_are_read_by_a_run_only_if_they_are_shared_with_it(server, team, name):
    server.write(name, state_bytes(1, subnet="subnet-1"))
    source, job = server.workspace(name)["id"], team.job("plan")

    def outputs():
        """As tfe_outputs asks."""
        answer = server.request(
            "GET", f"/api/v2/organizations/default/workspaces/{name}?include=outputs", token=job["engine_token"]
        )
        included = answer.json().get("included", []) if answer.status == 200 else None
        return included and {one["attributes"]["name"]: one["attributes"]["value"] for one in included}

    assert outputs() is None
    consumers, link = f"/api/v2/workspaces/{source}/relationships/remote-state-consumers", {"data": [{"id": team.id}]}
    server.call("POST", consumers, link)
    assert outputs() == {"subnet": "subnet-1"}
    server.call("DELETE", consumers, link)
    assert outputs() is None
    server.admin("workspace", "set", name, "--share-outputs", "project")
    assert outputs() == {"subnet": "subnet-1"}
    server.admin("project", "create", name)
    server.admin("workspace", "set", name, "--project", name)
    assert outputs() is None
    server.admin("workspace", "set", name, "--share-outputs", "organization")
    assert outputs() == {"subnet": "subnet-1"}
    assert server.request("POST", f"/state/default/{name}", state_bytes(2), token=job["engine_token"]).status >= 400
