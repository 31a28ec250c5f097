"""Every route, tried by every kind of caller. A new route needs a line in ROUTES or in PAGES, in harness/routes.py."""

import functools
import re
import string
from urllib.parse import urlencode

import pytest
from harness.agents import RemoteWorkspace
from harness.backend import state_bytes
from harness.console import Visitor
from harness.proxy import Proxy, Reply
from harness.routes import AGENTS, JOBS, NEIGHBOURS, PAGES, ROUTES
from harness.scene import ISSUING, STATE, Scene
from harness.server import OURS, ROLES, Server, attributes

# Each may do all that those before it may. A role is held in every workspace of the organization.
LADDER = ("anyone", "known", "signed in", *ROLES, "operator")
# Where each kind of caller stands.
CALLERS = {
    "no token": "anyone",
    "wrong secret": "anyone",
    "revoked operator": "anyone",
    "no grant": "signed in",
    "another organization's admin": "signed in",
    "another organization's namesake of our admin": "signed in",
    **dict.fromkeys(NEIGHBOURS, "signed in"),
    **{role: role for role in ROLES},
    "operator": "operator",
    "a pool": "known",
    "an engine": "known",
    "a collector": "known",
    "a plan job": "anyone",
    "an apply job": "anyone",
}


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """The jobs here send no heartbeats."""
    with Server(tmp_path_factory.mktemp("server"), "--agent-timeout", "1h", *ISSUING) as running:
        yield running


@pytest.fixture(scope="module")
def new_scene(shared_server):
    """Takes the caller's token."""
    with Proxy("", lambda _: Reply(204)) as receiver:
        yield functools.partial(Scene, shared_server, receiver=receiver.url)


@pytest.fixture(scope="module")
def tokens(shared_server):
    server = shared_server
    server.admin("org", "create", "other")
    revoked = server.admin("token", "create", "former", "--operator").out.strip()
    server.admin("token", "revoke", revoked)
    server.call("POST", "/api/v2/organizations/default/projects", attributes(name="elsewhere"))
    publishers = attributes(name="publishers", organization_access={"manage-modules": True})
    team = server.call("POST", "/api/v2/organizations/default/teams", publishers).data["id"]
    server.call("POST", f"/api/v2/teams/{team}/relationships/users", {"data": [{"id": "publisher"}]})
    return {
        "no token": None,
        "wrong secret": server.operator[:-8] + "0" * 8,
        "revoked operator": revoked,
        "no grant": server.token("nobody"),
        "another organization's admin": server.token("outsider", "admin", org="other"),
        "another organization's namesake of our admin": server.token("admin", "admin", org="other"),
        **{role: server.token(role, role) for role in ROLES},
        "operator": server.operator,
        "admin of other workspaces": server.token("neighbour", "admin", "elsewhere-*"),
        "admin of another project": server.token("project-admin", "admin", "project:elsewhere"),
        "a publisher": server.token("publisher"),
        "a pool": RemoteWorkspace(server).pool_token,
        "an engine": RemoteWorkspace(server).job("apply")["engine_token"],
        "a collector": server.admin("collector", "token", "prod").out.strip(),
        **{caller: RemoteWorkspace(server).job(phase)["token"] for caller, phase in JOBS.items()},
    }


def may(caller, key, route):
    if route.least not in LADDER:
        return caller in route.least
    is_for_any_member = route.least == "outputs" and not re.search("{(name|id)}", key)
    is_high_enough = LADDER.index(CALLERS[caller]) >= LADDER.index(route.least)
    return is_high_enough or caller in route.also or (caller in NEIGHBOURS and is_for_any_member)


def refusals(caller, route):
    """For a caller whom the server knows."""
    return (403, 404) if route.is_hidden and caller in (*ROLES, *NEIGHBOURS) else (403,)


def prepare(key, route, scene):
    """The path and the body for one use of a route."""
    if route.first:
        route.first(scene)
    return route.path(scene) if route.path else scene.fill(key.split()[1]), route.body(scene) if route.body else None


@pytest.mark.quick
def test_the_table_has_every_route_and_no_other(shared_server):
    assert sorted(shared_server.call("GET", f"{OURS}/routes").json()) == sorted(ROUTES | PAGES)


@pytest.mark.parametrize("key", ROUTES)
def test_a_route_serves_those_who_may_and_refuses_the_rest(key, shared_server, new_scene, tokens):
    route, wrong = ROUTES[key], {}
    for_the_refused = functools.cache(lambda: prepare(key, route, new_scene(None)))
    for caller, standing in CALLERS.items():
        token, is_allowed = tokens[caller], may(caller, key, route)
        scene = new_scene(token)
        if caller == "a pool" and route.least == AGENTS:
            token = scene.remote.pool_token
        if caller in JOBS and "/job/" in key:
            token = scene.remote.job(JOBS[caller])["token"]
        path, body = prepare(key, route, scene) if is_allowed or route.is_personal else for_the_refused()
        answer = shared_server.request(key.split()[0], path, body, token=token)

        is_known = caller in JOBS if "/job/" in key else standing != "anyone" and "/node/" not in key
        # The tests share an address, so a 401 may come as a 429.
        refusal = refusals(caller, route) if is_known else (401, 429)
        if answer.status not in (route.success if is_allowed else refusal):
            wrong[caller] = (answer.status, answer.text)
    assert wrong == {}


def visit(server, method, path, fields, token):
    """Gives the status, or "sign in". The token also goes along, and must not count."""
    visitor = Visitor(server)
    csrf = visitor.csrf if token and visitor.sign_in(token).status == 303 else None
    form = urlencode((fields or {}) | {"csrf": csrf}).encode()
    answer = server.request(method, path, form if method == "POST" else None, token=token, headers=visitor.headers)
    if answer.status in (401, 429) or answer.headers.get("location", "").startswith("/sign-in?"):
        return "sign in"
    return 200 if answer.status == 303 else answer.status


@pytest.mark.parametrize("key", PAGES)
def test_a_page_serves_those_who_may_and_refuses_the_rest(key, shared_server, new_scene, tokens):
    page, wrong = PAGES[key], {}
    for_the_refused = prepare(key, page, new_scene(None))
    for caller, standing in CALLERS.items():
        is_allowed = may(caller, key, page)
        refusal = ("sign in",) if standing in ("anyone", "known") else refusals(caller, page)
        if page.is_by_name and caller in NEIGHBOURS and caller.startswith("admin of"):
            refusal = (422,)
        path, fields = prepare(key, page, new_scene(tokens[caller])) if is_allowed else for_the_refused
        outcome = visit(shared_server, key.split()[0], path, fields, tokens[caller])
        if outcome not in (page.success if is_allowed else refusal):
            wrong[caller] = outcome
    assert wrong == {}


def test_lists_show_only_what_is_the_callers(shared_server, tokens):
    server, neighbour = shared_server, tokens["admin of other workspaces"]
    for name in ("elsewhere-1", "here-1"):
        server.create_workspace(name)

    def names(*command, token):
        return [one["name"] for one in server.admin(*command, "list", "--json", token=token).json()]

    assert names("workspace", token=neighbour) == ["elsewhere-1"]
    assert names("token", token=neighbour) == ["user:neighbour"]
    outsider = tokens["another organization's admin"]
    assert names("org", token=outsider) == ["other"]
    assert names("token", token=outsider) == ["user:outsider", "user:admin"]
    entries = server.admin("audit", "list", "--org", "other", "--json", token=outsider).json()
    assert {entry["organization"] for entry in entries} == {"other"}


def test_lists_leave_out_what_a_member_or_a_run_may_not_see(shared_server, new_scene, tokens):
    server, scene = shared_server, new_scene(None)
    secret = attributes(name=scene.unused, visibility="secret")
    team = server.call("POST", "/api/v2/organizations/default/teams", secret).data["id"]
    server.call("PATCH", f"/api/v2/varsets/{scene.varset}", attributes(name=scene.unused))

    def seen_by(kind, query, callers):
        path = f"/api/v2/organizations/default/{kind}?{query}"
        return {caller for caller in callers if server.call("GET", path, token=tokens[caller]).data}

    members = (*ROLES, *NEIGHBOURS)
    assert seen_by("teams", f"q={scene.unused}", members) == {"admin"}
    assert server.request("GET", f"/api/v2/teams/{team}", token=tokens["write"]).status == 404
    assert seen_by("varsets", f"q={scene.unused}", members) == set(ROLES) - {"outputs"}
    assert seen_by("workspaces", f"search[name]={scene.name}", (*members, "an engine")) == set(ROLES)


def test_a_visible_team_does_not_tell_of_its_members_secret_teams(shared_server, new_scene, tokens):
    server, scene = shared_server, new_scene(None)
    secret = scene.create("organizations/default/teams", attributes(name=scene.unused, visibility="secret"))
    for team in (scene.team, secret):
        server.call("POST", f"/api/v2/teams/{team}/relationships/users", {"data": [{"id": scene.unused}]})
    path = f"/api/v2/teams/{scene.team}?include=organization-memberships"
    assert secret not in server.call("GET", path, token=tokens["outputs"]).text


def test_an_upload_url_serves_one_state_for_one_workspace_while_its_token_is_good(shared_server, name):
    server = shared_server
    token = server.token(name, "write", name)
    ours, other = server.create_workspace(name), server.create_workspace(f"{name}-other")
    server.lock(ours, token=token)
    url = server.announce(ours, STATE, token=token)["hosted-state-upload-url"]

    def put(url, state=STATE):
        return server.request("PUT", url, state, token=None).status

    middle = len(url) - 20
    altered = (
        url[:middle] + next(letter for letter in string.ascii_letters if letter != url[middle]) + url[middle + 1 :]
    )
    assert put(altered) in (401, 429)
    assert put(url.replace(ours.removeprefix("ws-"), other.removeprefix("ws-"))) in (401, 429)
    assert put(url, state_bytes(9)) == 422
    assert server.versions(name) == server.versions(f"{name}-other") == []

    assert [put(url), put(url)] == [200, 200]  # The engines repeat a request whose answer was lost.
    assert server.send_state(ours, state_bytes(3), token=token).status == 201
    assert put(url) == 409
    url = server.announce(ours, STATE, token=token)["hosted-state-upload-url"]
    server.admin("token", "revoke", token)
    assert put(url) in (401, 429)
    assert server.versions(name) == [STATE, state_bytes(3)]
    assert url.split("/")[-1] not in server.log_file.read_text() + server.call("GET", "/metrics").text


def test_the_role_outputs_gets_no_earlier_version_no_opaque_state_and_no_other_callers_download(
    shared_server, tokens, name
):
    server, token = shared_server, tokens["outputs"]
    server.write(name, state_bytes(1, secret="the first"))
    server.write(name, STATE)
    key = server.workspace(name)["id"].removeprefix("ws-")
    url = server.call("GET", f"/api/v2/state-versions/sv-{key}-1").data["attributes"]["hosted-state-download-url"]
    for path in (
        f"/api/v2/state-versions/sv-{key}-1",
        f"/api/v2/state-version-outputs/wsout-{key}-1-{b'secret'.hex()}",
    ):
        assert server.request("GET", path, token=token).status == 403
    assert server.request("GET", url, token=token).status == 403

    server.write(name, {"serial": 3, "lineage": "a", "encrypted_data": "b3BhcXVl", "encryption_version": "v0"})
    answer = server.request("GET", f"/state/default/{name}", token=token)
    assert answer.status == 422
    assert "b3BhcXVl" not in answer.text
