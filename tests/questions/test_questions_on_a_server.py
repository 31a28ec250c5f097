"""Asking every workspace of a server, by command and in the console."""

import json
import re

import pytest
from harness.agents import archive_of
from harness.backend import state_bytes
from harness.console import Visitor
from harness.machine import APPLY
from harness.processes import wait_until
from harness.server import OURS, attributes

PASSWORD = "Hq4-sTr0ng-pass-w0rd-7Kd"
QUESTIONS = f"{OURS}/organizations/default/questions"


def state_with(serial=1, **resources):
    state = json.loads(state_bytes(serial, resources=resources))
    for resource in state["resources"]:
        resource["instances"][0]["attributes"] = resources[resource["name"]]
    return json.dumps(state).encode()


@pytest.fixture
def server(new_server):
    """The user `dev` may read the workspaces dev-*, and see the outputs of prod."""
    server = new_server()
    server.write("dev-net", state_with(vpc={"id": "vpc-0aaa1111", "size": 1}))
    server.write("dev-net", state_with(2, vpc={"id": "vpc-0aaa1111", "size": 2}))
    server.write("dev-app", state_with(host={"vpc": "vpc-0aaa1111", "password": PASSWORD, "note": "two plain words"}))
    server.write("prod", state_with(peer={"vpc": "vpc-0aaa1111", "password": PASSWORD}))
    server.dev = server.token("dev", "read", "dev-*")
    server.grant("user:dev", "outputs", "prod")
    return server


def ask(server, *arguments, token, **options):
    access = {"TFKEEP_ADDRESS": server.url, "TFKEEP_TOKEN": token, "SSL_CERT_FILE": server.ca}
    return server.shell.run(*arguments, "--json", **access, **options)


def test_every_answer_is_only_from_what_the_caller_may_read_and_is_audited_without_the_secret(server):
    for question in (
        ["search", "vpc-0aaa1111"],
        ["search", "--secret"],
        ["changes"],
        ["impact", "terraform_data.vpc"],
        ["blame", "terraform_data"],
        ["secrets", "--all"],
        ["query", "SELECT * FROM attributes JOIN states USING (state)"],
    ):
        as_dev, as_operator = (
            ask(server, *question, token=one, stdin=PASSWORD.encode()) for one in (server.dev, server.operator)
        )
        assert "dev-app" in as_dev.out
        assert "prod" not in as_dev.out + as_dev.err
        assert "prod" in as_operator.out
        assert PASSWORD not in as_operator.out
    hidden, absent = (
        ask(server, "changes", "--state", name, token=server.dev, code=1).err for name in ("prod", "none")
    )
    assert hidden.replace("prod", "none") == absent

    assert ask(server, "search", PASSWORD, token=server.dev).json() == []  # Pasted in the wrong place.
    ask(server, "search", "sword fish", token=server.dev)
    ask(server, "query", "SELECT * FROM outputs WHERE value = 'sword fish'", token=server.dev)
    asked = [one["detail"] for one in server.audit("state.question") if one["actor"] == "user:dev"]
    assert asked[:2] == [
        {"kind": "search", "workspaces": 2, "text": "vpc-0aaa1111"},
        {"kind": "secret", "workspaces": 2},
    ]
    assert asked[-1]["text"] == "SELECT * FROM outputs WHERE value = ?"
    for secret in (PASSWORD, "sword fish"):
        assert secret not in json.dumps(server.audit()) + server.log_file.read_text()
    for bad in (
        {"kind": "other"},
        {"kind": "changes", "since": "soon"},
        {"kind": "changes", "typo": 1},
        {"kind": 1},
        [],
    ):
        assert server.request("POST", QUESTIONS, bad).status in (400, 422), bad


def test_a_sensitive_variable_is_masked_from_the_moment_that_it_is_set(server):
    assert len(ask(server, "search", "two plain", token=server.dev).json()) == 1
    path = f"/api/v2/workspaces/{server.workspace('dev-app')['id']}/vars"
    server.call("POST", path, attributes(key="a", value="two plain words", category="env", sensitive=True))
    assert ask(server, "search", "two plain", token=server.dev).json() == []
    assert ask(server, "query", "SELECT 1 FROM attributes WHERE value LIKE 'two%'", token=server.dev).json() == []


def test_the_history_of_a_deleted_workspace_is_only_for_an_admin_of_the_organization(server):
    def finders():
        found = {
            one: ask(server, "search", "--secret", token=one, stdin=PASSWORD.encode())
            for one in (server.dev, server.operator)
        }
        return [one for one, answer in found.items() if "dev-app" in answer.out]

    server.call("DELETE", "/api/v2/organizations/default/workspaces/dev-app")
    assert finders() == [server.operator]
    server.create_workspace("dev-app")
    assert finders() == [server.operator]
    for question in (["search", "plain", "--all-versions"], ["changes"]):
        assert "terraform_data.host" not in ask(server, *question, token=server.dev).out
    assert "no state has" in ask(server, "blame", "terraform_data.host", token=server.dev, code=1).err


def test_the_server_indexes_unasked_and_a_restored_backup_answers_the_same(server, new_server, tmp_path):
    index = server.data / "store/states/default%2Fdev-net"
    wait_until(lambda: (index / "index-1-after-1").exists(), "the index")
    server.call(
        "PUT",
        f"{OURS}/organizations/default/workspaces/dev-net/origin",
        {"origin": {"actor": "ada", "job_url": "javascript:alert(1)"}, "within_milliseconds": 600_000},
    )
    before = ask(server, "blame", "terraform_data.vpc", token=server.dev).json()
    assert [(one["actor"], one["job_url"]) for one in before] == [("ada", "")] * 2

    server.shell.run("server", "backup", tmp_path / "backup", "--data", server.data)
    server.stop()
    server.data.rename(tmp_path / "lost")
    server.shell.run("server", "restore", tmp_path / "backup", "--data", server.data)
    assert list(index.glob("index-*")) == []
    server.start()
    assert ask(server, "blame", "terraform_data.vpc", token=server.dev).json() == before


def test_only_its_writer_can_say_where_a_version_came_from(server):
    body = {"origin": {"actor": "someone else"}, "within_milliseconds": 600_000}
    server.call("PUT", f"{OURS}/organizations/default/workspaces/prod/origin", body, token=server.token("eve", "admin"))
    assert "someone else" not in ask(server, "changes", token=server.operator).out


@pytest.mark.parametrize("block", ["http", "cloud"])
def test_a_run_through_tfkeep_says_where_it_came_from(engine, block, team):
    if block == "cloud":
        team.agent()
    team.machine.stack(f"{team.name}/part", 'resource "terraform_data" "a" {}')
    stack = team.stack(block, main='module "part" { source = "./part" }')
    stack.commit()
    stack.run(*APPLY, TFKEEP_ACTOR="ada")
    [version] = stack.run("history", "--json").json()
    assert (version["actor"], version["commit"]) == ("ada", stack.git("rev-parse", "HEAD").out.strip())
    assert [one["source"] for one in version["modules"]] == ["./part"]
    assert [one["state"] for one in stack.run("blame", "module.part", "--json").json()] == [team.name]


def test_a_runs_review_names_the_users_that_its_reader_may_know(team):
    server = team.server
    team.agent()
    main = 'module "part" { source = "./part" }\nresource "terraform_data" "vpc" { triggers_replace = %d }'
    part = {"part/main.tf": ""}
    assert team.wait(team.submit(None, archive=archive_of({"main.tf": main % 1} | part), auto_apply=True)) == "applied"
    [vpc] = json.loads(server.read(team.name))["resources"][0]["instances"]
    [version] = server.call("GET", f"{OURS}/organizations/default/workspaces/{team.name}/versions").json()
    assert (version["actor"], len(version["modules"])) == (f"user:{team.name}", 1)
    for name in (f"{team.name}-app", f"other-{team.name}"):
        server.write(name, state_with(host={"vpc": vpc["attributes"]["id"]}))

    run = team.submit(None, speculative=True, archive=archive_of({"main.tf": main % 2} | part))
    team.wait(run)
    [risk] = server.call("GET", f"{OURS}/runs/{run}/review", token=team.token).json()["risks"]
    assert risk["reason"] == (
        f"is replaced, but terraform_data.host in {team.name}-app holds its id; "
        "a workspace that you may not read uses it"
    )
    page = Visitor(server, server.operator).open(f"/app/default/{team.name}/runs/{run}")
    assert f"terraform_data.host in other-{team.name} holds its id" in page.main.text


def test_the_console_searches_and_shows_a_resource_and_a_map(server):
    visitor = Visitor(server, server.dev)
    search_box = visitor.open("/app/default").root.one("form", **{"aria-label": "Everything"})
    found = visitor.open(search_box["action"] + "?q=0aaa1111")
    assert [row.text.split()[0] for row in found.rows] == ["dev-app", "dev-net"]
    assert "/app/default/dev-net" in visitor.open("/find/default?q=v-NET").links()

    resource = found.follow("terraform_data.vpc")
    assert "holds its id" in resource.row("terraform_data.host").text
    assert re.search(r"size\s*1\s*2", resource.row("changed").text)
    assert "(sealed)" in resource.follow("terraform_data.host").main.text

    picture = visitor.open("/find/default/map").main.one("svg")
    assert "dev-app needs dev-net" in [one.text for one in picture.all("title")]
    leak = visitor.open("/find/default/leak").submit(secret=PASSWORD + "\r\n")
    assert "password" in leak.row("terraform_data.host").text
    assert "no such table" in visitor.open("/find/default/query?sql=SELECT+*+FROM+typo").main.text
    for page in (*visitor.crawl().values(), leak):
        assert PASSWORD not in page.text
        assert "terraform_data.peer" not in page.text
