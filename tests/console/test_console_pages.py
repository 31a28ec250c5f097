"""What the console's pages show, and what they must not."""

import contextlib
import html
import json
import re
import shutil
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex

import pytest
from harness.agents import RemoteWorkspace, Team
from harness.backend import state_bytes
from harness.console import Visitor, parse
from harness.furnished import finding, furnish, kind_of, planned_run, report, resource, state_with
from harness.machine import APPLY, Machine
from harness.scanner import found_in
from harness.scene import ISSUING, Scene
from harness.server import OURS, Server, attributes

pytestmark = pytest.mark.xdist_group("console pages")

MARKUP = "\"'></textarea></title></pre><marquee onstart=alert(1)>&lt;{{ 6 + 7 }}"

MARKED = ("copied", "encoded", "packed", "key", "hashed")
UNMARKED = ("in_json", "in_script")
LOG = re.compile('<pre class="log".*?</pre>', re.DOTALL)
# Added to the canary stack. Only the server knows that `unlabelled` is a secret.
LOUD = """
variable "unlabelled" {}
resource "terraform_data" "loud" {
  input = "says ${var.unlabelled}"
  provisioner "local-exec" { command = "echo SECRET=$SECRET ${self.input}" }
}
output "password" {
  value     = random_password.generated.result
  sensitive = true
}
output "said" { value = terraform_data.loud.output }
output "plain" { value = "a plain output" }
"""


@pytest.fixture
def server(shared_server):
    return shared_server


@pytest.fixture
def operator(server):
    return Visitor(server, server.operator)


@pytest.fixture(scope="module")
def furnished(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("furnished"), *ISSUING) as server:
        yield furnish(server, MARKUP)


@pytest.fixture(scope="module")
def pages(furnished):
    return Visitor(furnished.server, furnished.server.operator).crawl()


@pytest.mark.quick
@pytest.mark.sanitised
def test_links_lead_to_every_page(furnished, pages):
    routes = furnished.server.call("GET", f"{OURS}/routes").json()
    patterns = [route[4:] for route in routes if re.match("GET /(app|fleet|admin|registry)/", route)]
    paths = [path.split("?")[0] for path in pages]
    unreached = [
        one for one in patterns if not any(re.fullmatch(re.sub("{.*?}", "[^/]+", one), path) for path in paths)
    ]
    # A button leads to the first, and a script asks for the second. The third needs a node that has failed.
    assert [one.split("/")[-1] for one in sorted(unreached)] == ["export", "progress", "resume"]


def test_every_page_forbids_inline_script_framing_and_caching_and_loads_only_our_files(furnished, pages):
    visitor = pages["/"].visitor
    for page in (*pages.values(), visitor.open("/sign-in"), visitor.get("/app/default/missing")):
        policy = dict(part.split(" ", 1) for part in page.headers["content-security-policy"].split("; "))
        assert set(policy.values()) == {"'self'", "'none'"}
        assert {policy[name] for name in ("default-src", "frame-ancestors", "base-uri")} == {"'none'"}
        assert (page.headers["cache-control"], page.headers["x-content-type-options"]) == ("no-store", "nosniff")
        for element in page.root.all("script", "img", "link"):
            assert (element.attributes.get("src") or element["href"]).startswith("/assets/")
    assert visitor.get("/assets/layout.html").status == 404


def test_markup_stays_text(furnished, pages):
    visitor, home = pages["/"].visitor, f"/app/default/{furnished.name}"
    run = f"{home}/runs/{furnished.runs()[1]}"
    searches = ("/app/default?q=", f"{home}?q=", f"{home}/graph?focus=", "/admin/default/audit?actor=")
    quoted = "".join(f"%{byte:02x}" for byte in MARKUP.encode())
    echoes = [visitor.open(path + quoted) for path in searches]
    assert all(page.main.all("input", value=MARKUP) for page in echoes)
    refusals = [visitor.get(path + quoted) for path in ("/app/default/", "/admin/default/audit?since=")]
    assert all(page.status == 422 and MARKUP in page.main.text for page in refusals)
    log = parse(visitor.open(f"{run}/progress").json()["logs"][0]["html"])
    assert MARKUP in log.text

    for root in (log, *(page.root for page in (*pages.values(), *echoes, *refusals))):
        assert root.all("marquee") == []
        assert [name for one in root.walk() for name in one.attributes if not re.fullmatch(r"(?!on)[\w-]+", name)] == []

    in_json = json.dumps(MARKUP)
    for path, tag, expected in (
        ("/app/default", "span", f"team:{MARKUP}"),
        ("/app/default", "span", f"user:{MARKUP}"),
        (home, "p", f"Version 2, written just now. In the project Payments. {MARKUP}"),
        (home, "b", f"user:{MARKUP}"),
        (home, "code", f"terraform_data.keyed[{in_json}]"),
        (home, "dt", MARKUP),
        (home, "pre", MARKUP),
        (f"{home}/outputs", "dt", MARKUP),
        (f"{home}/outputs", "pre", MARKUP),
        (f"{home}/diff?from=1&to=2", "ins", MARKUP),
        (f"{home}/variables", "pre", MARKUP),
        (f"{home}/variables", "small", MARKUP),
        (f"{home}/variables", "a", MARKUP),
        (f"{home}/notifications", "th", MARKUP),
        (run, "span", MARKUP),
        (run, "q", MARKUP),
        ("/admin/default/projects", "small", MARKUP),
        ("/admin/default/projects", "td", f"owner={MARKUP}"),
        ("/admin/default/teams", "td", f"group:{MARKUP}"),
        ("/admin/default/variable-sets", "a", MARKUP),
        ("/admin/default/import", "th", MARKUP),
        ("/registry/default/network/aws", "pre", f"# A module {MARKUP}"),
        ("/registry/default/network/aws", "pre", in_json),
        ("/registry/default/network/aws", "small", MARKUP),
        ("/registry/default/network/aws", "td", MARKUP),
        ("/fleet/default/findings", "b", MARKUP),
        ("/admin/default/tokens", "small", MARKUP),
        ("/admin/default/roles", "th", f"user:{MARKUP}"),
    ):
        assert expected in [one.text for one in pages[path].main.all(tag)], (path, tag)
    assert in_json in pages[run].main.one("section", **{"aria-label": "Review"}).text
    assert MARKUP in pages[f"{home}/graph"].main.one("svg").text
    assert MARKUP in pages["/fleet/default/pools"].main.text
    assert MARKUP in pages["/admin/default/projects"].follow("Payments").main.one("p").text
    of_set = pages["/admin/default/variable-sets"].follow(MARKUP)
    assert of_set.main.one("h1").text == of_set.follow("Edit", of_set.main.all("div")[0]).fields["name"] == MARKUP


def test_a_workspace_cannot_be_named_in_markup(server):
    assert server.request("POST", "/api/v2/organizations/default/workspaces", attributes(name="<b>")).status == 422


def test_a_reader_is_offered_no_action_but_to_revoke_their_own_token(furnished):
    server, home = furnished.server, f"/app/default/{furnished.name}"
    token = server.token("reader", "read")
    pages = Visitor(server, token).crawl()
    tabs = ("", "/outputs", "/graph", "/history", "/diff", "/runs", "/runs/run-ID-ID", "/variables", "/resource")
    lists = ("projects", "projects/prj-ID", "teams", "teams/team-ID", "variable-sets", "variable-sets/varset-ID")
    assert {kind_of(path).replace("-unlocked", "") for path in pages} == {
        *("/", "/app/default", "/admin/default/tokens", "/admin/default/tokens/ID/revoke"),
        *(home + tab for tab in (*tabs, "/triggers")),
        *(f"/admin/default/{page}" for page in lists),
        *("/registry/default", "/registry/default/network/aws"),
        *(f"/find/default{page}" for page in ("", "/changes", "/leak", "/map", "/query", "/secrets")),
        *(f"/fleet/default/{page}" for page in ("pools", "findings", "collectors")),
    }
    with_forms = [path for path, page in pages.items() if page.main.all("form", method="post")]
    assert sorted(with_forms) == [f"/admin/default/tokens/{token.split('_')[1]}/revoke", "/find/default/leak"]


@pytest.mark.parametrize("role", ["outputs", "plan", "write", "admin"])
def test_no_link_leads_to_a_refusal(role, furnished):
    pages = Visitor(furnished.server, furnished.server.token(f"a-{role}", role, furnished.name)).crawl()
    assert any("terraform_data" in page.text for page in pages.values()) == (role != "outputs")


def test_no_link_leads_a_projects_admin_or_a_teams_member_to_a_refusal(furnished):
    server = furnished.server
    pages = Visitor(server, server.token("of-a-project", "admin", "project:Payments")).crawl()
    assert "/admin/default/projects/prj-ID/edit" in map(kind_of, pages)
    (team,) = server.call("GET", "/api/v2/organizations/default/teams").data
    server.call("POST", f"/api/v2/teams/{team['id']}/relationships/users", {"data": [{"id": "of-a-team"}]})
    assert "/registry/default/network/aws/delete" in map(kind_of, Visitor(server, server.token("of-a-team")).crawl())


def test_empty_pages_say_which_command_fills_them(new_server):
    server = new_server()
    visitor = Visitor(server, server.operator)

    def advice(path):
        return visitor.open(path).main.one("div", **{"class": "empty"}).one("pre").text

    for path, command in {
        "/fleet/default/pools": "pool create",
        "/fleet/default/nodes": "role push",
        "/fleet/default/findings": "collector token",
        "/fleet/default/collectors": "collector token",
        "/admin/default/roles": "grant add",
    }.items():
        assert advice(path).startswith(f"tfkeep admin {command} ")
        assert "OPTIONS" in server.shell.run("admin", *command.split(), "--help").out

    server.create_workspace("new")
    server.write("bare", state_bytes())
    for tab in ("new", "new/outputs", "new/graph", "new/history"):
        assert 'name = "new"' in visitor.open(f"/app/default/{tab}").main.one("pre", id="block").text
    for tab in ("bare", "bare/outputs", "bare/graph"):
        assert advice(f"/app/default/{tab}") == "terraform apply"
    assert "workspace set new --pool" in advice("/app/default/new/runs")
    for path, words in {
        "/app/default/new/variables": "tfkeep admin variable set new",
        "/registry/default": "tfkeep admin module publish",
        "/admin/default/import": "tfkeep admin import --from",
        "/admin/default/identity": "--identity-issuer",
    }.items():
        assert words in visitor.open(path).main.text
    server.admin("pool", "create", "a")
    assert "pool token" in advice("/fleet/default/pools")
    server.call("PUT", f"{OURS}/organizations/default/roles/a", {})
    assert "role token" in advice("/fleet/default/nodes")
    assert len(visitor.crawl()) > 20


def test_a_state_that_tofu_has_encrypted_is_explained(server, operator, name):
    server.write(name, {"serial": 3, "lineage": "a", "encrypted_data": "b3BhcXVl", "encryption_version": "v0"})
    page = operator.open(f"/app/default/{name}")
    assert f"tfkeep admin workspace export {name}" in page.main.text
    assert "b3BhcXVl" not in page.text


@pytest.fixture(scope="module")
def canaries(tmp_path_factory, cli_config):
    """A server on which an agent has applied the canary stack twice, with new secrets each time; and the secrets."""
    folder = tmp_path_factory.mktemp("canaries")
    with Server(folder / "server", *ISSUING) as server, contextlib.ExitStack() as running:
        team = Team(server, Machine(folder / "machine", cli_config, "tofu"), folder, cli_config)
        running.callback(team.end)
        team.agent()
        stack = team.stack(main=(Path(__file__).parents[1] / "fixtures/canary/main.tf").read_text() + LOUD)
        secrets = {"environment": token_hex(10), "unlabelled": token_hex(10)}

        def set_variable(*arguments):
            server.admin("variable", "set", team.name, *arguments)

        set_variable("SECRET", secrets["environment"], "--env", "--sensitive")
        set_variable("unlabelled", secrets["unlabelled"], "--sensitive")
        set_variable("a_copy", f"of {secrets['environment']}", "--env")
        for version in (1, 2):
            for group, names in (("marked", MARKED), ("unmarked", UNMARKED)):
                texts = {name: token_hex(10) for name in names}
                secrets |= {f"{version}.{name}": text for name, text in texts.items()}
                set_variable(group, json.dumps(texts), "--hcl", "--sensitive")
            stack.bare(*APPLY)
        secrets["password"] = stack.bare("output", "-raw", "password").out
        assert found_in(b"".join(server.versions(team.name)), secrets) == secrets.keys() - {"environment"}

        secrets |= {name: token_hex(10) for name in ("in a set", "in a URL", "a signing token")}
        create = Scene(server, None).create
        varset = create("organizations/default/varsets", attributes(name="shared", **{"global": True}))
        for key, is_sensitive in (("shared", True), ("shared_copy", False)):
            wanted = attributes(key=key, value=secrets["in a set"], sensitive=is_sensitive)
            create(f"varsets/{varset}/relationships/vars", wanted)
        set_variable("own_copy", f"of {secrets['in a set']}")
        url = f"{server.url}/{secrets['in a URL']}"  # It is switched off.
        wanted = attributes(name="a", destination_type="generic", url=url, token=secrets["a signing token"])
        create(f"workspaces/{team.id}/notification-configurations", wanted)
        yield server, secrets


@pytest.mark.parametrize(("role", "harmless"), [("admin", "nothing to hide"), ("outputs", "a plain output")])
def test_no_page_shows_a_secret(role, harmless, canaries):
    """The next test has the logs."""
    server, secrets = canaries
    pages = Visitor(server, server.token(role, role)).crawl()
    shown = {path: html.unescape(re.sub(LOG, "", page.text)) for path, page in pages.items()}
    assert {path: found for path, text in shown.items() if (found := found_in(text.encode(), secrets))} == {}
    assert harmless in "".join(shown.values())
    assert "PRIVATE KEY" not in "".join(shown.values())


@pytest.mark.parametrize(
    "names",
    [("environment", "unlabelled", "password", "copied", "encoded", "key"), UNMARKED, ("hashed",), ("packed",)],
    ids=["known", "former-value", "digest", "gzip"],
)
def test_no_log_shows_a_secret(names, canaries):
    server, secrets = canaries
    visitor = Visitor(server, server.operator)
    runs = [page for path, page in visitor.crawl().items() if re.search("/run-[^/]*$", path)]
    logs = [log for page in runs for log in re.findall(LOG, page.text)]
    logs += [log["html"] for page in runs for log in visitor.open(f"{page.path}/progress").json()["logs"]]
    shown = "".join(parse(log).exact_text for log in logs)
    assert "SECRET=(sensitive)" in shown
    assert found_in(shown.encode(), {name: text for name, text in secrets.items() if name.endswith(names)}) == set()


def test_workspaces_are_found_by_name_or_tag_among_ones_own(server, name):
    server.admin("workspace", "create", f"{name}-app", "--tag", "Blue")
    server.admin("workspace", "create", f"{name}-blueprint")
    server.admin("workspace", "create", f"other-{name}", "--tag", "blue")
    visitor = Visitor(server, server.token(name, "read", f"{name}-*"))

    def found(text):
        return [row.all("a")[0].text.removeprefix(name) for row in visitor.open(f"/app/default?q={text}").rows]

    assert (found(""), found("APP"), found("blue"), found("other")) == (
        ["-app", "-blueprint"],
        ["-app"],
        ["-app", "-blueprint"],
        [],
    )


def test_the_picture_has_an_arrow_for_each_direct_dependency_and_can_be_narrowed(server, operator, name):
    server.write(name, state_with([resource("a"), resource("b", "a", key=0), resource("c", "a", "b"), resource("far")]))

    def drawn(page):
        picture = page.main.one("svg")
        return {one.text.replace("terraform_data.", "") for one in picture.all("title")}

    assert drawn(operator.open(f"/app/default/{name}/graph")) == {"a", "b", "c", "far", "b needs a", "c needs b"}
    assert drawn(operator.open(f"/app/default/{name}/graph?focus=data.b")) == {"a", "b", "c", "b needs a", "c needs b"}


def test_any_two_versions_are_compared(server, operator, name):
    server.write(name, state_with([resource("kept", size=1), resource("gone")], 1))
    server.write(name, state_with([], 2))
    server.write(name, state_with([resource("kept", size=3), resource("new")], 3))
    page = operator.open(f"/app/default/{name}/diff?from=1&to=3")
    changes = {one.text.replace("terraform_data.", "") for one in page.main.all("summary")}
    assert changes == {"changed kept", "removed gone", "added new"}
    assert (page.main.one("del").text, page.main.one("ins").text) == ("1", "3")
    assert "the same resources" in operator.open(f"/app/default/{name}/diff?from=3&to=3").main.text
    for query in ("from=1&to=4", "from=x&to=1", ""):
        assert operator.get(f"/app/default/{name}/diff?{query}").status in (404, 422)


def test_a_comparison_shows_the_part_that_changed_and_counts_the_rest(server, operator, name):
    def version(serial, actions):
        policy = json.dumps({"Statement": [{"Action": actions}]})
        script = f"#!/bin/sh\nexport TOKEN=hunter22\nstart v{serial}\n"
        values = resource("kept", long=f"{'x' * 20_000} end={serial}", policy=policy, script=script)
        server.write(name, state_with([values], serial))

    version(1, ["a", "b"])
    version(2, ["b", "a"])
    page = operator.open(f"/app/default/{name}/diff?from=1&to=2").main
    assert [one.text.split()[-1] for one in page.all("ins")] == ["end=2", "v2"]
    assert "TOKEN=(sealed)" in page.text
    assert "hunter" not in page.text
    assert "Set aside: 1 difference" in page.text
    assert "policy" not in page.text
    assert "policy" in operator.open(f"/app/default/{name}/diff?from=1&to=2&exact=true").main.text


@pytest.mark.sanitised
def test_a_log_comes_in_pieces_that_keep_colours_and_characters_whole(server, operator):
    remote = RemoteWorkspace(server)
    job = remote.job("plan")
    log = "plain \x1b[31mréd\nstill red\x1b[0m plain\n".encode()
    path, cursor, spans = f"/app/default/{remote.name}/runs/{job['offer']['run']}/progress", "", []
    for offset in range(len(log)):
        server.call("POST", f"{OURS}/job/progress?offset={offset}", log[offset : offset + 1], token=job["token"])
        piece = operator.open(f"{path}?plan={cursor}").json()["logs"][0]
        cursor = piece["cursor"]
        spans += parse(piece["html"]).all("span")
    assert "".join(one.exact_text for one in spans if one["class"] == "red") == "réd\nstill red"
    assert "".join(one.exact_text for one in spans) == "plain réd\nstill red plain\n"


def test_a_run_is_found_only_in_its_own_workspace(server, name):
    run = planned_run(RemoteWorkspace(server))
    server.create_workspace(name)
    visitor = Visitor(server, server.token(name, "admin", name))
    path = f"/app/default/{name}/runs/{run}"
    assert {visitor.get(path + rest).status for rest in ("", "/progress", "/apply")} == {404}
    assert {visitor.post(f"{path}/{verb}", csrf=visitor.csrf).status for verb in ("apply", "discard", "cancel")} == {
        404
    }


def on_each_page(visitor, path, tag):
    """Follows Next to the end, and gives the texts of those elements on each page."""
    page, found = visitor.open(path), []
    while True:
        holders = page.rows or [page.main]
        found.append([one.text for holder in holders for one in holder.all(tag)])
        if not page.links("Next"):
            assert page.follow("Previous").links("Next") == [page.path]
            return found
        page = page.follow("Next")


def test_long_lists_come_fifty_to_a_page_and_keep_their_filters(new_server):
    server, names = new_server(), [f"item{number:02}" for number in range(60)]
    for serial, name in enumerate(names, 1):
        workspace = server.create_workspace(name)
        server.token(name, "read")
        resources = [resource(one) for one in (*names[:serial], "other")]
        server.write("app", state_with(resources, serial, **dict.fromkeys(names, "a")))
    for name in names:
        server.call("POST", f"/api/v2/workspaces/{workspace}/vars", attributes(key=name, value="a"))
    report(server, "prod", [*(finding(name) for name in names), finding("other", severity="low")])
    visitor = Visitor(server, server.operator)

    for path, tag, total in (
        ("/app/default?q=item", "th", 60),
        ("/app/default/app?q=item", "summary", 60),
        ("/app/default/app/outputs", "dt", 60),
        ("/app/default/app/history", "th", 60),
        ("/app/default/app/diff?from=1&to=60", "summary", 59),
        ("/app/default/item59/variables", "th", 60),
        ("/fleet/default/findings?severity=high", "code", 60),
        ("/admin/default/tokens", "code", 62),
        ("/admin/default/roles", "th", 60),
    ):
        first, second = on_each_page(visitor, path, tag)
        assert (len(first), len(second), len({*first, *second})) == (50, total - 50, total), path
    assert len(visitor.open("/app/default?q=item&page=999").rows) == 10
    assert len(visitor.open("/app/default?q=item&page=-1").rows) == 50


def test_the_audit_log_is_filtered_and_goes_on_from_where_it_stopped(server, operator, name):
    token = server.token(name, "write", f"{name}*")
    for serial in range(1, 61):
        server.write(name, state_bytes(serial), token=token)
    server.write(f"{name}-2", state_bytes())
    server.admin("org", "create", name)
    server.create_workspace(name, org=name)

    def versions(page):
        return [int(re.search(r"version: (\d+)", row.text)[1]) for row in page.rows]

    path = f"/admin/default/audit?action=state.wr*&workspace={name}*"
    first = operator.open(f"{path}&actor=user:{name}")
    server.write(name, state_bytes(61), token=token)
    second = first.follow("Older")
    assert versions(first) + versions(second) == list(range(60, 0, -1))
    assert second.links("Older") == []
    assert versions(operator.open(f"{path}&actor=operator:*")) == [1]
    assert len(operator.open(f"/admin/{name}/audit?action=workspace.create").rows) == 1

    today = datetime.now(UTC).date()
    assert operator.open(f"{path}&since=2000-01-01&until={today}").rows
    assert operator.open(f"{path}&until=2000-01-01").rows == operator.open(f"{path}&since=2200-01-01").rows == []


def test_a_key_can_be_retired_only_after_a_rotation(new_server, machine):
    (old_file, old), (new_file, new) = machine.new_age_key("old.txt"), machine.new_age_key("new.txt")
    both = shutil.copy(old_file, machine.root / "both.txt")
    server = new_server(TFKEEP_AGE_KEY_FILE=both)
    server.write("app", state_bytes())
    visitor = Visitor(server, server.operator)

    def keys():
        rows = visitor.open("/admin/default/keys").rows
        return {row.one("th").text: (row.all("td")[0].text, row.one("span").text) for row in rows}

    assert keys() == {old: ("2 states", "no")}
    server.stop()
    Path(both).write_text(old_file.read_text() + new_file.read_text())
    server.start()
    server.shell.run("keys", "rotate", "--all", TFKEEP_STORE=f"file://{server.data}/store", TFKEEP_KEYS=new)
    assert keys() == {old: ("0 states", "yes"), new: ("2 states", "no")}

    server.stop()
    server.shell.machine.env["TFKEEP_KEYS"] = f"{old},{new}"
    server.start()
    listed = server.shell.run("keys", "list", "--all", "--json", TFKEEP_STORE=f"file://{server.data}/store").json()
    assert {one["can_retire"] for one in listed if one["key"] == old} == {False}
    assert keys()[old] == ("0 states", "no")
