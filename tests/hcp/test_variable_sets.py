"""Variable sets in real runs. The whole order of precedence is in the unit tests."""

import json

import pytest
from harness.console import Visitor
from harness.machine import APPLY
from harness.scanner import leaks


def echoing(*names):
    return "".join(f'variable "{name}" {{}}\noutput "{name}" {{ value = var.{name} }}\n' for name in names)


def outputs(server, workspace):
    return {name: one["value"] for name, one in json.loads(server.read(workspace))["outputs"].items()}


@pytest.fixture
def server(new_server):
    """One of its own, because a global set reaches every workspace."""
    return new_server()


@pytest.fixture
def team(server, new_team):
    return new_team(server)


def make_set(server, name, *options, **values):
    server.admin("varset", "create", name, *options)
    for key, value in values.items():
        server.admin("varset", "put", name, key, value)


def test_each_value_comes_from_the_source_that_hcp_would_choose_and_the_run_names_it(server, team, engine):
    server.admin("project", "create", "shop")
    team.set("--project", "shop")
    make_set(server, "everyone", "--global", "yes", a="global", b="global", c="global", d="global")
    make_set(server, "shop", "--project", "shop", b="project", c="project", d="project")
    make_set(server, "zulu", "--workspace", team.name, c="zulu", d="zulu")
    make_set(server, "alpha", "--workspace", team.name, c="alpha")
    make_set(server, "rules", "--project", "shop", "--priority", "yes", f="priority")
    make_set(server, "unattached", a="never")
    for key in "def":
        server.admin("variable", "set", team.name, key, "workspace")
    team.agent()
    stack = team.stack(main=echoing(*"abcdef"))
    stack.write("mine.auto.tfvars", 'a = "file"')
    stack.bare(*APPLY, "-var", "e=typed", "-var", "f=typed")

    expected = {"a": "global", "b": "project", "c": "alpha", "d": "workspace", "e": "typed", "f": "priority"}
    assert outputs(server, team.name) == expected
    sources = {one["key"]: one["source"] for one in server.admin("run", "variables", team.runs()[0], "--json").json()}
    for key, source in zip("abcdef", ("everyone", "shop", "alpha", "workspace", "command line", "rules"), strict=True):
        assert source in sources[key]


def test_a_run_gets_the_variables_that_hcp_gives(server, team, engine):
    names = ("TFC_WORKSPACE_NAME", "TFC_WORKSPACE_SLUG", "TFC_PROJECT_NAME", "TFC_RUN_ID")
    team.agent()
    team.stack(main=echoing(*names)).bare(*APPLY)
    values = (team.name, f"default/{team.name}", "Default Project", team.runs()[0])
    assert outputs(server, team.name) == dict(zip(names, values, strict=True))


def test_a_sets_secret_is_masked_in_logs_and_pages_even_after_it_has_changed(server, team):
    secret = "canary-of-a-set-7c1e4b"
    make_set(server, "keys", "--workspace", team.name)
    server.admin("varset", "put", "keys", "PASSWORD", secret, "--env", "--sensitive")
    server.admin("varset", "put", "keys", "TF_VAR_copy", secret, "--env", "--sensitive")
    team.agent()
    main = """
        variable "copy" {}
        resource "terraform_data" "this" {
          input = var.copy
          provisioner "local-exec" { command = "echo it is $PASSWORD" }
        }
    """
    assert team.wait(team.submit(main, auto_apply=True)) == "applied"
    assert ("it is" in team.log(), secret in team.log(), secret.encode() in server.read(team.name)) == (
        True,
        False,
        True,
    )

    for change in (("put", "keys", "TF_VAR_copy", "another-secret-value", "--env"), ("delete", "keys")):
        server.admin("varset", *change)
        assert [path for path, page in Visitor(server, server.operator).crawl().items() if secret in page.text] == []
    assert not leaks([server.data], {"secret": secret})


def test_a_waiting_plan_is_applied_with_the_values_that_it_was_made_with(server, team):
    make_set(server, "shared", "--global", "yes", region="north")
    team.agent()
    run = team.submit(echoing("region"))
    assert team.wait(run, ("planned",)) == "planned"
    server.admin("varset", "put", "shared", "region", "south")
    assert team.run(run)["changed-since-plan"] == ["the variable region was changed"]


def test_a_projects_admin_cannot_reach_beyond_the_project(server, team):
    server.admin("project", "create", "shop")
    server.admin("workspace", "create", "cart", "--project", "shop")
    make_set(server, "company", key="value")
    token = server.token("lead", "admin", "project:shop")

    server.admin("varset", "create", "ours", "--owner", "shop", "--workspace", "cart", token=token)
    server.admin("varset", "put", "ours", "key", "value", token=token)
    server.admin("varset", "create", "theirs", token=token, code=1)
    server.admin("varset", "change", "ours", "--global", "yes", token=token, code=1)
    server.admin("varset", "attach", "ours", "--workspace", team.name, code=1)
    server.admin("varset", "attach", "company", "--workspace", "cart", token=token, code=1)
    server.admin("varset", "put", "company", "key", "changed", token=token, code=1)

    def keys():
        return [one["key"] for one in server.admin("variable", "list", "cart", "--all", "--json").json()]

    assert keys() == ["key"]
    server.admin("workspace", "set", "cart", "--project", "Default Project")
    assert keys() == []
