"""The values of sensitive variables stay hidden, whatever becomes of the variables."""

import json
from pathlib import Path

import pytest
from harness import needs
from harness.console import Visitor
from harness.processes import wait_until
from harness.scanner import found_in, leaks
from harness.server import OURS

pytestmark = pytest.mark.sanitised

# Nothing but the variable tells that these are secrets.
FIRST, SECOND = "plum orchard " + "and a long lane " * 12 + "at dusk", "quince marmalade"
PIECES = {"start": "plum orchard", "end": "lane at dusk", "second": SECOND}
UNDECLARED = """
variable "phrase" { default = "none" }
resource "terraform_data" "a" { input = var.phrase }
output "copy" { value = "is ${terraform_data.a.output}" }
"""


def all_that_is_shown(team):
    server = team.server
    visitor = Visitor(server, team.token)
    home = f"/app/default/{team.name}"
    shown = [visitor.open(home + page).body for page in ("", "/outputs", "/diff?from=1&to=1")]
    for run in team.runs():
        files = (f"{OURS}/runs/{run}/review", f"/api/v2/plans/plan{run[3:]}/json-output")
        shown += [server.call("GET", path).body for path in files]
        shown += [team.log(run).encode(), visitor.open(f"{home}/runs/{run}").body]
    return b"\n".join(shown)


def test_a_value_stays_masked_after_its_variable_is_changed_or_removed(new_server, new_team):
    server = new_server(TFKEEP_VIEW="redacted")
    team = new_team(server)
    team.agent()
    server.admin("variable", "set", team.name, "phrase", FIRST, "--sensitive")
    assert team.wait(team.submit(UNDECLARED, auto_apply=True)) == "applied"
    assert "(sensitive)" in json.dumps(server.view(team.name))

    server.admin("variable", "set", team.name, "phrase", SECOND)
    assert team.wait(team.submit(UNDECLARED, speculative=True)) == "planned_and_finished"
    server.admin("variable", "remove", team.name, "phrase")
    assert team.wait(team.submit(UNDECLARED, speculative=True)) == "planned_and_finished"
    assert found_in(all_that_is_shown(team), PIECES) == set()
    assert leaks([server.data / "store"], PIECES) == {}


def test_making_a_variable_sensitive_masks_it_in_earlier_runs_and_in_the_stored_view(new_server, new_team):
    server = new_server(TFKEEP_VIEW="redacted")
    team = new_team(server)
    team.agent()
    server.admin("variable", "set", team.name, "phrase", FIRST)
    assert team.wait(team.submit(UNDECLARED, auto_apply=True)) == "applied"
    assert FIRST in team.log()
    assert FIRST in json.dumps(server.view(team.name))

    server.admin("variable", "set", team.name, "phrase", FIRST, "--sensitive")
    assert found_in(all_that_is_shown(team), PIECES) == set()
    wait_until(lambda: FIRST not in json.dumps(server.view(team.name)), "the view to be masked")


def test_an_error_about_a_variable_does_not_print_it(engine, team):
    team.agent()
    stack = team.stack(main='variable "settings" { type = map(string) }')
    for value, *options in (('{ user = "me" word = "quince marmalade" }', "--hcl"), ('quince" marma\\lade',)):
        team.server.admin("variable", "set", team.name, "settings", value, "--sensitive", *options)
        said = stack.bare("plan", code=1).out
        assert "(sensitive)" in said or "Invalid value for input variable" in said  # Only terraform quotes that.
        assert "quince" not in said


def test_as_a_containers_first_process_the_agent_hides_its_token_and_reaps(team):
    needs.namespaces()
    container = ("unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child")
    agent = team.agent(before=(*container, "setpriv", "--bounding-set=-all", "--inh-caps=-all"))
    main = """
        resource "terraform_data" "a" {
          provisioner "local-exec" { command = "(setsid true &); cat /proc/1/environ || echo environ is hidden" }
        }
    """
    assert team.wait(team.submit(main, auto_apply=True)) == "applied"
    assert "Permission denied" in team.log()
    assert team.pool_token not in team.log()
    (first,) = agent.jobs()
    wait_until(lambda: not Path(f"/proc/{first}/task/{first}/children").read_text(), "every child to be reaped")
