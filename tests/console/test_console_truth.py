"""A page says only what is true now, puts what needs attention first, and shows causes."""

import json
import re

import pytest
from harness.agents import RemoteWorkspace
from harness.backend import state_bytes
from harness.console import Visitor
from harness.furnished import finding, planned_run, report, resource, state_with
from harness.machine import APPLY
from harness.nodes import Host, Role
from harness.processes import wait_until
from harness.server import OURS, lock_info


@pytest.fixture
def server(shared_server):
    return shared_server


@pytest.fixture
def admin(server):
    return Visitor(server, server.operator)


@pytest.fixture
def remote(server):
    return RemoteWorkspace(server)


def page_of(visitor, remote, run):
    return visitor.open(f"/app/default/{remote.name}/runs/{run}")


def announce_agent(remote, name="one", **status):
    status = {"name": name, "accepts": ["plan", "apply"]} | status
    remote.server.call("PUT", f"{OURS}/agents/{name}", status, token=remote.pool_token)


def test_a_waiting_run_names_what_it_waits_for(server, admin, remote):
    def wait(run):
        return page_of(admin, remote, run).main.one("p", id="wait")

    first = planned_run(remote)
    second = remote.submit("")
    assert "someone with the role write" in wait(first).text
    assert wait(second).one("a")["href"].endswith(first)

    path = f"/state/default/{remote.name}"
    server.call("LOCK", path, lock_info("theirs"), token=remote.token)
    question = page_of(admin, remote, first).follow("Approve")
    assert f"It then waits for the workspace's lock, which user:{remote.name} holds" in question.main.text
    question.confirm()
    assert "the workspace's lock" in wait(first).text
    admin.open(f"/app/default/{remote.name}").follow("Force-unlock").confirm()
    remote.wait(first, until=["apply_queued"])
    assert "none running that can apply" in wait(first).text
    announce_agent(remote)
    assert "to take it" in wait(first).text


def test_an_old_question_neither_interrupts_an_apply_nor_offers_a_second(admin, remote):
    run = planned_run(remote)
    approval = page_of(admin, remote, run).follow("Approve")
    stale = approval.confirm().follow("Cancel")
    job = remote.claim(run, "apply")
    again = stale.submit()
    assert (again.status, again.main.one("h1").text) == (409, "Interrupt this apply?")
    assert page_of(admin, remote, run).main.one("span", id="condition").text == "applying"

    unlock = admin.open(f"/app/default/{remote.name}").follow("Force-unlock").main
    assert f"Apply by user:{remote.name}, on the agent a test" in unlock.text
    assert "still applying" in unlock.text

    assert "Canceled by operator:" in again.confirm().main.text
    remote.finish(job)
    assert admin.get(approval.path).status == 409


def test_a_notice_is_shown_once_and_a_lock_shows_its_machine(server, admin, name):
    home = f"/app/default/{name}"
    server.call("LOCK", f"/state/default/{name}", lock_info("first") | {"Who": "ada@laptop"})
    page = admin.open(home)
    assert "from ada@laptop" in page.main.text
    assert page.follow("Force-unlock").submit().status == 303
    server.call("LOCK", f"/state/default/{name}", lock_info("second"))
    assert "released" not in admin.open("/app/default").main.text
    assert "another has been taken since" in admin.open(home).main.text
    assert "released" not in admin.open(home).main.text


def test_a_run_shows_its_targets_and_a_plan_is_not_titled_as_a_destroy(admin, remote):
    run = remote.submit("", speculative=True, is_destroy=True, target_addrs=['a.b["<c>"]'])
    page = page_of(admin, remote, run).main
    assert page.all("h2")[0].text.startswith("Plan of a destroy")
    assert 'only these targets: a.b["<c>"]' in page.text


def test_the_first_page_counts_and_filters_what_needs_attention(new_server):
    server = new_server()
    server.create_workspace("a-quiet-one")
    waiting, failed, drifted, unchecked = (RemoteWorkspace(server) for _ in range(4))
    planned_run(waiting)
    failed.finish(failed.job("apply"), "failed")
    for remote in (waiting, failed):
        remote.finish(remote.claim(remote.submit("", speculative=True), "plan"))
    visitor = Visitor(server, server.operator)
    for remote, ending in ((drifted, "succeeded"), (unchecked, "failed")):
        remote.finish(remote.job("apply"))
        visitor.open(f"/app/default/{remote.name}/runs").follow("Start a run").confirm(kind="drift")
        remote.finish(remote.claim(remote.runs()[0], "plan"), ending)
    server.call("LOCK", "/state/default/z-locked", lock_info("held"))

    def names(page):
        return [row.all("a")[0].text for row in page.rows]

    first = visitor.open("/app/default")
    assert names(first) == [
        waiting.name,
        *sorted([failed.name, unchecked.name]),
        drifted.name,
        "z-locked",
        "a-quiet-one",
    ]
    assert "needs approval" in first.row(waiting.name).text
    assert "failed" in first.row(failed.name).text
    assert "drift check failed" in first.row(unchecked.name).text
    assert "the latest check failed" in server.admin("workspace", "show", unchecked.name).out
    assert set(names(first.follow("2 failed"))) == {failed.name, unchecked.name}
    for label, name in (("1 waiting", waiting.name), ("1 drifted", drifted.name), ("1 locked", "z-locked")):
        assert names(first.follow(label)) == [name]

    drifted.finish(drifted.job("apply"))
    assert "applied since it drifted" in visitor.open("/app/default").row(drifted.name).text
    failed.finish(failed.job("apply"))
    assert names(visitor.open("/app/default?only=failed")) == [unchecked.name]


def test_a_dead_or_revoked_agent_is_not_counted(server, admin, remote):
    def counted():
        return server.call("GET", f"/api/v2/agent-pools/{remote.pool}").data["attributes"]["agent-count"]

    announce_agent(remote, remote.name)
    assert counted() == 1
    server.admin("token", "revoke", remote.pool_token.split("_")[1])
    assert counted() == 0
    pool, agent = (row.text for row in admin.open("/fleet/default/pools").rows if remote.name in row.text)
    assert "0 agents 1 lost" in pool
    assert "revoked" in agent


def test_a_rollout_that_failed_everywhere_says_so_with_its_log_and_can_be_rolled_back(server, admin, name, machine):
    role = Role(server, name)
    bundle = machine.stack("bundle", main=None)

    def push(script):
        bundle.write("run", f"#!/bin/sh\n{script}\n")
        (bundle / "run").chmod(0o755)
        server.admin("role", "push", name, str(bundle / ""))

    def role_row():
        page = admin.open("/fleet/default/nodes")
        return page, next(row for row in page.rows if row.one("th").text == name)

    push("echo 'no <b>space'; exit 1")
    host = Host(machine, role, f"host-{name}", TFKEEP_JOIN_TOKEN=role.token())
    host.once(code=1)
    page, row = role_row()
    assert row.all("span")[0].text == role.show()["rollout"] == "failed"
    assert "no <b>space" in page.follow(f"host-{name}").main.one("pre").text

    push("true")
    host.once()
    host.once()
    push("exit 1")
    host.once(code=1)
    page, row = role_row()
    assert row.all("span")[0].text == "halted"
    stale = page.follow("Resume", row)
    stale.confirm()
    assert role.show()["rollout"] != "halted"
    page.follow("Roll back", row).confirm()
    assert role.show()["version"] == 2
    assert stale.submit().status == 409

    server.admin("role", "set", name, "--output", f"{name}:address")
    assert f"needs workspace {name}" in role_row()[1].text
    server.write(name, state_bytes())
    host.start()
    wait_until(lambda: f"needs {name}:address" in role_row()[1].text, "the missing output")


def test_a_finding_has_its_check(server, admin, name):
    report(server, name, [finding(name)])
    assert "pod.privileged" in admin.open(f"/fleet/default/findings?cluster={name}").row(name).text


def test_the_audit_filter_means_what_the_commands_does_and_exports(server, admin, name):
    token = server.token(name, "write", f"*{name}*")
    for workspace in (name, f"non{name}", f"{name}-eu"):
        server.write(workspace, state_bytes(), token=token)
    token_id = token.split("_")[1]
    for query, options, expected in (
        (f"workspace={name}", ["--workspace", name], [name]),
        (f"workspace={name}-*", ["--workspace", f"{name}-*"], [f"{name}-eu"]),
        (
            f"token={token_id}&q=VERSION",
            ["--token-id", token_id, "--search", "VERSION"],
            [name, f"non{name}", f"{name}-eu"],
        ),
        (f"token={token_id}&q=absent", ["--token-id", token_id, "--search", "absent"], []),
    ):
        listed = server.admin("audit", "list", "--json", "--action", "state.w*", *options).json()
        exported = admin.open(f"/admin/default/audit/export?action=state.w*&{query}").text.splitlines()
        assert [json.loads(line) for line in exported] == listed
        assert [one["workspace"] for one in listed] == expected
        rows = admin.open(f"/admin/default/audit?action=state.w*&{query}").rows
        assert [token_id in row.text for row in rows] == [True] * len(expected)


def test_all_that_depends_on_a_resource_is_listed_beside_the_picture(server, admin, name):
    leaves = [resource(f"leaf{number}", "hub") for number in range(75)]
    far = resource("far", "leaf1") | {"module": 'module.app["eu"]'}
    server.write(name, state_with([resource("hub", key=0), *leaves, far]))
    page = admin.open(f"/app/default/{name}/graph?focus=terraform_data.hub%5B0%5D")
    assert "only 60 of 77 resources" in page.main.text
    rest = page.follow("Next")
    assert len(page.rows) + len(rest.rows) == 76
    assert "through terraform_data.leaf1" in rest.row("far").text
    drawn = rest.follow("module.app.terraform_data.far").main.one("svg")
    assert [one.text for one in drawn.one("a", **{"aria-current": "true"}).all("text")] == [
        "app",
        "terraform_data",
        "far",
    ]
    assert "terraform_data.hub" in drawn.text


def test_a_comparison_names_every_author_and_shows_strings_as_they_were_written(server, admin, name):
    for serial, (user, command) in enumerate((("ada", "a"), ("bob", "b"), ("cy", 'make && echo "<done>"')), 1):
        state = state_with([resource("job", command=command, steps=[command]), resource(f"of-{user}")], serial)
        server.write(name, json.dumps(state).replace("&", r"\u0026").encode(), token=server.token(user, "write", name))
    history = admin.open(f"/app/default/{name}/history")
    assert "1 added, 1 changed, 1 removed" in history.rows[0].text
    assert "terraform_data.job" in history.rows[0].text

    page = admin.open(f"/app/default/{name}/diff?from=1&to=3")
    assert re.findall(r"user:\w+", page.main.one("ul").text) == ["user:cy", "user:bob"]
    assert 'make && echo "<done>"' in [one.text for one in page.main.all("ins")]
    assert "u0026" not in page.text + admin.open(f"/app/default/{name}").text
    assert [one.text for one in admin.open(f"{page.path}&q=MAKE+%26%26").main.all("summary")] == [
        "changed terraform_data.job"
    ]
    earlier = history.follow("Changes", history.rows[0]).follow("The change before")
    assert "From version 1 to version 2" in earlier.main.text
    assert "From version 2 to version 3" in earlier.follow("The change after").main.text


def test_the_empty_screen_leads_to_a_state_on_the_server(engine, new_server, machine):
    server = new_server()
    page = Visitor(server, server.operator).open("/app/default").main
    server.connect(machine, server.operator)  # In place of `login`, which needs a browser.
    (machine.root / "ca.pem").write_text(page.one("pre", id="authority").exact_text)
    machine.env["SSL_CERT_FILE"] = str(machine.root / "ca.pem")
    assert f"terraform login 127.0.0.1:{server.port}" in page.text
    stack = machine.stack()
    stack.write("cloud.tf", page.one("pre", id="block").exact_text)
    stack.bare("init")
    stack.bare(*APPLY)
    wait_until(lambda: server.versions("network"), "a version")
    assert not (stack / "terraform.tfstate").exists()


def test_every_printed_command_names_the_organization_and_an_error_keeps_the_navigation(server, name):
    server.admin("org", "create", name)
    server.create_workspace("app", org=name)
    server.admin("pool", "create", "a", "--org", name)
    visitor = Visitor(server, server.token(name, "admin", org=name))
    errors = [
        visitor.get(f"/app/{name}/absent"),
        visitor.get(f"/fleet/{name}/nodes/absent"),
        visitor.get("/app/default"),
    ]
    for page in errors:
        assert page.status in (403, 404)
        assert page.links("Workspaces") == [f"/app/{name}"]
    texts = [
        one.exact_text for page in (*visitor.crawl().values(), *errors[:2]) for one in page.main.all("pre", "code", "p")
    ]
    commands = {found for text in texts for found in re.findall(r"tfkeep admin (?!audit verify|commands)\w.*", text)}
    assert len(commands) > 5
    assert [one for one in commands if f"--org {name}" not in one] == []
