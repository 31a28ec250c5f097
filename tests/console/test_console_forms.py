"""A form keeps what was typed and loses nobody's work; and the daily work that forms do."""

import pytest
from harness.agents import RemoteWorkspace
from harness.console import Visitor
from harness.server import OURS, attributes


@pytest.fixture
def server(shared_server):
    return shared_server


@pytest.fixture
def admin(server, name):
    return Visitor(server, server.token(name, "admin"))


def test_a_mistyped_token_keeps_the_link_that_led_to_signing_in(new_server):
    server = new_server()
    visitor = Visitor(server)
    again = visitor.sign_in("mistyped", "?next=/admin/default/roles")
    assert again.status == 401
    assert again.problem_at("token")
    assert again.submit(token=server.operator).headers["location"] == "/admin/default/roles"


@pytest.mark.parametrize(
    ("typed", "field"),
    [({"key": "1st"}, "key"), ({"value": '["a", "b"', "hcl": "on"}, "value"), ({"value": "", "hcl": "on"}, "value")],
)
def test_a_variable_that_would_fail_every_run_comes_back_as_typed(typed, field, server, admin, name):
    workspace = server.create_workspace(name)
    typed = {"key": "a", "value": "b\r\nc", "description": "<kept>"} | typed
    again = admin.open(f"/app/default/{name}/variables/new").submit(**typed)
    assert again.status == 422
    assert again.problem_at(field)
    assert typed.items() <= again.fields.items()
    wanted = attributes(key=typed["key"], value=typed["value"], hcl="hcl" in typed)
    assert server.request("POST", f"/api/v2/workspaces/{workspace}/vars", wanted).status == 422


def test_the_server_refuses_only_values_that_the_engine_does(engine, server, stack, name):
    workspace = server.create_workspace(name)
    stack.write("main.tf", 'variable "a" {}')
    good = ("-1.5e+3", '{a = 1\nb = ["c"]}', "<<-EOT\n  it's\n  EOT", '[for x in [1] : "${x}"]', "1 > 2 ? 3 : 4")
    bad = ("word", "['a']", '["a" "b"]', "{a = }", "toset([])", '"a')
    for number, value in enumerate(good + bad):
        stack.write("terraform.tfvars", f"a = {value}\n")
        wanted = attributes(key=f"a{number}", value=value, hcl=True)
        is_taken = server.request("POST", f"/api/v2/workspaces/{workspace}/vars", wanted).status == 201
        assert is_taken == (value in good), value
        stack.bare("plan", code=0 if is_taken else 1)


def test_an_old_form_does_not_overwrite_a_newer_value_unasked(server, admin, name):
    server.create_workspace(name)
    for key in ("a", "other"):
        server.admin("variable", "set", name, key, "first")
    listed = admin.open(f"/app/default/{name}/variables")
    stale, unrelated = (listed.follow("Edit", row) for row in listed.rows)
    server.admin("variable", "set", name, "a", "theirs")

    def values():
        return [one["value"] for one in server.admin("variable", "list", name, "--json").json()]

    unrelated.confirm(value="second")
    again = stale.submit(value="mine")
    assert (again.status, again.fields["value"], values()) == (409, "mine", ["theirs", "second"])
    assert "Its value is now: theirs" in again.main.text
    again.confirm()
    assert values() == ["mine", "second"]

    server.admin("variable", "remove", name, "other")
    again = unrelated.submit(value="typed")
    assert "someone has removed" in again.main.text
    again.confirm(key="other")
    assert values() == ["mine", "typed"]


def test_reloading_makes_no_second_token(server, admin, name):
    form = admin.open("/admin/default/tokens")
    assert [form.submit(name=f"once-{name}").status for _ in range(2)] == [200, 409]
    assert [one["name"] for one in server.admin("token", "list", "--json").json()].count(f"user:once-{name}") == 1


@pytest.mark.parametrize("page", ["roles", "tokens"])
def test_lowering_a_role_asks_first(page, server, admin, name):
    def role():
        return next(
            one["role"] for one in server.admin("grant", "list", "--json").json() if one["subject"] == f"user:{name}"
        )

    who = {"subject": f"user:{name}"} if page == "roles" else {"name": name}
    question = admin.open(f"/admin/default/{page}").submit(**who, role="read", workspaces="*")
    assert "This is your own role" in question.main.text
    assert role() == "admin"
    assert question.submit().status in (200, 303)
    assert role() == "read"


def test_a_slip_in_a_grant_gets_a_correction_or_a_warning(admin, name):
    form = admin.open("/admin/default/roles")
    for typed in ("user: nina", "user:user:nina", "User:nina", "nina"):
        again = form.submit(subject=typed, workspaces="*")
        assert (again.fields["subject"], again.problem_at("subject").endswith("Write user:nina")) == (typed, True)
    assert admin.open("/admin/default/tokens").submit(name="user:nina").problem_at("name").endswith("Write nina")
    assert "matches no workspace" in form.confirm(subject="user:nina", workspaces=f"{name}-*").row(f"{name}-*").text


def test_settings_are_checked_and_an_old_form_undoes_nothing(server, admin, name):
    remote = RemoteWorkspace(server)
    form = admin.open("/app/default").follow("Create a workspace")
    assert form.submit(name="not a name").problem_at("name")
    assert form.submit(name=remote.name).problem_at("name")
    settings = form.confirm(name=name, tags="prod, team=web", **{"agent-pool-id": remote.pool}).follow("Settings")
    server.admin("workspace", "set", name, "--approval-above", "minor")
    again = settings.submit(**{"drift-interval": "soon", "allow-destroy-plan": None})
    assert again.problem_at("drift-interval")
    again.confirm(**{"drift-interval": "2h"})
    expected = {
        "approval-above": "minor",
        "drift-interval": "2h",
        "allow-destroy-plan": False,
        "agent-pool-id": remote.pool,
        "execution-mode": "agent",
        "tag-names": ["prod"],
        "all-tags": {"prod": "", "team": "web"},
    }
    clash = settings.submit(**{"drift-interval": "3h"})
    assert 'changed this to "2h"' in clash.problem_at("drift-interval")
    assert expected.items() <= server.workspace(name)["attributes"].items()
    clash.confirm()
    assert (expected | {"drift-interval": "3h"}).items() <= server.workspace(name)["attributes"].items()


def test_older_files_are_not_applied_behind_a_later_apply(server, admin):
    remote = RemoteWorkspace(server)
    remote.finish(remote.job("apply"))
    later = remote.job("apply")
    path = f"/app/default/{remote.name}/runs/new"
    assert "could undo its work" in admin.open(path).submit(kind="apply").main.text
    remote.finish(later, "failed")
    assert "could undo its work" in admin.open(path).submit(kind="apply").main.text
    assert len(remote.runs()) == 2
    admin.open(path).confirm(kind="plan")


@pytest.mark.parametrize("engine", ["tofu"])
def test_a_plan_is_started_with_the_variables_of_the_last_apply_and_without_its_targets(engine, team):
    team.agent()
    main = 'variable "a" {}\nresource "terraform_data" "a" { input = var.a }\nresource "terraform_data" "b" {}'
    team.stack(main=main).bare("apply", "-auto-approve", "-var=a=given", "-target=terraform_data.a")
    form = Visitor(team.server, team.token).open(f"/app/default/{team.name}/runs").follow("Start a run")
    page = form.confirm(kind="apply")
    assert form.submit(kind="apply").status == 409
    assert team.wait(until=["planned"]) == "planned"
    question = page.visitor.open(page.path).follow("Approve")
    assert "1 to add, 0 to change, 0 to destroy" in question.main.text
    question.confirm()
    assert (team.wait(), team.resources()) == ("applied", {"a", "b"})


def test_a_pool_is_created_given_a_token_narrowed_and_deleted(server, admin, name):
    workspace = server.create_workspace(name)
    listed = admin.open("/fleet/default/pools").follow("Create a pool").confirm(name=name)
    (pool,) = server.call("GET", f"/api/v2/organizations/default/agent-pools?q={name}").data
    path = f"/fleet/default/pools/{pool['id']}"
    assert "Saved" in listed.main.text
    token = admin.open(f"{path}/token").submit().main.one("pre", id="token").text
    server.call("PUT", f"{OURS}/agents/one", {"name": "one"}, token=token)

    form = admin.open(path)
    assert form.submit(workspaces="absent").problem_at("workspaces")
    form.confirm(workspaces=name)
    assert form.submit(name="stale").status == 409
    allowed = server.call("GET", f"/api/v2/agent-pools/{pool['id']}").data["relationships"]["allowed-workspaces"]
    assert [one["id"] for one in allowed["data"]] == [workspace]
    admin.open(f"{path}/delete").confirm()
    assert server.request("GET", f"/api/v2/agent-pools/{pool['id']}").status == 404


def test_a_webhook_is_added_once_and_removed(server, admin, name):
    form = admin.open("/admin/default/webhooks")
    wanted = {"name": name, "url": "https://203.0.113.9/private-path", "workspaces": "none"}  # Never contacted.
    assert form.submit(**wanted | {"url": "ftp://a"}).problem_at("url")
    made = form.submit(**wanted)
    secret = made.main.one("pre", id="token").text
    assert form.submit(**wanted).problem_at("name")
    listed = made.follow("Done")
    assert secret not in listed.text
    assert "private-path" not in listed.text
    listed.follow("Remove", listed.row(name)).confirm()
    assert name not in server.admin("webhook", "list").out
