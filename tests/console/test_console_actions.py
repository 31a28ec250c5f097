"""What the console's forms change. test_server_routes.py has who may send each."""

import re

import pytest
from harness.agents import RemoteWorkspace
from harness.backend import state_bytes
from harness.console import Visitor
from harness.furnished import furnish, planned_run
from harness.scene import ISSUING
from harness.server import OURS, attributes, lock_info

pytestmark = pytest.mark.sanitised


@pytest.fixture
def server(shared_server):
    return shared_server


@pytest.fixture
def admin(server, name):
    """user:`name`, an admin of the organization."""
    return Visitor(server, server.token(name, "admin"))


@pytest.fixture
def audited(server, name):
    """Gives the details of that action's entries by user:`name`."""
    return lambda action: [one["detail"] for one in server.audit(action) if one["actor"] == f"user:{name}"]


def test_no_form_counts_without_its_sessions_token_or_from_a_reader(new_server):
    server = new_server(*ISSUING)
    furnish(server, "a text")
    (imported,) = server.call("GET", "/api/v2/organizations/default/varsets?q=Imported").data
    server.call("PATCH", f"/api/v2/varsets/{imported['id']}", attributes(**{"global": True}))  # So a reader sees it.
    operator, other = Visitor(server, server.operator), Visitor(server, server.operator)
    reader = Visitor(server, server.token("reader", "read"))
    forms = [page for page in operator.crawl().values() if page.main.all("form", method="post")]
    forms = [page for page in forms if "user:reader" not in page.main.one("h1").text]
    forms = [page for page in forms if not page.path.endswith("/leak")]  # It only asks, so a reader may send it.
    routes = server.call("GET", f"{OURS}/routes").json()
    routes = [one[5:] for one in routes if re.match("POST /(app|admin|fleet|registry)/", one)]
    routes.remove("/fleet/{org}/roles/{role}/resume")  # No rollout here has failed.
    for route in routes:
        assert any(re.fullmatch(re.sub("{.*?}", "[^/]+", route) + r"(\?.*)?", page.path) for page in forms), route

    def changes():
        return [one for one in server.audit() if one["action"] not in ("denied", "state.read", "plan.read")]

    before, filled = changes(), {"key": "new", "name": "new", "subject": "user:new", "workspaces": "new"}
    for page in forms:
        for csrf in (None, "", "0" * 32, other.csrf):
            answer = page.submit(csrf=csrf, **filled)
            assert (answer.status, "form is out of date" in answer.text) == (403, True), page.path
        page.visitor = reader
        answer = page.submit(csrf=reader.csrf, **filled)
        assert (answer.status, "form is out of date" in answer.text) == (403, False), page.path
    assert operator.post("/sign-out").status == 403
    assert operator.is_signed_in
    assert changes() == before
    assert len(server.audit("denied")) == 5 * len(forms) + 1


def test_a_rollback_asks_first_and_does_not_go_over_a_version_that_was_not_seen(server, admin, audited, name):
    states = [state_bytes(serial, value=f"v{serial}") for serial in (1, 2, 3)]
    server.write(name, states[0])
    server.write(name, states[1])
    stale = admin.open(f"/app/default/{name}/history").follow("Roll back")
    server.write(name, states[2])
    assert stale.submit().status == 409
    assert admin.post(f"/app/default/{name}/rollback?version=1", csrf=admin.csrf).status in (409, 422)

    history = admin.open(f"/app/default/{name}/history")
    question = history.follow("Roll back", history.rows[-1])
    server.call("LOCK", f"/state/default/{name}", lock_info("theirs"))
    assert question.submit().status == 409
    server.admin("workspace", "unlock", name)
    assert server.versions(name) == states
    assert "rollback to 1" in question.confirm().row("current").text
    assert [one["version"] for one in audited("state.rollback")] == [4]
    assert "Nothing was written" in question.confirm().main.text
    assert server.versions(name) == [*states, state_bytes(4, value="v1")]


def test_force_unlock_asks_first_and_breaks_only_the_lock_that_was_seen(server, admin, audited, name):
    path, holder = f"/state/default/{name}", server.token("holder", "write", name)
    server.call("LOCK", path, lock_info("first"), token=holder)
    assert "user:holder" in admin.open(f"/app/default?q={name}").row(name).text
    stale = admin.open(f"/app/default/{name}").follow("Force-unlock")
    server.call("UNLOCK", path, lock_info("first"), token=holder)
    server.call("LOCK", path, lock_info("second"), token=holder)
    assert stale.submit().status == 409

    question = admin.open(f"/app/default/{name}").follow("Force-unlock")
    assert "user:holder" in question.main.text
    assert server.is_locked(name)
    assert question.confirm().links("Force-unlock") == []
    assert not server.is_locked(name)
    assert audited("state.force-unlock") == [{"id": "second", "owner": "user:holder"}]


@pytest.mark.parametrize(
    ("link", "status", "action"),
    [("Approve", "apply_queued", "confirm"), ("Discard", "discarded", "discard"), ("Cancel", "canceled", "cancel")],
)
def test_a_decision_on_a_run_asks_first_and_is_audited(link, status, action, server, admin, audited):
    remote = RemoteWorkspace(server)
    run = remote.submit("") if link == "Cancel" else planned_run(remote)
    before = remote.status()
    question = admin.open(f"/app/default/{remote.name}/runs/{run}").follow(link)
    assert remote.status() == before
    assert question.confirm().links(link) == []
    assert remote.wait(run, until=[status]) == status
    assert [one["run"] for one in audited(f"run.{action}")] == [run]


def test_a_writers_yes_is_not_an_admins_approval(server, admin):
    remote = RemoteWorkspace(server)
    remote.set("--approval-above", "minor")
    path = f"/app/default/{remote.name}/runs/{planned_run(remote)}"
    question = Visitor(server, remote.token).open(path).follow("Confirm")
    assert question.main.one("button").text == "Confirm, and wait for an admin"
    waiting = question.confirm()
    assert waiting.main.one("span", id="condition").text == "needs an admin's approval"
    assert waiting.links("Approve") == waiting.links("Confirm") == []
    assert f"Confirmed by user:{remote.name}, waiting for an admin." in waiting.main.text
    assert "Approved" not in waiting.main.text
    assert question.confirm().main.one("span", id="condition").text == "needs an admin's approval"
    admin.open(path).follow("Approve").confirm()
    assert remote.wait(until=["apply_queued"]) == "apply_queued"


def test_a_variable_is_added_edited_and_removed(server, admin, audited, name):
    server.create_workspace(name)

    def stored():
        listed = server.admin("variable", "list", name, "--json").json()
        return [(one["key"], one["value"], one["hcl"]) for one in listed]

    form = admin.open(f"/app/default/{name}/variables").follow("Add a variable")
    assert form.submit(key="not a name").status == 422
    page = form.confirm(key="zones", value='\r\n["<a>",\r\n\t"é&amp;"]\r\n', hcl="on")
    assert form.submit(key="zones", value="again").status in (409, 422)
    page = page.follow("Edit").confirm()
    assert stored() == [("zones", '\n["<a>",\n\t"é&amp;"]\n', True)]
    page = page.follow("Edit").confirm(value="", hcl=None)
    question = page.follow("Remove")
    assert stored() == [("zones", "", False)]
    assert question.confirm().rows == stored() == []
    assert (len(audited("variable.set")), len(audited("variable.remove"))) == (3, 1)


@pytest.mark.parametrize(("value", "is_sensitive"), [("a-secret-value", True), ("a\x1b[0m\r\nb", False)])
def test_editing_keeps_a_value_that_the_form_cannot_show(value, is_sensitive, server, admin):
    remote = RemoteWorkspace(server)
    server.call(
        "POST", f"/api/v2/workspaces/{remote.id}/vars", attributes(key="a", value=value, sensitive=is_sensitive)
    )

    def given_to_a_job():
        job = remote.claim(remote.submit("", speculative=True), "plan")
        return [(one["value"], one["sensitive"]) for one in job["variables"]]

    form = admin.open(f"/app/default/{remote.name}/variables").follow("Edit")
    assert form.main.one("textarea").text == ""
    assert "described" in form.confirm(description="described").main.text
    assert given_to_a_job() == [(value, is_sensitive)]
    admin.open(form.path).confirm(value="another-value")
    assert given_to_a_job() == [("another-value", is_sensitive)]


def test_a_token_is_shown_once_and_revoked_after_a_question(server, admin, audited, name):
    form = admin.open("/admin/default/tokens")
    for wrong in ({"name": ""}, {"name": "a", "days": "0"}, {"name": "a", "days": "9" * 19}):
        assert form.submit(**wrong).status == 422, wrong
    made = form.submit(name=f"made-{name}", days="10")
    token = made.main.one("pre", id="token").text
    assert re.search("expires in (9|10) days", made.main.text)

    listed = made.follow("Done")
    assert token[-48:] not in listed.text
    question = listed.follow("Revoke", listed.row(f"made-{name}"))
    assert server.call("GET", f"{OURS}/whoami", token=token).json()["name"] == f"user:made-{name}"
    assert "revoked" in question.confirm().row(f"made-{name}").text
    assert server.request("GET", f"{OURS}/whoami", token=token).status in (401, 429)
    assert [one["id"] for one in audited("token.create") + audited("token.revoke")] == [token.split("_")[1]] * 2


def test_a_role_is_granted_and_removed_after_a_question(server, admin, audited, name):
    server.write(name, state_bytes())
    user = f"a&b={name}"
    token = server.token(user)

    def may_read():
        return server.request("GET", f"/state/default/{name}", token=token).status == 200

    form = admin.open("/admin/default/roles")
    assert form.submit(subject=user, workspaces=name).status == 422
    assert form.submit(subject=f"user:{user}", workspaces=name, role="king").status == 422
    assert not may_read()
    listed = form.confirm(subject=f"user:{user}", workspaces=f"{name}*")
    question = listed.follow("Remove", listed.row(user))
    assert may_read()
    assert user not in question.confirm().main.text
    assert not may_read()
    assert [one["subject"] for one in audited("grant.add") + audited("grant.remove")] == [f"user:{user}"] * 2
