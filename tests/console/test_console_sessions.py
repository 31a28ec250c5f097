"""Signing in to the console and out of it, its cookies, and the tokens in its forms."""

from urllib.parse import urlencode

import pytest
from harness.backend import state_bytes
from harness.console import SESSION, Visitor
from harness.server import OURS

pytestmark = pytest.mark.sanitised


@pytest.fixture
def server(shared_server):
    return shared_server


@pytest.fixture
def token(server, name):
    return server.token(name, "write", name)


def copy_of(visitor):
    other = Visitor(visitor.server)
    other.cookies = dict(visitor.cookies)
    return other


def flags_of(answer):
    return set(answer.headers["set-cookie"].split("; ")[1:])


def test_signing_in_leads_to_the_page_that_was_asked_for_and_is_audited(server, token, name):
    server.create_workspace(name)
    visitor, wanted = Visitor(server), f"/app/default/{name}?q=a+b%22"
    asked = visitor.open(visitor.get(wanted).headers["location"])
    assert asked.submit(token=f" {token}\n").headers["location"] == wanted
    assert f"user:{name}" in visitor.open(wanted).root.one("header").text
    assert [one["detail"] for one in server.audit("sign-in") if one["actor"] == f"user:{name}"] == [{"method": "token"}]


@pytest.mark.parametrize(
    "target",
    ["https://other.invalid", "//other.invalid", "/\\other.invalid", "/\t/other.invalid", "javascript:1", "/\r\na: b"],
)
def test_signing_in_never_leads_to_another_site(target, server, token):
    assert Visitor(server).sign_in(token, "?" + urlencode({"next": target})).headers["location"] == "/"


def test_only_a_persons_token_signs_in(server, name):
    server.admin("pool", "create", name)
    for token in ("tfk_wrong", "", *(server.admin(kind, "token", name).out for kind in ("pool", "collector"))):
        visitor = Visitor(server)
        assert visitor.sign_in(token).status in (401, 403, 429)
        assert SESSION not in visitor.cookies


def test_the_form_for_signing_in_counts_only_in_the_browser_that_got_it(server, token):
    page = Visitor(server).open("/sign-in")
    page.visitor = Visitor(server)
    assert page.submit(token=token).status in (401, 429)
    assert page.submit(token=token, csrf="").status in (401, 429)
    page.visitor.open("/sign-in")
    assert page.submit(token=token).status in (401, 429)
    assert not page.visitor.is_signed_in


def test_the_cookie_is_secure_lasts_twelve_hours_and_holds_no_token(server, token):
    visitor = Visitor(server)
    answer = visitor.sign_in(token)
    assert flags_of(answer) == {"Path=/", "Max-Age=43200", "HttpOnly", "SameSite=Lax", "Secure"}
    assert token[-48:] not in visitor.cookies[SESSION] + visitor.open("/admin/default/tokens").text
    assert visitor.cookies[SESSION] not in server.log_file.read_text()


def test_without_tls_the_cookie_is_secure_only_behind_a_proxy_that_has_it(new_server):
    server = new_server("--no-tls", "--behind-proxy")
    visitor = Visitor(server)
    assert "Secure" not in flags_of(visitor.sign_in(server.operator))
    assert visitor.is_signed_in
    assert "Secure" in flags_of(server.call("GET", "/sign-in", headers={"X-Forwarded-Proto": "https"}))


def test_an_altered_cookie_is_no_session(server, token):
    visitor = Visitor(server, token)
    cookie = visitor.cookies[SESSION]
    middle = len(cookie) // 2
    for altered in (
        cookie[:-4],
        cookie[:middle] + ("A" if cookie[middle] != "A" else "B") + cookie[middle + 1 :],
        token,
    ):
        visitor.cookies[SESSION] = altered
        assert not visitor.is_signed_in


def test_signing_out_ends_a_copy_of_the_cookie_for_good_and_no_other_session(new_server):
    server = new_server()
    visitor, other = Visitor(server, server.operator), Visitor(server, server.operator)
    copy = copy_of(visitor)
    assert copy.is_signed_in
    assert "Max-Age=0" in flags_of(visitor.post("/sign-out", csrf=visitor.csrf))
    assert (copy.is_signed_in, other.is_signed_in) == (False, True)
    server.stop()
    server.start()
    assert (copy.is_signed_in, other.is_signed_in) == (False, True)


def test_a_session_follows_its_grants_and_ends_with_its_token(server, token, name):
    server.create_workspace(name)
    visitor = Visitor(server, token)
    form = visitor.open(f"/app/default/{name}/variables/new")
    server.admin("grant", "remove", f"user:{name}", name)
    assert form.submit(key="a").status == 403
    assert "tfkeep admin grant add" in visitor.open("/").main.text

    server.grant(f"user:{name}", "write", name)
    server.admin("token", "revoke", token)
    assert not visitor.is_signed_in
    assert form.submit(key="a").status == 401
    assert server.admin("variable", "list", name, "--json").json() == []


def test_a_cookie_is_no_credential_for_the_api_and_a_token_none_for_the_console(server, token, name):
    server.write(name, state_bytes())
    visitor = Visitor(server, token)
    for path in (f"{OURS}/whoami", f"/state/default/{name}", "/api/v2/organizations"):
        assert visitor.get(path).status in (401, 429)
        assert server.request("GET", path, token=visitor.cookies[SESSION]).status in (401, 429)
    assert server.request("GET", f"/app/default/{name}", token=token).headers["location"].startswith("/sign-in?")
    form = urlencode({"csrf": visitor.csrf, "key": "a", "category": "env"}).encode()
    assert server.request("POST", f"/app/default/{name}/variables/new", form, token=token).status in (401, 429)
