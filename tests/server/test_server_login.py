"""Signing in: people by `login` or to the console, and CI jobs by their OIDC tokens."""

import time
from datetime import datetime, timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from harness.backend import state_bytes
from harness.console import Visitor
from harness.issuer import CLIENT_SECRET, Issuer
from harness.login import CALLBACK, VERIFIER, authorize_url, by_provider, log_in, paste
from harness.machine import APPLY
from harness.processes import wait_until
from harness.scanner import leaks
from harness.server import OURS, Server, lock_info, send

pytestmark = pytest.mark.sanitised


@pytest.fixture(scope="module")
def issuer():
    with Issuer() as running:
        yield running


@pytest.fixture(scope="module")
def server(issuer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with Server(folder, *issuer.server_options(), TFKEEP_OIDC_CLIENT_SECRET=CLIENT_SECRET) as running:
        yield running


def is_refused(server, token):
    """429 is a refusal too: the tests share an address."""
    return server.request("GET", f"{OURS}/whoami", token=token).status in (401, 429)


def test_login_with_a_pasted_token_serves_the_engine_and_admin(engine, server, machine, name):
    token = server.admin("token", "create", name, "--role", "write", "--workspaces", name).out.strip()
    assert log_in(server, machine, lambda url: paste(server, url, f" {token}\n")) == token
    stack = server.stack(machine, "remote", name)
    stack.bare(*APPLY)
    assert stack.run("admin", "whoami", "--json").json()["name"] == f"user:{name}"


def test_login_by_oidc_gives_the_roles_of_ones_groups(engine, server, issuer, machine, name):
    server.grant(f"group:{name}", "write", name)
    issuer.person = {"email": f"{name}@example.invalid", "groups": ["others", name]}
    token = log_in(server, machine, lambda url: by_provider(server, url))
    server.stack(machine, "cloud", name).bare(*APPLY)
    assert server.request("GET", "/state/default/another", token=token).status == 403
    assert f"user:{name}@example.invalid" in [entry["actor"] for entry in server.audit("sign-in")]
    assert leaks([server.data / "store", server.log_file], {"token": token[-48:], "client": CLIENT_SECRET}) == {}

    server.admin("token", "revoke", token, token=token)
    assert is_refused(server, token)


@pytest.mark.parametrize(
    ("claims", "saying"),
    [
        ({"groups": ["others"]}, "nor any of its groups has a role"),
        ({"email_verified": False}, "has not verified"),
        ({"email": None}, "--oidc-name-claim"),
        ({"aud": "another-client"}, "for another sign-in"),
        ({"nonce": "an-old-one"}, "for another sign-in"),
        ({"exp": 1}, "has expired"),
        ({"email": "<b>@example.invalid", "groups": []}, "user:&lt;b&gt;@example.invalid"),
    ],
)
def test_oidc_turns_away(claims, saying, issuer, new_server):
    server = new_server(*issuer.server_options(), TFKEEP_OIDC_CLIENT_SECRET=CLIENT_SECRET)
    server.grant("group:team", "read")
    issuer.person = {"email": "someone@example.invalid", "groups": ["team"]} | claims
    answer = by_provider(server, authorize_url(server))
    assert answer.status in (401, 403)
    assert saying in answer.text


def test_the_providers_answer_counts_only_in_the_browser_that_set_out(server, issuer, name):
    server.grant(f"user:{name}", "read", name)
    issuer.person = {"email": name}
    assert by_provider(server, authorize_url(server), keeps_cookie=False).status in (401, 429)
    assert by_provider(server, authorize_url(server)).status == 303


def test_oidc_signs_in_to_the_console_with_a_token_that_ends_with_the_session(server, issuer, name):
    server.grant(f"group:{name}", "read", name)
    server.create_workspace(name)
    visitor = Visitor(server)

    def sign_in(groups):
        issuer.person = {"email": name, "groups": groups}
        (link,) = visitor.open(f"/sign-in?next=/app/default/{name}").links()
        return visitor.get(send(visitor.get(link).headers["location"]).headers["location"])

    assert sign_in(["others"]).status == 403
    assert not visitor.is_signed_in
    page = visitor.open(sign_in([name]).headers["location"])
    assert page.main.one("h1").text == name
    assert visitor.get(f"/app/default/{name}/variables/new").status == 403
    (token,) = [one for one in server.admin("token", "list", "--json").json() if one["name"] == f"user:{name}"]
    assert datetime.fromisoformat(token["expires"]) - datetime.fromisoformat(token["created"]) == timedelta(hours=12)
    server.admin("token", "revoke", token["id"])
    assert not visitor.is_signed_in


def test_a_code_goes_only_to_the_cli_and_is_good_once_with_its_verifier(server, name):
    for change in ({"redirect_uri": "http://localhost:10000.invalid/login"}, {"code_challenge_method": "plain"}):
        assert server.request("GET", authorize_url(server, **change), token=None).status == 422
    assert paste(server, authorize_url(server), "tfk_wrong").status in (401, 429)

    token = server.token(name)
    back = paste(server, authorize_url(server), token).headers["location"]
    assert back.startswith(f"{CALLBACK}?")
    assert token not in back

    def trade(verifier):
        code = dict(parse_qsl(urlsplit(back).query))["code"]
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": CALLBACK, "code_verifier": verifier}
        return server.request("POST", "/oauth/token", urlencode(form).encode(), token=None).json()

    assert trade("another")["error"] == "invalid_grant"
    assert trade(VERIFIER)["access_token"] == token
    assert trade(VERIFIER)["error"] == "invalid_grant"


@pytest.fixture
def job(server, issuer, name):
    """The claims of a job that may write to the workspace `name`."""
    claims = ("--claim", f"repository=team/{name}", "--claim", "ref=refs/heads/release-*")
    grant = ("--role", "write", "--workspaces", name)
    server.admin("ci", "add", name, "--issuer", issuer.url, "--audience", server.url, *claims, *grant)
    return {"aud": server.url, "sub": f"repo:team/{name}", "repository": f"team/{name}", "ref": "refs/heads/release-1"}


@pytest.mark.parametrize(("block", "algorithm"), [("http", "RS256"), ("cloud", "ES256")])
def test_a_ci_job_applies_with_its_oidc_token_until_its_rule_goes(block, algorithm, job, server, issuer, machine, name):
    token = issuer.token(algorithm, **job)
    server.connect(machine, token)
    server.stack(machine, block, name).bare(*APPLY)
    assert server.admin("workspace", "history", name, "--json").json()[-1]["who"] == f"ci:repo:team/{name}"
    assert server.request("GET", "/state/default/another", token=token).status == 403
    assert leaks([server.data / "store", server.log_file], {"signature": token.split(".")[-1]}) == {}

    server.admin("ci", "remove", name)
    assert server.request("GET", f"/state/default/{name}", token=token).status == 403


def test_a_ci_token_must_match_in_everything(job, server, issuer):
    changes = [
        {"aud": "another"},
        {"iss": f"{issuer.url}/another"},
        {"repository": f"{job['repository']}-fork"},
        {"ref": "refs/heads/main"},
        {"ref": None},
        {"exp": 1},
        {"exp": None},
        {"nbf": int(time.time()) + 86_400},
        {"algorithm": "none"},
    ]
    assert [change for change in changes if not is_refused(server, issuer.token(**job | change))] == []
    with Issuer() as other:
        assert is_refused(server, other.token(**job, iss=issuer.url))
    assert not is_refused(server, issuer.token(**job | {"aud": ["another", server.url]}))


def test_a_ci_token_outlives_its_expiry_for_the_rules_lifetime_and_can_be_revoked(job, server, issuer, name):
    token = issuer.token(**job, exp=int(time.time()) + 600)
    server.write(name, state_bytes(), token=token)
    (listed,) = [one for one in server.admin("token", "list", "--json").json() if one["name"] == f"ci:{job['sub']}"]
    created, expires = (datetime.fromisoformat(listed[key]) for key in ("created", "expires"))
    assert expires - created == timedelta(hours=3)
    server.admin("token", "revoke", listed["id"])
    assert is_refused(server, token)


def test_a_rule_that_would_admit_everyone_is_refused(server, issuer):
    rule = ("ci", "add", "wide", "--issuer", issuer.url, "--audience", "x")
    for claims in ((), ("--claim", "sub=*")):
        assert "every customer of the issuer" in server.admin(*rule, *claims, code=1).err


def test_a_token_expires(server, name):
    token = server.admin("token", "create", name, "--lifetime", "1s").out.strip()
    wait_until(lambda: is_refused(server, token), "the token to expire")
    assert [one["status"] for one in server.admin("token", "list", "--json").json() if one["id"] in token] == [
        "expired"
    ]


def test_another_organizations_rule_changes_nothing_about_our_job(job, server, issuer, name):
    claims = ("--issuer", issuer.url, "--audience", server.url, "--claim", f"repository=team/{name}")
    server.admin("org", "create", name)
    server.admin("ci", "add", name, *claims, "--lifetime", "2s", "--role", "write", "--workspaces", "*", "--org", name)
    ours, theirs = server.token(name, "admin", org=name), server.token(name, "admin")
    token = issuer.token(**job, exp=int(time.time()) + 2)
    server.call("POST", f"/state/{name}/app", state_bytes(), token=token)

    def listed(admin):
        (one,) = [
            one
            for one in server.call("GET", f"{OURS}/tokens", token=admin).json()
            if one["name"][:3] == "ci:" and name in one["name"]
        ]
        return one

    wait_until(lambda: listed(ours)["status"] == "expired", "our rule's lifetime to end")
    assert server.request("GET", f"/state/{name}/app", token=token).status in (401, 429)
    server.admin("token", "revoke", listed(ours)["id"], token=ours)
    assert (listed(ours)["status"], listed(theirs)["status"]) == ("revoked", "active")
    server.write(name, state_bytes(), token=token)


def test_a_new_rule_does_not_adopt_the_jobs_of_a_removed_namesake(job, server, issuer, name):
    token = issuer.token(**job)
    server.write(name, state_bytes(), token=token)
    server.admin("ci", "remove", name)
    rule = ("--issuer", issuer.url, "--audience", server.url, "--claim", "repository=team/another")
    server.admin("ci", "add", name, *rule, "--role", "admin", "--workspaces", name)
    assert server.request("GET", f"/state/default/{name}", token=token).status == 403


def test_a_job_owns_its_lock_with_any_of_its_tokens_and_a_namesake_does_not(job, server, issuer, name):
    path = f"/state/default/{name}"
    server.call("LOCK", path, lock_info("held"), token=issuer.token(**job, workflow="apply"))
    namesake = issuer.token(**job, workflow="plan")
    assert server.request("UNLOCK", path, lock_info("held"), token=namesake).status == 403
    assert server.request("POST", f"{path}?ID=held", state_bytes(), token=namesake).status == 409
    server.call("UNLOCK", path, lock_info("held"), token=issuer.token(**job, workflow="apply"))


def test_an_admin_removes_a_person_and_learns_what_they_could_have_kept(issuer, new_server, machine):
    server = new_server(*issuer.server_options(), TFKEEP_OIDC_CLIENT_SECRET=CLIENT_SECRET)
    admin = server.token("admin", "admin")
    server.grant("group:platform", "admin")
    server.write("db", state_bytes(password="canary-in-the-state"))
    server.admin("variable", "set", "db", "API_KEY", "canary-in-a-variable", "--env", "--sensitive")
    issuer.person = {"email": "leaver@example.invalid", "groups": ["platform"]}
    token = log_in(server, machine, lambda url: by_provider(server, url))
    browser = Visitor(server, token)
    server.admin("token", "create", "spare", token=token)
    listed = {one["name"]: one for one in server.admin("token", "list", "--json", token=admin).json()}
    assert listed["user:spare"]["creator"] == "user:leaver@example.invalid"
    assert "group:platform" in server.admin("user", "list", token=admin).out

    page = Visitor(server, admin).open("/admin/default/users")
    question = page.follow("Remove", page.row("leaver@"))
    preview = server.admin("user", "remove", "Leaver@example.invalid", "--dry-run", token=admin).out
    assert browser.is_signed_in
    said = server.admin("user", "remove", "Leaver@example.invalid", token=admin).out
    assert said == preview
    for text in (said, question.main.text):
        assert [word for word in ("user:spare", "output.password", "API_KEY", "canary") if word not in text] == [
            "canary"
        ]
    assert is_refused(server, token)
    assert not browser.is_signed_in
    assert by_provider(server, authorize_url(server)).status == 403

    server.admin("user", "readmit", "leaver@example.invalid", token=admin)
    assert by_provider(server, authorize_url(server)).status == 303
    assert is_refused(server, token)


def test_a_new_token_says_what_it_has_of_its_names_roles(server, name):
    first = server.admin("token", "create", name, "--role", "admin", "--workspaces", "*").out.strip()
    assert "already has the role admin in default/*" in server.admin("token", "create", name).err
    narrow = server.admin("token", "create", name, "--role", "read", "--workspaces", "app-*")
    assert "leaves out 1 grant" in narrow.err
    assert first.split("_")[1] in narrow.err
    assert [one["role"] for one in server.admin("whoami", "--json", token=narrow.out.strip()).json()["grants"]] == [
        "read"
    ]
