"""The console in a real browser."""

import json
import re

import pytest
from harness.agents import RemoteWorkspace
from harness.browser import Browser
from harness.console import Visitor
from harness.furnished import furnish, kind_of, planned_run
from harness.processes import wait_until
from harness.scene import ISSUING
from harness.server import OURS, Server
from selenium.webdriver import Keys

pytestmark = pytest.mark.xdist_group("browser")

# It would run if it were markup, and it has no place at which a line could break.
AWKWARD = "\"'><img/src=x/onerror=alert(1)>" + "Wide" * 18

SHOWS_THE_PRESENT_STAGE = """fetch(document.getElementById('summary').dataset.progress)
    .then((answer) => answer.json())
    .then((progress) => progress.stage == document.getElementById('summary').dataset.stage)"""


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), *ISSUING) as running:
        yield running


@pytest.fixture(scope="module")
def chromium(shared_server, tmp_path_factory):
    with Browser(shared_server, tmp_path_factory.mktemp("browser")) as running:
        yield running


@pytest.fixture
def browser(chromium):
    """Signed out. A test fails if a page has made it complain."""
    chromium.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
    chromium.emulate()
    yield chromium
    assert chromium.complaints() == []


@pytest.fixture(scope="module")
def furnished(shared_server):
    return furnish(shared_server, AWKWARD)


def gated(value, folder):
    """Its provisioner prints a line, waits for the file `value` in `folder`, and prints another."""
    return f"""
        resource "terraform_data" "thing" {{
          input            = "{value}"
          triggers_replace = "{value}"
          provisioner "local-exec" {{
            command = "cd {folder}; echo '<b>'early; until [ -e {value} ]; do sleep 0.05; done; echo '<b>'late"
          }}
        }}
    """


@pytest.mark.parametrize("engine", ["terraform"])
def test_an_admin_approves_a_run_watches_it_compares_versions_and_rolls_back(engine, browser, team, tmp_path):
    server = team.server
    team.agent()
    (tmp_path / "first").touch()
    stack = team.stack(main=gated("first", tmp_path))
    stack.bare("apply", "-auto-approve")
    team.set("--approval-above", "minor")
    stack.write("main.tf", gated("second", tmp_path))
    job = team.start(stack, "apply", "-auto-approve")
    job.expect("Waiting for the plan to start")

    browser.driver.get(re.search(r"https://[\w.:]+/app/[\w/-]+", job.output)[0])
    browser.sign_in(server.token("approver", "admin", team.name))
    job.expect("tfkeep admin run approve")
    browser.wait_for("needs an admin's approval", "#condition")
    # The CLI's own yes makes the page replace its summary, and a click must not land on the old one.
    wait_until(lambda: not team.run()["actions"]["is-confirmable"], "the CLI's confirmation")
    wait_until(lambda: browser.evaluate(SHOWS_THE_PRESENT_STAGE), "the page to catch up")
    assert "major" in browser.text(".verdict")
    assert "terraform_data.thing" in browser.text(".review")
    browser.click("Approve")
    assert "1 to add, 0 to change, 1 to destroy" in browser.text()
    browser.click("Approve and apply")

    browser.evaluate("window.hasStayed = true")
    browser.wait_for("(local-exec): <b>early", "#apply-log")
    browser.wait_for("applying", "#condition")
    assert "(local-exec): <b>late" not in browser.text("#apply-log")
    (tmp_path / "second").touch()
    browser.wait_for("applied", "#condition")
    browser.wait_for("(local-exec): <b>late", "#apply-log")
    assert browser.evaluate("window.hasStayed")
    assert browser.text("#apply-log").count("(local-exec): <b>early") == 1
    assert "Approved by user:approver" in browser.text("#summary")
    assert "Version 2" in browser.text("#heading")
    assert job.finish() == 0, job.output

    colours = (
        "[...document.querySelectorAll('#plan-log span')].map((one) => [one.innerText, getComputedStyle(one).color])"
    )
    colour_of = {
        text.strip(): [int(n) for n in re.findall(r"\d+", colour)] for text, colour in browser.evaluate(colours)
    }
    assert colour_of["+"][1] > colour_of["+"][0], "an addition is green"
    assert colour_of["-"][0] > colour_of["-"][1], "a removal is red"

    browser.click("History")
    browser.click("Compare")
    assert "From version 1 to version 2" in browser.text()
    sides = "[...document.querySelectorAll(arguments[0])].map((one) => one.innerText.trim())"
    assert "first" in browser.evaluate(sides, "del")
    assert "second" in browser.evaluate(sides, "ins")

    browser.click("History")
    browser.click("Roll back to version 1")
    assert len(server.versions(team.name)) == 2
    browser.click("Roll back")
    assert "Rolled back" in browser.text("[role=status]")
    first, second, third = map(json.loads, server.versions(team.name))
    assert third == first | {"serial": second["serial"] + 1}


IS_IN_VIEW = """((log, text) => {
    const span = [...log.children].findLast((one) => one.textContent.includes(text));
    const place = new Range();
    place.setStart(span.firstChild, span.textContent.lastIndexOf(text));
    place.setEnd(span.firstChild, place.startOffset + 1);
    const [line, box] = [place.getBoundingClientRect(), log.getBoundingClientRect()];
    return line.top >= Math.max(box.top, 0) && line.bottom <= Math.min(box.bottom, innerHeight);
})(document.getElementById('apply-log'), arguments[0])"""


@pytest.mark.parametrize("width", [1280, 375])
def test_a_live_log_is_followed_and_a_failed_run_opens_at_its_error(width, browser, shared_server):
    server, remote = shared_server, RemoteWorkspace(shared_server)
    run = planned_run(remote, "a long text\n" * 100)
    browser.emulate(width)
    browser.go(f"/app/default/{remote.name}/runs/{run}")
    browser.sign_in(server.operator)
    browser.click("Approve")
    browser.click("Approve and apply")
    job, sent = remote.claim(run, "apply"), 0
    for text in ("a line\n" * 300 + "the first mark\n", "a line\n" * 300 + "the second mark\n"):
        server.call("POST", f"{OURS}/job/progress?offset={sent}", text.encode(), token=job["token"])
        sent += len(text)
        mark = text.splitlines()[-1]
        browser.wait_for(mark, "#apply-log")
        wait_until(lambda mark=mark: browser.evaluate(IS_IN_VIEW, mark), mark)

    ending = b"Error: it broke\n" + b"an afterword\n" * 300
    server.call("POST", f"{OURS}/job/progress?offset={sent}", ending, token=job["token"])
    remote.finish(job, "failed")
    browser.go(f"/app/default/{remote.name}/runs/{run}")
    wait_until(lambda: browser.evaluate(IS_IN_VIEW, "Error: it broke"), "the error")


def test_a_workspace_is_created_configured_locked_and_unlocked_on_a_phone(browser, shared_server, name):
    browser.emulate(375, "dark")
    browser.go("/")
    browser.sign_in(shared_server.token(name, "write", name))
    browser.click("Create a workspace")
    browser.find("[name=name]").send_keys(name)
    browser.click("Create")
    browser.click("Settings")
    browser.find("[name=job-timeout]").send_keys("2h")
    browser.click("Save")
    browser.click("Resources")
    browser.click("Lock")
    browser.find("[name=reason]").send_keys("a move")
    browser.click("Lock")
    assert shared_server.workspace(name)["attributes"]["job-timeout"] == "2h"
    browser.go("/app/default?only=locked")
    browser.click(name)
    assert "a move" in browser.text("#heading")
    browser.click("Unlock")
    browser.click("Unlock")
    assert "released" in browser.text("[role=status]")
    browser.leave_by(browser.driver.refresh)
    assert browser.text("[role=status]") == ""
    assert not shared_server.is_locked(name)


def one_of_each_look(pages):
    """A path for each set of elements and classes that a page has. The longest page stands for its like."""

    def look(page):
        return frozenset((one.tag, one.attributes.get("class")) for one in page.main.walk())

    by_length = sorted(pages.values(), key=lambda page: len(page.body))
    return list({(kind_of(page.path).split("/")[-1], look(page)): page.path for page in by_length}.values())


def test_every_page_is_accessible_in_light_and_dark_and_fits_a_phone(browser, furnished):
    server = furnished.server
    server.admin("org", "create", "empty")
    server.create_workspace("new")
    crawled = Visitor(server, server.operator).crawl()
    paths = one_of_each_look(crawled)
    assert len(paths) > 25
    problems = {}

    def inspect(label):
        browser.evaluate("document.querySelectorAll('details').forEach((one) => { one.open = true })")
        found = []
        for width, scheme in ((375, "dark"), (1280, "light")):
            browser.emulate(width, scheme)
            found += [f"{scheme}: {one}" for one in browser.serious_violations()]
            found += [f"{browser.overflow()} px too wide at {width}"] if browser.overflow() else []
        if found := found + browser.complaints():
            problems[label] = found

    browser.go("/")
    inspect("signing in")
    browser.sign_in(server.operator)
    for path in paths:
        browser.go(path)
        inspect(path)
    browser.go("/admin/default/tokens")
    browser.find("[name=name]").send_keys("someone")
    browser.click("Create a token")
    inspect("a new token")
    for path, field, button in (
        ("/admin/default/roles", "subject", "Grant"),
        (f"/app/default/{furnished.name}/variables/new", "key", "Save"),
    ):
        browser.go(path)
        browser.evaluate("document.querySelector('main form').noValidate = true")
        browser.find(f"[name={field}]").send_keys("user: nina")
        browser.click(button)
        assert browser.evaluate("document.querySelector('[aria-invalid]').name") == field
        assert [one for one in browser.complaints() if "status of 422" not in one] == []
        inspect(f"a refused {field}")
    browser.go("/app/default/missing")
    assert [one for one in browser.complaints() if "status of 404" not in one] == []
    inspect("an error")
    assert not problems, "\n".join(f"{page}: {one}" for page, found in problems.items() for one in found)


def test_the_checks_of_a_page_can_fail_and_its_policy_stops_inline_script(browser):
    browser.go("/sign-in")
    background = "getComputedStyle(document.body).backgroundColor"
    light = browser.evaluate(background)
    browser.emulate(375, "dark")
    assert browser.evaluate(background) != light

    browser.evaluate("document.querySelector('img').removeAttribute('alt')")
    browser.evaluate("document.querySelector('form').style.width = '900px'")
    assert [one.split()[0] for one in browser.serious_violations()] == ["image-alt"]
    assert browser.overflow() > 0
    browser.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = true'}))")
    assert not browser.evaluate("'ran' in window")
    assert "Content Security Policy" in "".join(browser.complaints())


def test_a_lock_is_broken_by_keyboard_alone(browser, shared_server, name):
    server = shared_server
    server.call("POST", f"/api/v2/workspaces/{server.create_workspace(name)}/actions/lock")

    def tab_to(label):
        focused = "(document.activeElement.labels?.[0] ?? document.activeElement).innerText.trim()"
        for _ in range(40):
            browser.press(Keys.TAB)
            assert browser.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
            if browser.evaluate(focused) == label:
                return
        pytest.fail(f"Tab does not reach {label}")

    def enter(label, text=""):
        tab_to(label)
        browser.leave_by(lambda: browser.press(text, Keys.ENTER))

    browser.go("/")
    enter("Paste a token", server.token(name, "admin", name))
    tab_to("Skip to the content")
    browser.press(Keys.ENTER, Keys.TAB)
    assert browser.evaluate("document.activeElement.closest('main') != null")
    tab_to("Name, tag or project")
    browser.leave_by(lambda: browser.press(name, Keys.ENTER))
    enter(name)
    enter("Force-unlock")
    assert server.is_locked(name)
    enter("Force-unlock")
    assert not server.is_locked(name)
    enter("Sign out")
    browser.go("/")
    assert "Sign in to tfkeep" in browser.text()
