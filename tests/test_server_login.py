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
from harness.server import OURS, Server, send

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
