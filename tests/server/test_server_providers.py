"""The ways in which OpenID Connect providers differ. Gitea is a real one."""

import contextlib

import pytest
from harness.backend import state_bytes
from harness.gitea import EMAIL, running_gitea
from harness.issuer import ACCESS_TOKEN, CLIENT_SECRET, Issuer
from harness.login import authorize_url, by_provider, log_in
from harness.server import Server

PERSON = {"sub": "1", "email": "person@example.invalid"}


@pytest.fixture
def issuer():
    with Issuer() as running:
        yield running


@pytest.fixture
def server(issuer, new_server):
    server = new_server(*issuer.server_options(), TFKEEP_OIDC_CLIENT_SECRET=CLIENT_SECRET)
    server.admin("grant", "add", "group:team", "read", "*")
    return server


def sign_in(server, **options):
    return by_provider(server, authorize_url(server), **options)


def test_a_name_and_groups_may_come_from_user_info_alone(issuer, server):
    issuer.person, issuer.user_info = {"sub": "1"}, PERSON | {"groups": ["team"]}
    assert sign_in(server).status == 303
    assert f"user:{PERSON['email']}" in server.admin("token", "list").out
    issuer.user_info["email_verified"] = False
    assert "not verified" in sign_in(server).text
    issuer.user_info = None
    assert "status 401: Bearer no" in sign_in(server).text
    assert ACCESS_TOKEN not in server.log_file.read_text()


def test_user_info_adds_only_what_the_token_lacks_and_only_about_its_subject(issuer, server):
    issuer.person, issuer.user_info = PERSON, {"sub": "1", "email": "other@example.invalid", "groups": ["team"]}
    assert sign_in(server).status == 303
    assert "other@" not in server.admin("token", "list").out
    issuer.person = PERSON | {"groups": []}
    assert sign_in(server).status == 403
    issuer.person = PERSON | {"sub": "2"}
    assert "about someone else" in sign_in(server).text


def test_the_secret_goes_in_the_body_where_the_provider_takes_no_header(issuer, server):
    issuer.person, issuer.client_methods = PERSON | {"groups": ["team"]}, ["client_secret_post"]
    assert sign_in(server).status == 303
    issuer.client_methods = []
    assert "invalid_client: The &lt;client&gt; is not known" in sign_in(server).text


def test_a_person_signs_in_at_gitea_and_has_the_role_of_their_team(machine, tmp_path):
    (tmp_path / "gitea").mkdir()
    with running_gitea(tmp_path / "gitea") as gitea, contextlib.ExitStack() as ending:
        server = Server(tmp_path / "server")
        back = [f"https://127.0.0.1:{server.port}/oauth/oidc/callback"]
        client = gitea.create("user/applications/oauth2", name="tfkeep", redirect_uris=back, confidential_client=True)
        gitea.create("orgs", username="company")
        server.options = ("--oidc-issuer", gitea.url, "--oidc-client-id", client["client_id"])
        server.options += ("--oidc-scopes", "openid email groups")
        server.machine.env["TFKEEP_OIDC_CLIENT_SECRET"] = client["client_secret"]
        ending.enter_context(server)
        server.admin("grant", "add", "group:company:owners", "write", "app")

        refused = sign_in(server, at_provider=lambda url: gitea.consent(url, is_given=False))
        assert "access_denied: the request is denied" in refused.text
        token = log_in(server, machine, lambda url: by_provider(server, url, at_provider=gitea.consent))
        assert server.call("GET", "/api/v2/account/details", token=token).data["attributes"]["username"].endswith(EMAIL)
        server.write("app", state_bytes(), token=token)
        assert server.request("GET", "/state/default/other", token=token).status == 403
