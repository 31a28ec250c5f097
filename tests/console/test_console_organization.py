"""A real job done through each form of projects, teams, sets, triggers and the like, and seen through the API."""

import hashlib
import hmac

import pytest
from harness.agents import RemoteWorkspace
from harness.backend import state_bytes
from harness.console import Visitor
from harness.furnished import OUR_ORG, publish
from harness.processes import wait_until
from harness.proxy import Proxy, Reply
from harness.scene import ISSUING, Scene
from harness.server import Server, attributes

ORG = "organizations/default"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), *ISSUING) as running:
        yield running


@pytest.fixture
def admin(server, name):
    return Visitor(server, server.token(name, "admin"))


@pytest.fixture
def operator(server):
    return Visitor(server, server.operator)


@pytest.fixture
def get(server):
    """Gives the data of what is at that path below /api/v2."""
    return lambda path: server.call("GET", f"/api/v2/{path}").data


@pytest.fixture
def create(server):
    return Scene(server, None).create


def heading(page):
    """The part that has the actions of the whole page."""
    return page.main.one("div", **{"class": "title"})


def linked(resource, relationship):
    return [one["id"] for one in resource["relationships"][relationship]["data"]]


def test_a_project_is_created_edited_given_a_workspace_and_deleted_once_empty(server, admin, get, name):
    form = admin.open("/admin/default/projects").follow("Create a project")
    assert form.submit(name="a:b").problem_at("name")
    page = form.confirm(name=name, description="first", tags="team=web")
    assert "already" in form.submit(name=name).problem_at("name")
    page = page.follow("Edit").confirm(description="second")
    (project,) = get(f"{ORG}/projects?q={name}")
    assert project["attributes"]["description"] == "second"

    workspace, reader = server.create_workspace(name), server.token(f"{name}-reader", "read", f"project:{name}")
    assert server.request("GET", f"/api/v2/workspaces/{workspace}", token=reader).status == 403
    settings = admin.open(f"/app/default/{name}/settings")
    moved = settings.confirm(**{"project-id": project["id"]})
    assert server.workspace(name)["relationships"]["project"]["data"]["id"] == project["id"]
    assert [one["attributes"]["value"] for one in get(f"workspaces/{workspace}/effective-tag-bindings")] == ["web"]
    server.call("GET", f"/api/v2/workspaces/{workspace}", token=reader)

    page = moved.follow(name)
    assert page.links(name, page.main) == [f"/app/default/{name}"]
    assert page.row(f"user:{name}-reader").one("td").text == "read"
    question = page.follow("Delete")
    assert "still has 1 workspace" in question.submit().main.text
    moved.confirm(**{"project-id": settings.fields["project-id"]})
    question.confirm()
    assert get(f"{ORG}/projects?q={name}") == []


def test_a_team_gives_its_members_its_powers_until_they_or_it_are_removed(server, admin, get, name):
    server.write(name, state_bytes())
    member = f"user:{name}-member"
    token = server.token(member.removeprefix("user:"))

    def may_read():
        return server.request("GET", f"/state/default/{name}", token=token).status == 200

    page = admin.open("/admin/default/teams").follow("Create a team").confirm(name=name, visible="on")
    form = page.follow("Add a member")
    assert form.submit(members="nobody").problem_at("members")
    form.confirm(members="group:developers")
    page = form.confirm(members=member)
    assert not may_read()
    page = page.follow("Edit").confirm(**{"read-workspaces": "on"})
    assert may_read()
    (team,) = [one["attributes"] for one in get(f"{ORG}/teams?q={name}")]
    assert (team["members"], team["visibility"]) == (["group:developers", member], "organization")

    question = page.follow("Remove", page.row(member))
    assert may_read()
    question.confirm()
    assert not may_read()
    assert get(f"{ORG}/teams?q={name}")[0]["attributes"]["members"] == ["group:developers"]
    form.confirm(members=member).follow("Delete").confirm()
    assert (may_read(), get(f"{ORG}/teams?q={name}")) == (False, [])


def test_a_set_gives_its_variables_to_the_workspaces_that_it_names(server, admin, get, create, name):
    workspace = server.create_workspace(name)
    create(f"workspaces/{workspace}/vars", attributes(key="region", value="its own"))

    def given():
        return {one["attributes"]["key"]: one["attributes"]["value"] for one in get(f"workspaces/{workspace}/all-vars")}

    form = admin.open("/admin/default/variable-sets").follow("Create a variable set")
    for field in ("workspaces", "projects"):
        again = form.submit(name=name, **{field: "absent"})
        assert ("absent" in again.problem_at(field), again.fields["name"]) == (True, name)
    page = form.confirm(name=name, workspaces=name)
    page.follow("Add a variable").confirm(key="region", value="shared")
    page = page.follow("Add a variable").confirm(key="password", value="a sensitive value", sensitive="on")
    assert given() == {"region": "its own", "password": None}
    variables = admin.open(f"/app/default/{name}/variables")
    assert "overridden" in variables.row("shared").text
    assert "a sensitive value" not in page.text + variables.text

    settings = page.follow("Edit", heading(page))
    settings.confirm(priority="on")
    assert settings.submit(description="from an old form").status == 409
    page.follow("Edit", page.row("region")).confirm(value="changed")
    page.follow("Remove", page.row("password")).confirm()
    assert given() == {"region": "changed"}
    page.follow("Delete").confirm()
    assert (given(), get(f"{ORG}/varsets?q={name}")) == ({"region": "its own"}, [])


def test_a_projects_admin_makes_sets_only_for_that_project(server, get, create, name):
    project = create(f"{ORG}/projects", attributes(name=name))
    server.create_workspace(name)
    form = Visitor(server, server.token(name, "admin", f"project:{name}")).open("/admin/default/variable-sets/new")
    assert [one["value"] for one in form.main.all("option")] == [project]
    assert form.submit(name=name, owner="").status == 403
    assert form.submit(name=name, workspaces=name).problem_at("workspaces")
    assert form.submit(name=name, **{"global": "on"}).problem_at("global")
    form.confirm(name=name, projects=name)
    (made,) = get(f"{ORG}/varsets?q={name}")
    assert (made["relationships"]["parent"]["data"]["id"], linked(made, "projects")) == (project, [project])


def test_a_rename_keeps_the_state_and_leads_old_links_to_the_new_name(server, admin, name):
    server.write(name, state_bytes())
    server.create_workspace(f"{name}-taken")
    form = admin.open(f"/app/default/{name}/settings").follow("Rename")
    for refused in (name, f"{name}-taken", "not a name"):
        assert form.submit(name=refused).problem_at("name")
    assert form.confirm(name=f"{name}-new").path.startswith(f"/app/default/{name}-new/settings")
    assert server.read(f"{name}-new") == state_bytes()
    assert admin.open(f"/app/default/{name}/history").main.one("h1").text == f"{name}-new"


def test_a_rename_that_widens_access_asks_first_and_again_if_it_widens_further(server, admin, get, name):
    workspace, new = server.create_workspace(name), f"open-{name}"
    reader = server.token(f"{name}-reader", "read", f"{new}*")
    own_admin = Visitor(server, server.token(f"{name}-own", "admin", f"*{name}"))
    assert "would widen access" in own_admin.open(f"/app/default/{name}/rename").submit(name=new).problem_at("name")

    question = admin.open(f"/app/default/{name}/rename").submit(name=new)
    assert f"Access widens: user:{name}-reader has read" in question.main.text
    server.grant(f"user:{name}-writer", "write", f"{new}*")
    again = question.submit()
    assert f"Access widens: user:{name}-writer has write" in again.main.text
    assert get(f"workspaces/{workspace}")["attributes"]["name"] == name
    again.confirm()
    assert server.call("GET", f"/api/v2/workspaces/{workspace}", token=reader).data["attributes"]["name"] == new


def test_a_workspace_follows_another_but_not_in_a_cycle(server, admin, get):
    source, follower = RemoteWorkspace(server), RemoteWorkspace(server)

    def sources_of(workspace):
        triggers = get(f"workspaces/{workspace.id}/run-triggers?filter[run-trigger][type]=inbound")
        return [one["attributes"]["sourceable-name"] for one in triggers]

    form = admin.open(f"/app/default/{follower.name}").follow("Triggers").follow("Follow a workspace")
    assert form.submit(source="absent").problem_at("source")
    page = form.confirm(source=source.name)
    assert "No run can be triggered now" in page.main.text
    back = admin.open(f"/app/default/{source.name}/triggers").follow("Follow a workspace")
    assert "cycle" in back.submit(source=follower.name).problem_at("source")
    assert (sources_of(follower), sources_of(source)) == ([source.name], [])

    follower.finish(follower.job("apply"))
    source.finish(source.job("apply"))
    wait_until(lambda: len(follower.runs()) == 2, "the triggered run")
    assert f"in {source.name}." in admin.open(f"/app/default/{follower.name}/runs/{follower.runs()[0]}").main.text
    page.follow("Remove", page.row(source.name)).confirm()
    assert sources_of(follower) == []


def test_a_follower_that_cannot_run_is_not_called_ready_to_one_who_may_not_see_it(server, admin, name):
    for one in (name, f"{name}-follower"):
        server.create_workspace(one)
    admin.open(f"/app/default/{name}-follower/triggers/new").confirm(source=name)
    assert admin.open(f"/app/default/{name}/triggers").row("follower").one("span").text == "no"
    page = Visitor(server, server.token(f"{name}-reader", "read", name)).open(f"/app/default/{name}/triggers")
    assert f"{name}-follower" not in page.text
    assert page.row("may not see").one("td").text != "yes"


def test_a_notification_is_added_once_tested_edited_and_removed(server, admin, operator, get, name):
    path = f"workspaces/{server.create_workspace(name)}/notification-configurations"
    with Proxy("", lambda _: Reply(204)) as receiver:
        wanted = {"name": "chat", "format": "generic", "url": f"{receiver.url}/private-path", "token": "a-signing-key"}
        form = operator.open(f"/app/default/{name}").follow("Notifications").follow("Add a notification")
        assert form.submit(**wanted | {"format": "slack"}).problem_at("token")
        assert "private-path" not in form.confirm(**wanted).text
        assert form.submit(**wanted).status == 409

        page = admin.open(f"/app/default/{name}/notifications")
        page.follow("Edit").confirm(**{"name": "renamed", "run:errored": None, "run:completed": "on"})
        (saved,) = [one["attributes"] for one in get(path)]
        assert (saved["name"], saved["url"], saved["enabled"]) == ("renamed", wanted["url"], True)
        assert set(saved["triggers"]) == {"run:needs_attention", "run:completed", "assessment:drifted"}

        question = page.follow("Test")
        assert receiver.requests == []
        assert "test message" in question.confirm().main.one("p", role="status").text
        (sent,) = receiver.requests
        signature = hmac.new(b"a-signing-key", sent.body, hashlib.sha512).hexdigest()
        assert (sent.path, sent.headers["x-tfe-notification-signature"]) == ("/private-path", signature)
        receiver.hook = lambda _: Reply(404)
        refused = question.submit()
        assert ("did not reach" in refused.main.text, "private-path" in refused.text) == (True, False)
    page.follow("Remove").confirm()
    assert get(path) == []


def test_one_version_of_a_module_is_deleted(server, admin, name):
    for version in ("1.0.0", "1.1.0"):
        publish(server, f"{name}/aws", version, f"About {version}")

    def versions():
        (module,) = server.call("GET", f"/api/registry/v1/modules/default/{name}/aws/versions").json()["modules"]
        return {one["version"] for one in module["versions"]}

    page = admin.open("/registry/default").follow(f"{name}/aws")
    assert f'source = "{server.host}/default/{name}/aws" version = "1.1.0"' in page.main.text
    assert "About 1.0.0" in page.follow("1.0.0").main.text
    question = page.follow("Delete", page.rows[-2])
    assert ("version 1.1.0" in question.main.text, versions()) == (True, {"1.0.0", "1.1.0"})
    assert "About 1.0.0" in question.confirm().main.text
    assert versions() == {"1.0.0"}


def test_an_operator_rotates_the_identity_keys_once_or_replaces_them_all(server, admin, operator):
    def published():
        return {key["kid"] for key in server.call("GET", "/.well-known/jwks", token=None).json()["keys"]}

    def shown(page):
        return {row.all("td")[0].text: row.one("th").text for row in page.rows}

    assert admin.open("/admin/default/identity").links("Rotate now") == []
    page = operator.open("/admin/default/identity")
    before, form = shown(page), page.follow("Rotate now")
    after = shown(form.confirm())
    assert form.submit().status == 409
    assert (after["retired"], after["current"]) == (before["current"], before["next"])
    assert published() == set(after.values())
    replaced = shown(page.follow("Rotate now").confirm(discard="on"))
    assert published() == set(replaced.values())
    assert published().isdisjoint(after.values())


def test_the_values_that_an_import_left_missing_are_set_from_its_page(server, admin, get, create, name):
    workspace = server.create_workspace(name, imported_from="a test")
    varset = create(f"{ORG}/varsets", attributes(name=name))
    owners = {"own": f"workspaces/{workspace}/vars", "shared": f"varsets/{varset}/relationships/vars"}
    for key, path in owners.items():
        create(path, attributes(key=key, sensitive=True, value_missing=True))
    server.call("PUT", f"{OUR_ORG}/import", {"source": "a test"})

    def missing():
        return {one["key"] for one in server.call("GET", f"{OUR_ORG}/import").json()["missing_values"]}

    page = admin.open("/admin/default/import")
    for key, path in owners.items():
        form = page.follow("Set", page.row(key))
        form.submit(description="but no value")
        assert key in missing()
        saved = page.follow("Set", page.row(key)).confirm(value="a sensitive value")
        assert key not in missing()
        assert "a sensitive value" not in saved.text
        assert get(path)[0]["attributes"]["sensitive"]
    assert "None is missing" in admin.open(page.path).main.text
