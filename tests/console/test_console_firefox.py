"""The console's main flows in Firefox. test_console_browser.py goes further, in Chromium."""

import json

import pytest
from harness.browser import Firefox
from harness.console import Visitor
from harness.furnished import furnish, kind_of
from harness.processes import wait_until
from harness.server import lock_info

pytestmark = [pytest.mark.soak, pytest.mark.xdist_group("firefox")]

PHONE = 375


@pytest.fixture(scope="module")
def firefox(shared_server, tmp_path_factory):
    with Firefox(shared_server, tmp_path_factory.mktemp("firefox")) as running:
        yield running


@pytest.fixture
def browser(firefox):
    """Signed out. A test fails if a page has made it complain."""
    firefox.emulate()
    yield firefox
    firefox.driver.delete_all_cookies()
    assert firefox.complaints() == []


def printing_until_it_exists(file):
    return f"""
        resource "terraform_data" "thing" {{
          triggers_replace = "{file.name}"
          provisioner "local-exec" {{
            command = "echo early; until [ -e {file} ]; do sleep 0.05; done; echo late"
          }}
        }}
    """


def test_an_admin_approves_a_run_watches_it_compares_versions_and_rolls_back(browser, team, tmp_path):
    server = team.server
    team.agent()
    (tmp_path / "first").touch()
    stack = team.stack(main=printing_until_it_exists(tmp_path / "first"))
    stack.bare("apply", "-auto-approve")
    team.set("--approval-above", "minor")
    stack.write("main.tf", printing_until_it_exists(tmp_path / "second"))
    job = team.start(stack, "apply", "-auto-approve")
    job.expect("tfkeep admin run approve")
    # The CLI's own yes makes an open page replace its summary, and a click must not land on the old one.
    wait_until(lambda: not team.run()["actions"]["is-confirmable"], "the CLI's confirmation")

    browser.go(f"/app/default/{team.name}/runs/{team.runs()[0]}")
    browser.sign_in(server.token("approver", "admin", team.name))
    browser.click("Approve")
    browser.click("Approve and apply")
    browser.evaluate("window.hasStayed = true")
    browser.wait_for("(local-exec): early", "#apply-log")
    assert "(local-exec): late" not in browser.text("#apply-log")
    (tmp_path / "second").touch()
    browser.wait_for("applied", "#condition")
    browser.wait_for("(local-exec): late", "#apply-log")
    assert browser.evaluate("window.hasStayed")
    assert browser.text("#apply-log").count("(local-exec): early") == 1
    assert job.finish() == 0, job.output

    browser.click("History")
    browser.click("Compare")
    sides = "[...document.querySelectorAll(arguments[0])].map((one) => one.innerText.trim())"
    assert "first" in browser.evaluate(sides, "del")
    assert "second" in browser.evaluate(sides, "ins")

    browser.click("History")
    browser.click("Roll back to version 1")
    browser.click("Roll back")
    assert "Rolled back" in browser.text("[role=status]")
    first, second, third = map(json.loads, server.versions(team.name))
    assert third == first | {"serial": second["serial"] + 1}


def test_an_admin_breaks_a_lock_and_signs_out(browser, shared_server, name):
    server = shared_server
    server.create_workspace(name)
    server.call("LOCK", f"/state/default/{name}", lock_info("theirs"))
    browser.go(f"/app/default/{name}")
    browser.sign_in(server.token(name, "admin", name))
    browser.click("Force-unlock")
    assert server.is_locked(name)
    browser.click("Force-unlock")
    assert not server.is_locked(name)
    browser.click("Sign out")
    browser.go(f"/app/default/{name}")
    assert "Sign in to tfkeep" in browser.text()


def test_every_kind_of_page_fits_a_phone(browser, shared_server):
    server = shared_server
    furnish(server, "Wide" * 25)  # It has no place at which a line could break.
    by_length = sorted(Visitor(server, server.operator).crawl().values(), key=lambda page: len(page.body))
    longest = {kind_of(page.path): page.path for page in by_length}
    assert len(longest) > 20
    browser.emulate(PHONE)
    browser.go("/")
    overflows = {"signing in": browser.overflow()}
    browser.sign_in(server.operator)
    for path in longest.values():
        browser.go(path)
        browser.evaluate("document.querySelectorAll('details').forEach((one) => { one.open = true })")
        overflows[path] = browser.overflow()
    assert {path: pixels for path, pixels in overflows.items() if pixels} == {}


def test_the_checks_of_a_page_can_fail(browser):
    browser.emulate(PHONE)
    browser.go("/sign-in")
    assert browser.evaluate("innerWidth") == PHONE
    width = "document.createElement('canvas').getContext('2d').measureText(arguments[0]).width"
    assert browser.evaluate(width, "i") < browser.evaluate(width, "W"), "it has no font, and draws boxes"
    browser.evaluate("document.querySelector('form').style.width = '900px'")
    assert browser.overflow() > 0
    browser.evaluate("setTimeout(() => { throw new Error('on purpose') })")
    wait_until(lambda: "on purpose" in "".join(browser.complaints()), "the complaint")
