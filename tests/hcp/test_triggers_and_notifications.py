"""What follows a run: runs in other workspaces, and messages."""

import hmac
import json

import pytest
from harness.agents import RemoteWorkspace
from harness.machine import SIMPLE
from harness.processes import wait_until
from harness.proxy import Proxy, Reply, Request
from harness.server import attributes
from harness.stores import on

pytestmark = pytest.mark.sanitised


def apply_by_hand(workspace):
    workspace.finish(workspace.job("apply"))


def follower_of(source):
    """One that has been applied once. It has no agent, so its runs wait."""
    follower = RemoteWorkspace(source.server)
    apply_by_hand(follower)
    source.server.admin("trigger", "add", follower.name, "--after", source.name)
    return follower


def test_an_apply_starts_runs_down_a_chain_with_the_files_that_were_last_applied(shared_server, new_team):
    server = shared_server
    network, cluster, app = (new_team(server) for _ in range(3))
    for one in (network, cluster, app):
        one.agent()
    for one in (cluster, app):
        assert one.wait(one.submit(SIMPLE, auto_apply=True)) == "applied"
        server.admin("variable", "set", one.name, "value", "second-value")
    cluster.set("--apply-triggered", "yes")
    server.call("PATCH", f"/api/v2/workspaces/{app.id}", attributes(auto_apply=True))  # For runs that people start.
    server.admin("trigger", "add", cluster.name, "--after", network.name)
    server.admin("trigger", "add", app.name, "--after", cluster.name)

    assert network.wait(network.submit(SIMPLE, speculative=True)) == "planned_and_finished"
    assert network.wait(network.submit(SIMPLE, auto_apply=True)) == "applied"
    wait_until(lambda: len(app.runs()) == 2, "the last run")
    assert (len(cluster.runs()), cluster.status(), app.wait(until=("planned",))) == (2, "applied", "planned")
    assert (b"second-value" in server.read(cluster.name), b"second-value" in server.read(app.name)) == (True, False)
    assert network.name in cluster.run()["message"]


def test_a_cycle_is_refused_however_long(shared_server, name):
    a, b, c = (f"{name}-{letter}" for letter in "abc")
    for one in (a, b, c):
        shared_server.create_workspace(one)
    assert "no run can be triggered yet" in shared_server.admin("trigger", "add", b, "--after", a).err
    shared_server.admin("trigger", "add", c, "--after", b)
    shared_server.admin("trigger", "add", c, "--after", a)
    for source in (a, b, c):
        assert "cycle" in shared_server.admin("trigger", "add", a, "--after", source, code=1).err
    shared_server.admin("workspace", "delete", b)
    shared_server.admin("trigger", "remove", c, "--after", a)
    shared_server.admin("trigger", "add", a, "--after", c)


def test_a_trigger_needs_a_role_at_both_ends(shared_server, name):
    for one in (name, f"{name}-source"):
        shared_server.create_workspace(one)
    token = shared_server.token(name, "admin", name)
    shared_server.admin("trigger", "add", name, "--after", f"{name}-source", token=token, code=1)
    shared_server.grant(f"user:{name}", "read", f"{name}-source")
    shared_server.admin("trigger", "add", f"{name}-source", "--after", name, token=token, code=1)
    shared_server.admin("trigger", "add", name, "--after", f"{name}-source", token=token)


@on("etcd")
def test_a_run_is_triggered_once_whichever_write_the_server_dies_at(store, proxy, team_key, new_server):
    server = new_server(**store.settings(proxy.url) | team_key)
    source = RemoteWorkspace(server)
    followers = [follower_of(source) for _ in range(2)]

    def triggered():
        return [len(one.runs()) - 1 for one in followers]

    def die_after(count):
        writes = []

        def hook(request):
            reply = request.forward()
            writes.extend([request] if store.server.written_key(request) else [])
            if len(writes) == count:
                server.kill()
            return reply

        return hook

    deaths = 0
    for count in range(1, 100):
        job = source.job("apply")
        proxy.hook = die_after(count)
        try:
            source.finish(job)
            wait_until(lambda count=count: triggered() == [count] * 2, "the runs")
        except OSError:
            deaths += 1
        proxy.hook = Request.forward
        server.kill()
        server.start()
        if source.status() != "applied":
            source.finish(job)  # As its agent would.
        wait_until(lambda count=count: min(triggered()) >= count, "the runs")
        assert triggered() == [count] * 2
        for one in followers:
            server.admin("run", "cancel", one.runs()[0])
        if deaths < count:
            break
    assert deaths > 3


@pytest.fixture
def receiver():
    with Proxy("http://127.0.0.1:1", lambda _: Reply(200)) as receiver:
        yield receiver


def sent_to(receiver, path):
    return [json.loads(request.body) for request in receiver.requests if request.path == path]


def test_slack_and_teams_get_the_verdict_a_link_and_the_runs_message_as_text(team, receiver):
    server, message = team.server, "<!channel> [click](https://evil.example)"
    for format in ("slack", "microsoft-teams"):
        server.admin("notification", "set", team.name, format, f"{receiver.url}/{format}", "--format", format)
    team.agent()
    assert team.wait(team.submit(SIMPLE, speculative=True)) == "planned_and_finished"
    run = team.submit(SIMPLE, message=message)
    wait_until(lambda: len(receiver.requests) == 2, "both messages")

    [slack], [teams] = sent_to(receiver, "/slack"), sent_to(receiver, "/microsoft-teams")
    plain = " ".join(block["text"]["text"] for block in slack["blocks"] if block["text"]["type"] == "plain_text")
    [link] = [block["text"]["text"] for block in slack["blocks"] if block["text"]["type"] == "mrkdwn"]
    card = teams["attachments"][0]["content"]
    lines = " ".join(piece["text"] for block in card["body"] for piece in block["inlines"])
    for text in (plain, lines):
        assert all(part in text for part in ("Run Needs Attention", "Verdict: minor. 1 to add", message))
    assert link == f"<{card['actions'][0]['url']}|Open the run>"
    assert card["actions"][0]["url"].endswith(run)


def test_the_generic_payload_is_hcps_and_is_signed_and_sent_again_after_a_failure(team, receiver):
    occasions = ["run:created", "run:planning", "run:applying", "run:completed"]
    options = ("--format", "generic", "--on", ",".join(occasions), "--token-file", "-")
    team.server.admin("notification", "set", team.name, "hook", receiver.url, *options, stdin=b"the-token\r\n")
    replies = iter([500])
    receiver.hook = lambda _: Reply(next(replies, 200))
    apply_by_hand(team)
    wait_until(lambda: len(receiver.requests) == 5, "each message, and the first again")

    for request in receiver.requests:
        assert (
            request.headers["x-tfe-notification-signature"]
            == hmac.new(b"the-token", request.body, "sha512").hexdigest()
        )
    by_occasion = {payload["notifications"][0]["trigger"]: payload for payload in sent_to(receiver, "/")}
    assert sorted(by_occasion) == sorted(occasions)
    last = by_occasion["run:completed"]
    assert (last["payload_version"], last["run_id"], last["workspace_id"]) == (1, team.runs()[0], team.id)
    assert (last["notifications"][0]["run_status"], last["verdict"]) == ("applied", "minor")
    assert last["run_url"].endswith(team.runs()[0])


def test_a_notifications_address_is_tested_on_request_and_kept_from_lists_and_logs(team, receiver):
    server, secret = team.server, "T000-B000-canary-of-a-slack-url"
    server.admin("notification", "set", team.name, "chat", f"{receiver.url}/{secret}", "--format", "slack")
    server.admin("notification", "test", team.name, "chat")
    assert len(sent_to(receiver, f"/{secret}")) == 1
    receiver.hook = lambda _: Reply(404)
    failure = server.admin("notification", "test", team.name, "chat", code=1).err
    assert "404" in failure
    shown = server.admin("notification", "list", team.name, "--json").out, json.dumps(server.audit())
    assert not any(secret in text for text in (*shown, failure, server.log_file.read_text()))
    assert (
        server.request("GET", f"/api/v2/workspaces/{team.id}/notification-configurations", token=team.token).status
        >= 400
    )
