"""Every route, tried by every kind of caller. A new route needs a line in ROUTES or in PAGES."""

import hashlib
import re
import string
from dataclasses import dataclass
from secrets import token_hex
from urllib.parse import urlencode

import pytest
from harness.agents import RemoteWorkspace
from harness.backend import state_bytes
from harness.console import Visitor
from harness.scene import STATE, Scene
from harness.server import OURS, ROLES, Server, attributes, lock_info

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
    **{role: role for role in ROLES},
    "operator": "operator",
    "a pool": "known",
    "an engine": "known",
    "a collector": "known",
    "a plan job": "anyone",
    "an apply job": "anyone",
}
JOBS = {"a plan job": "plan", "an apply job": "apply"}


@dataclass
class Route:
    """`body`, `path` and `first` are functions of a Scene. `first` prepares it; `path` replaces the pattern.

    `least` is a rung of LADDER, or else the only callers who may.
    """

    least: str | tuple
    body: object = None
    path: object = None
    first: object = None
    success: range = range(200, 300)
    is_by_name: bool = False  # Whoever has the role for other names is asked for another.


def tags(_):
    return {"data": [{"attributes": {"name": "a-tag"}}]}


def named(scene):
    return attributes(name=scene.unused)


def speculative(_=None):
    return attributes(speculative=True)


def claim(scene):
    return {"offer": {"run": scene.run, "phase": "plan"}, "attempt": token_hex(16), "agent": "a test"}


def described(_):
    return attributes(description="changed")


# These have no use for a token, and are sent nothing else. test_server_login.py has the rest.
INCOMPLETE = Route("anyone", success=range(400, 430))
ORG, WORKSPACE = "/api/v2/organizations/{org}", "/api/v2/workspaces/ws-{id}"
OUR_ORG = OURS + "/organizations/{org}"
VERSION = "/api/v2/state-versions/sv-{id}"
RUN, PLAN, APPLY = "/api/v2/runs/run-{id}", "/api/v2/plans/plan-{id}", "/api/v2/applies/apply-{id}"
CONFIGURATION, POOL = "/api/v2/configuration-versions/cv-{id}", "/api/v2/agent-pools/apool-{pool}"
CLUSTER = OUR_ORG + "/clusters/{cluster}"
AGENTS, ANY_JOB = ("a pool",), tuple(JOBS)

ROUTES = {
    "GET /readyz": Route("anyone"),
    "GET /.well-known/terraform.json": Route("anyone"),
    "GET /oauth/authorize": INCOMPLETE,
    "POST /oauth/authorize": INCOMPLETE,
    "GET /oauth/oidc": INCOMPLETE,
    "GET /oauth/oidc/callback": INCOMPLETE,
    "POST /oauth/token": INCOMPLETE,
    "GET /sign-in": Route("anyone"),
    "POST /sign-in": INCOMPLETE,
    "GET /assets/{file}": Route("anyone", path=lambda _: "/assets/console.css"),
    # The http backend.
    "GET /state/{org}/{name}": Route("outputs"),
    "POST /state/{org}/{name}": Route("write", lambda _: STATE),
    "PUT /state/{org}/{name}": Route("write", lambda _: STATE),
    "PATCH /state/{org}/{name}": Route("write", lambda _: STATE),
    "LOCK /state/{org}/{name}": Route("plan", lambda _: lock_info("a", "OperationTypePlan")),
    "UNLOCK /state/{org}/{name}": Route("admin", first=Scene.anothers_lock),
    # Organizations and workspaces.
    "GET /api/v2/ping": Route("anyone"),
    "GET /api/v2/account/details": Route("signed in"),
    "GET /api/v2/organizations": Route("signed in"),
    "POST /api/v2/organizations": Route("operator", named),
    f"GET {ORG}": Route("outputs"),
    f"GET {ORG}/entitlement-set": Route("outputs"),
    f"GET {ORG}/workspaces": Route("outputs"),
    f"POST {ORG}/workspaces": Route("write", named),
    f"GET {ORG}/workspaces/{{name}}": Route("outputs"),
    f"PATCH {ORG}/workspaces/{{name}}": Route("write", described),
    f"DELETE {ORG}/workspaces/{{name}}": Route("write"),
    f"POST {ORG}/workspaces/{{name}}/actions/safe-delete": Route("write"),
    f"GET {WORKSPACE}": Route("outputs"),
    f"PATCH {WORKSPACE}": Route("write", described),
    f"DELETE {WORKSPACE}": Route("write"),
    f"POST {WORKSPACE}/actions/safe-delete": Route("write"),
    f"GET {WORKSPACE}/tag-bindings": Route("outputs"),
    f"PATCH {WORKSPACE}/tag-bindings": Route("write", tags),
    f"POST {WORKSPACE}/relationships/tags": Route("write", tags),
    f"DELETE {WORKSPACE}/relationships/tags": Route("write", tags),
    f"POST {WORKSPACE}/actions/lock": Route("plan"),
    f"POST {WORKSPACE}/actions/unlock": Route("plan", first=Scene.lock),
    f"POST {WORKSPACE}/actions/force-unlock": Route("admin", first=Scene.anothers_lock),
    # State versions.
    f"GET {WORKSPACE}/current-state-version": Route("outputs"),
    f"GET {WORKSPACE}/current-state-version-outputs": Route("outputs"),
    f"POST {WORKSPACE}/state-versions": Route(
        "write", lambda _: attributes(md5=hashlib.md5(STATE).hexdigest()), first=Scene.lock
    ),
    "GET /api/v2/state-versions": Route(
        "read",
        path=lambda scene: scene.fill(
            "/api/v2/state-versions?filter[organization][name]={org}&filter[workspace][name]={name}"
        ),
    ),
    f"GET {VERSION}": Route("outputs", path=lambda scene: f"/api/v2/state-versions/sv-{scene.id}-1"),
    f"GET {VERSION}/download/{{ticket}}": Route("outputs", path=Scene.download_url),
    # The engines send these no token: the URL is the credential.
    f"PUT {VERSION}/upload/{{ticket}}": Route(
        "anyone", lambda _: STATE, lambda scene: scene.upload_url("hosted-state-upload-url")
    ),
    f"PUT {VERSION}/json-upload/{{ticket}}": Route(
        "anyone", lambda _: STATE, lambda scene: scene.upload_url("hosted-json-state-upload-url")
    ),
    "GET /api/v2/state-version-outputs/wsout-{id}": Route(
        "outputs", path=lambda scene: f"/api/v2/state-version-outputs/wsout-{scene.id}-1-{b'secret'.hex()}"
    ),
    # Variables.
    f"GET {WORKSPACE}/vars": Route("read"),
    f"GET {WORKSPACE}/all-vars": Route("read"),
    f"POST {WORKSPACE}/vars": Route("write", lambda _: attributes(key="a", value="b")),
    f"GET {WORKSPACE}/vars/var-{{variable}}": Route("read"),
    f"PATCH {WORKSPACE}/vars/var-{{variable}}": Route("write", described),
    f"DELETE {WORKSPACE}/vars/var-{{variable}}": Route("write"),
    # Runs.
    f"POST {WORKSPACE}/configuration-versions": Route(
        "plan", speculative, lambda scene: f"/api/v2/workspaces/{scene.remote.id}/configuration-versions"
    ),
    f"GET {CONFIGURATION}": Route("read"),
    f"PUT {CONFIGURATION}/upload/{{ticket}}": Route(
        "anyone", lambda _: b"an archive", lambda scene: scene.configuration["attributes"]["upload-url"]
    ),
    "POST /api/v2/runs": Route("plan", Scene.new_run),
    f"GET {WORKSPACE}/runs": Route("read"),
    f"GET {ORG}/runs/queue": Route("outputs"),
    f"GET {RUN}": Route("read"),
    f"GET {RUN}/run-events": Route("read"),
    f"POST {RUN}/actions/apply": Route("write", first=Scene.planned),
    f"POST {RUN}/actions/discard": Route("write", first=Scene.planned),
    f"POST {RUN}/actions/cancel": Route("plan"),
    f"POST {RUN}/actions/force-cancel": Route("admin"),
    f"GET {PLAN}": Route("read"),
    f"GET {APPLY}": Route("read"),
    f"GET {PLAN}/log/{{ticket}}": Route("anyone", path=lambda scene: scene.log_url("plans", "plan")),
    f"GET {APPLY}/log/{{ticket}}": Route("anyone", path=lambda scene: scene.log_url("applies", "apply")),
    f"GET {PLAN}/json-output": Route("plan", first=Scene.planned),
    f"GET {PLAN}/json-output-redacted": Route("plan", first=Scene.planned),
    f"GET {OURS}/runs/run-{{id}}/review": Route("read", first=Scene.planned),
    f"POST {OURS}/runs/run-{{id}}/recover": Route("admin", lambda _: {}, first=Scene.late_state),
    f"POST {OUR_ORG}/unsaved-states": Route("admin", Scene.unsaved_state),
    f"GET {OUR_ORG}/workspaces/{{name}}/drift": Route("read"),
    # Pools and webhooks.
    f"GET {ORG}/agent-pools": Route("outputs"),
    f"POST {ORG}/agent-pools": Route("admin", named),
    f"GET {POOL}": Route("admin"),
    f"PATCH {POOL}": Route("admin", named),
    f"DELETE {POOL}": Route("admin"),
    f"GET {POOL}/authentication-tokens": Route("admin"),
    f"POST {POOL}/authentication-tokens": Route("admin", described),
    "GET /api/v2/authentication-tokens/at-{token}": Route("admin"),
    "DELETE /api/v2/authentication-tokens/at-{token}": Route("admin"),
    f"GET {POOL}/agents": Route("admin"),
    f"GET {OUR_ORG}/webhooks": Route("admin"),
    f"POST {OUR_ORG}/webhooks": Route("admin", Scene.new_webhook),
    f"DELETE {OUR_ORG}/webhooks/{{webhook}}": Route("admin"),
    # Agents and their jobs.
    f"PUT {OURS}/agents/{{agent}}": Route(AGENTS, lambda _: {"name": "a test"}),
    f"DELETE {OURS}/agents/{{agent}}": Route(AGENTS),
    f"POST {OURS}/agent/offers": Route(AGENTS, lambda _: {"accepts": ["plan"]}, first=lambda scene: scene.run),
    f"POST {OURS}/agent/claims": Route(AGENTS, claim),
    f"POST {OURS}/agent/unsaved-states": Route(AGENTS, Scene.unsaved_state),
    f"GET {OURS}/job/files/{{file}}": Route(("an apply job",), path=lambda _: f"{OURS}/job/files/plan"),
    f"PUT {OURS}/job/files/{{file}}": Route(("a plan job",), lambda _: b"a plan", lambda _: f"{OURS}/job/files/plan"),
    f"GET {OURS}/job/state": Route(ANY_JOB),
    f"PUT {OURS}/job/state": Route(("an apply job",), lambda _: STATE),
    f"POST {OURS}/job/progress": Route(ANY_JOB, lambda _: b"a line"),
    f"POST {OURS}/job/outcome": Route(ANY_JOB, lambda _: {"ending": "failed"}),
    # Administration.
    f"GET {OURS}/whoami": Route("signed in"),
    f"GET {OURS}/routes": Route("signed in"),
    f"GET {OURS}/tokens": Route("signed in"),
    f"POST {OURS}/tokens": Route("operator", lambda scene: {"name": scene.unused}),
    f"DELETE {OURS}/tokens/{{token}}": Route("admin"),
    f"GET {OURS}/audit": Route("operator", path=lambda _: f"{OURS}/audit?since=9999"),
    f"GET {OURS}/audit/chains": Route("operator"),
    f"POST {OUR_ORG}/tokens": Route("admin", lambda scene: {"name": scene.unused}),
    f"GET {OUR_ORG}/users": Route("admin"),
    f"GET {OUR_ORG}/users/{{user}}": Route("admin"),
    f"DELETE {OUR_ORG}/users/{{user}}": Route("admin"),
    f"POST {OUR_ORG}/users/{{user}}/readmit": Route("admin"),
    f"GET {OUR_ORG}/grants": Route("admin"),
    f"POST {OUR_ORG}/grants": Route("admin", Scene.new_grant),
    f"DELETE {OUR_ORG}/grants": Route("admin", Scene.old_grant),
    f"GET {OUR_ORG}/ci-rules": Route("admin"),
    f"POST {OUR_ORG}/ci-rules": Route("admin", Scene.new_rule),
    f"DELETE {OUR_ORG}/ci-rules/{{rule}}": Route("admin"),
    f"GET {OUR_ORG}/audit": Route("admin", path=lambda _: f"{OURS}/organizations/default/audit?since=9999"),
    f"GET {OUR_ORG}/workspaces/{{name}}/versions": Route("read"),
    f"GET {OUR_ORG}/workspaces/{{name}}/versions/{{version}}": Route("read"),
    f"GET {OUR_ORG}/workspaces/{{name}}/versions/{{version}}/view": Route("read"),
    f"GET {OUR_ORG}/workspaces/{{name}}/versions/{{version}}/secrets": Route("read"),
    f"GET {OUR_ORG}/workspaces/{{name}}/versions/{{version}}/diff/{{other}}": Route(
        "read", path=lambda scene: scene.fill(f"{OUR_ORG}/workspaces/{{name}}/versions/1/diff/1")
    ),
    f"POST {OUR_ORG}/workspaces/{{name}}/versions": Route(
        "admin",
        lambda _: STATE,
        lambda scene: scene.fill(f"{OUR_ORG}/workspaces/{{name}}/versions?after=1&created=2020-01-02T03:04:05Z"),
    ),
    f"POST {OUR_ORG}/workspaces/{{name}}/rollback": Route("write", lambda _: {"version": 1}),
    f"POST {OUR_ORG}/workspaces/{{name}}/prune": Route("admin", lambda _: {"keep": 1}),
    f"GET {OUR_ORG}/workspaces/{{name}}/set-aside": Route("read"),
    f"GET {OUR_ORG}/workspaces/{{name}}/set-aside/{{state}}": Route("read"),
    f"DELETE {OUR_ORG}/workspaces/{{name}}/set-aside/{{state}}": Route("admin"),
    f"POST {OUR_ORG}/workspaces/{{name}}/set-aside/{{state}}/recover": Route("admin", lambda _: {}),
    # Questions. test_questions_on_a_server.py has who gets which rows.
    f"POST {OUR_ORG}/questions": Route("outputs", lambda _: {"kind": "search", "text": "a", "after": "~"}),
    f"PUT {OUR_ORG}/workspaces/{{name}}/origin": Route("plan", lambda _: {"origin": {"actor": "a"}}),
    f"PUT {OURS}/job/origin": Route(("an apply job",), lambda _: {"actor": "a"}),
    # Nodes. None of these callers is one; test_nodes.py has those.
    f"POST {OURS}/node/challenges": Route("anyone"),
    f"POST {OURS}/node/joins": Route("anyone", Scene.join),
    f"POST {OURS}/node/check-ins": Route(()),
    f"GET {OURS}/node/bundles/{{version}}": Route(()),
    f"GET {OURS}/node/outputs": Route(()),
    f"GET {OUR_ORG}/roles": Route("admin"),
    f"GET {OUR_ORG}/roles/{{role}}": Route("admin"),
    f"PUT {OUR_ORG}/roles/{{role}}": Route("admin", lambda _: {}),
    f"DELETE {OUR_ORG}/roles/{{role}}": Route("admin"),
    f"POST {OUR_ORG}/roles/{{role}}/bundles": Route("admin", lambda _: b"an archive"),
    f"POST {OUR_ORG}/roles/{{role}}/rollback": Route("admin", lambda _: {"version": 1}),
    f"POST {OUR_ORG}/roles/{{role}}/resume": Route("admin"),
    f"POST {OUR_ORG}/roles/{{role}}/tokens": Route("admin", lambda _: {}),
    f"GET {OUR_ORG}/nodes": Route("admin"),
    f"GET {OUR_ORG}/nodes/{{node}}/log": Route("admin"),
    f"POST {OUR_ORG}/nodes/{{node}}/revoke": Route("admin"),
    f"DELETE {OUR_ORG}/nodes/{{node}}": Route("admin"),
    # Collectors. test_collector_terraform.py has who sees which findings.
    f"POST {OURS}/collector/reports": Route(("a collector",), Scene.report),
    f"GET {OUR_ORG}/findings": Route("outputs"),
    f"GET {OUR_ORG}/inventory": Route("outputs"),
    f"GET {OUR_ORG}/collectors": Route("read"),
    f"POST {CLUSTER}/tokens": Route("admin", lambda _: {}),
    f"POST {CLUSTER}/baseline": Route("admin"),
    f"DELETE {CLUSTER}/collector": Route("admin"),
}


def asking(least, pattern, **options):
    """A page with a form, and the sending of that form."""
    return {f"{method} {pattern}": Route(least, **options) for method in ("GET", "POST")}


def new_variable(_):
    return {"key": "a", "category": "env"}


HOME = "/app/{org}/{name}"
RUN_PAGE = HOME + "/runs/run-{run}"
SET_ASIDE = HOME + "/set-aside"
USERS = "/admin/{org}/users"

# The console. Its callers sign in first, if they can, and a `body` is the fields of a form.
PAGES = {
    "GET /": Route("signed in"),
    "POST /sign-out": Route("signed in"),
    "GET /app/{org}": Route("outputs"),
    f"GET {HOME}": Route("outputs"),
    f"GET {HOME}/outputs": Route("outputs"),
    f"GET {HOME}/graph": Route("read"),
    f"GET {HOME}/history": Route("read"),
    f"GET {HOME}/diff": Route("read", path=lambda scene: scene.fill(f"{HOME}/diff?from=1&to=1")),
    **asking("write", f"{HOME}/rollback", path=lambda scene: scene.fill(f"{HOME}/rollback?version=1&over=1")),
    **asking("admin", f"{SET_ASIDE}/recover", path=lambda scene: scene.fill(SET_ASIDE + "/recover?id={state}&over=1")),
    **asking("admin", f"{SET_ASIDE}/discard", path=lambda scene: scene.fill(SET_ASIDE + "/discard?id={state}")),
    **asking("admin", f"{HOME}/unlock", path=Scene.unlock_page, first=Scene.anothers_lock),
    **asking("plan", f"{HOME}/lock"),
    **asking("write", f"{HOME}/settings"),
    "GET /admin/{org}/workspaces/new": Route("outputs"),
    "POST /admin/{org}/workspaces/new": Route("write", lambda scene: {"name": scene.unused}, is_by_name=True),
    **asking("plan", f"{HOME}/runs/new", first=Scene.applied),
    f"GET {HOME}/variables": Route("read"),
    **asking("write", f"{HOME}/variables/new", body=new_variable),
    **asking("write", f"{HOME}/variables/var-{{variable}}"),
    **asking("write", f"{HOME}/variables/var-{{variable}}/remove"),
    f"GET {HOME}/runs": Route("read"),
    f"GET {RUN_PAGE}": Route("read"),
    f"GET {RUN_PAGE}/progress": Route("read"),
    **asking("write", f"{RUN_PAGE}/apply", first=Scene.planned),
    **asking("write", f"{RUN_PAGE}/discard", first=Scene.planned),
    **asking("plan", f"{RUN_PAGE}/cancel"),
    f"GET {HOME}/resource": Route("read", path=lambda scene: scene.fill(f"{HOME}/resource?address=output.secret")),
    **{f"GET /find/{{org}}{page}": Route("outputs") for page in ("", "/changes", "/secrets", "/query", "/map")},
    **asking("outputs", "/find/{org}/leak", body=lambda _: {"secret": "a"}),
    "GET /fleet/{org}/pools": Route("outputs"),
    **asking("admin", "/fleet/{org}/pools/new", body=lambda scene: {"name": scene.unused}),
    **asking("admin", "/fleet/{org}/pools/apool-{pool}", body=lambda scene: {"name": scene.unused}),
    **asking("admin", "/fleet/{org}/pools/apool-{pool}/token"),
    **asking("admin", "/fleet/{org}/pools/apool-{pool}/delete"),
    "GET /fleet/{org}/nodes": Route("admin"),
    "GET /fleet/{org}/nodes/{node}": Route("admin"),
    **asking("admin", "/fleet/{org}/roles/{role}/resume"),
    **asking("admin", "/fleet/{org}/roles/{role}/rollback", body=lambda _: {"version": 1}),
    **asking("admin", "/admin/{org}/webhooks", body=lambda scene: scene.new_webhook() | {"name": scene.unused}),
    **asking("admin", "/admin/{org}/webhooks/{webhook}/remove"),
    "GET /admin/{org}/audit/export": Route("admin", path=lambda _: "/admin/default/audit/export?since=2200-01-01"),
    "GET /fleet/{org}/findings": Route("outputs"),
    "GET /fleet/{org}/collectors": Route("read"),
    "GET /admin/{org}/tokens": Route("outputs"),
    "POST /admin/{org}/tokens": Route("admin", lambda scene: {"name": scene.unused, "days": 1}),
    **asking("admin", "/admin/{org}/tokens/{token}/revoke"),
    "GET /admin/{org}/users": Route("admin"),
    **asking("admin", USERS + "/remove", path=lambda scene: scene.fill(USERS + "/remove?name={user}")),
    **asking("admin", USERS + "/readmit", path=lambda scene: scene.fill(USERS + "/readmit?name={user}")),
    **asking("admin", "/admin/{org}/roles", body=Scene.new_grant),
    **asking("admin", "/admin/{org}/roles/remove", path=Scene.grant_page),
    "GET /admin/{org}/keys": Route("operator"),
    "GET /admin/{org}/audit": Route("admin", path=lambda _: "/admin/default/audit?since=2200-01-01"),
}


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """The jobs here send no heartbeats."""
    with Server(tmp_path_factory.mktemp("server"), "--agent-timeout", "1h") as running:
        yield running


@pytest.fixture(scope="module")
def tokens(shared_server):
    server = shared_server
    server.admin("org", "create", "other")
    revoked = server.admin("token", "create", "former", "--operator").out.strip()
    server.admin("token", "revoke", revoked)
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
        "a pool": RemoteWorkspace(server).pool_token,
        "an engine": RemoteWorkspace(server).job("apply")["engine_token"],
        "a collector": server.admin("collector", "token", "prod").out.strip(),
        **{caller: RemoteWorkspace(server).job(phase)["token"] for caller, phase in JOBS.items()},
    }


def attempt(server, key, caller, token):
    route, scene = ROUTES[key], Scene(server, token)
    method, pattern = key.split()
    if caller == "a pool" and route.least == AGENTS:
        token = scene.remote.pool_token
    if caller in JOBS and "/job/" in pattern:
        token = scene.remote.job(JOBS[caller])["token"]
    if route.first:
        route.first(scene)
    path = route.path(scene) if route.path else scene.fill(pattern)
    return server.request(method, path, route.body(scene) if route.body else None, token=token)


@pytest.mark.quick
def test_the_table_has_every_route_and_no_other(shared_server):
    assert sorted(shared_server.call("GET", f"{OURS}/routes").json()) == sorted(ROUTES | PAGES)


@pytest.mark.parametrize("key", ROUTES)
def test_a_route_serves_those_who_may_and_refuses_the_rest(key, shared_server, tokens):
    route = ROUTES[key]
    expected = {}
    for caller, standing in CALLERS.items():
        is_known = caller in JOBS if "/job/" in key else standing != "anyone" and "/node/" not in key
        # The tests share an address, so a 401 may come as a 429.
        refusal = (403,) if is_known else (401, 429)
        may = LADDER.index(standing) >= LADDER.index(route.least) if route.least in LADDER else caller in route.least
        expected[caller] = route.success if may else refusal
    if route.least in ROLES:
        is_for_any_member = route.least == "outputs" and not re.search("{(name|id)}", key)
        expected["admin of other workspaces"] = route.success if is_for_any_member else (403,)

    answers = {caller: attempt(shared_server, key, caller, tokens[caller]) for caller in expected}
    assert {
        caller: (one.status, one.text) for caller, one in answers.items() if one.status not in expected[caller]
    } == {}


def prepare(server, key, token):
    """The path and the fields for one use of a page."""
    route, scene = PAGES[key], Scene(server, token)
    if route.first:
        route.first(scene)
    return route.path(scene) if route.path else scene.fill(key.split()[1]), route.body(scene) if route.body else {}


def visit(server, method, path, fields, token):
    """Whether the page is "served", "refused" or asks to "sign in". The token also goes along, and must not count."""
    visitor = Visitor(server)
    csrf = visitor.csrf if token and visitor.sign_in(token).status == 303 else None
    form = urlencode(fields | {"csrf": csrf}).encode()
    answer = server.request(method, path, form if method == "POST" else None, token=token, headers=visitor.headers)
    if answer.status in (401, 429) or answer.headers.get("location", "").startswith("/sign-in?"):
        return "sign in"
    return {200: "served", 303: "served", 403: "refused"}.get(answer.status, answer.text)


@pytest.mark.parametrize("key", PAGES)
def test_a_page_serves_those_who_may_and_refuses_the_rest(key, shared_server, tokens):
    least = PAGES[key].least
    expected = {}
    for caller, standing in CALLERS.items():
        refusal = "sign in" if standing in ("anyone", "known") else "refused"
        expected[caller] = "served" if LADDER.index(standing) >= LADDER.index(least) else refusal
    is_for_any_member = least in ("signed in", "outputs") and "{name}" not in key
    if not PAGES[key].is_by_name:
        expected["admin of other workspaces"] = "served" if is_for_any_member else "refused"

    for_the_refused, outcomes = prepare(shared_server, key, None), {}
    for caller, outcome in expected.items():
        path, fields = prepare(shared_server, key, tokens[caller]) if outcome == "served" else for_the_refused
        outcomes[caller] = visit(shared_server, key.split()[0], path, fields, tokens[caller])
    assert outcomes == expected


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
