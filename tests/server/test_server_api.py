"""Locks, workspaces, history and variables, through the API and `tfkeep admin`; and requests that are wrong."""

import hashlib
import json
from secrets import token_hex

import pytest
from harness.backend import state_bytes
from harness.scanner import leaks
from harness.server import OURS, attributes, lock_info

pytestmark = pytest.mark.sanitised


@pytest.fixture
def server(shared_server):
    return shared_server


def test_a_lock_holds_across_both_protocols_and_its_id_is_of_no_use_to_another(server, name):
    holder, rival = (server.token(f"{name}-{who}", "write", name) for who in ("holder", "rival"))
    state, actions = f"/state/default/{name}", f"/api/v2/workspaces/{server.create_workspace(name)}/actions"

    def rivals_attempts(lock):
        announcement = attributes(md5=hashlib.md5(state_bytes()).hexdigest())
        attempts = [
            ("LOCK", state, lock_info("another")),
            ("LOCK", state, lock_info(lock) | {"Owner": f"user:{name}-holder"}),
            ("POST", state, state_bytes()),
            ("POST", f"{state}?ID={lock}", state_bytes()),
            ("UNLOCK", state, lock_info(lock)),
            ("POST", f"{actions}/lock", None),
            ("POST", f"{actions}/unlock", None),
            ("POST", actions.replace("actions", "state-versions"), announcement),
            ("POST", f"{actions}/safe-delete", None),
        ]
        return [server.request(*attempt, token=rival).status for attempt in attempts]

    refusals = [423, 409, 409, 409, 403, 409, 409, 409, 409]
    for _ in range(2):  # An engine repeats a request whose answer was lost.
        server.call("LOCK", state, lock_info("held"), token=holder)
    assert rivals_attempts("held") == refusals
    server.call("UNLOCK", state, lock_info("held"), token=holder)

    server.call("POST", f"{actions}/lock", token=holder)
    assert rivals_attempts(server.request("LOCK", state, lock_info("peek"), token=rival).json()["ID"]) == refusals
    assert server.versions(name) == []

    url = server.announce(server.workspace(name)["id"], state_bytes(), token=holder)["hosted-state-upload-url"]
    server.admin("workspace", "unlock", name)
    assert server.request("PUT", url, state_bytes(), token=None).status == 409


def test_no_lock_however_long_makes_a_state_unreadable(server, name):
    server.write(name, state_bytes())
    statuses = set()
    for size in range(16_384 - 160, 16_384 + 32, 16):
        lock = json.dumps({"ID": "long", "Info": ""}).replace('""', f'"{"x" * (size - 26)}"').encode()
        statuses.add(server.request("LOCK", f"/state/default/{name}", lock).status)
        assert server.read(name) == state_bytes()
        server.call("UNLOCK", f"/state/default/{name}")
    assert statuses == {200, 422}


def test_bytes_come_back_exactly_through_either_protocol(server, name):
    odd = b'{ "lineage":"a", "version": 4,\r\n"serial": 1, "outputs": {"n": {"value": 1.10e+400}, "\xc3\xa9": {}}}\n\n'
    server.lock(workspace := server.create_workspace(name))
    made = server.send_state(workspace, odd)
    assert server.call("GET", made.data["attributes"]["hosted-state-download-url"]).body == odd
    assert server.read(name) == server.admin("workspace", "export", name).stdout == odd


@pytest.mark.quick
def test_history_is_listed_exported_rolled_back_and_pruned(server, name):
    states = [state_bytes(serial, value=f"v{serial}") for serial in (1, 2, 3)]
    for state in states:
        server.write(name, state)
    assert server.admin("workspace", "export", name, "--version", "2").stdout == states[1]
    server.admin("workspace", "rollback", name, "1")
    rolled_back = state_bytes(4, value="v1")
    assert server.versions(name) == [*states, rolled_back]
    assert "rollback to 1" in server.admin("workspace", "history", name).out
    assert "removed 2 versions" in server.admin("workspace", "prune", name, "--keep", "2").err
    assert server.versions(name) == [states[2], rolled_back]
    assert "pruned" in server.admin("workspace", "export", name, "--version", "1", code=1).err


def test_a_deleted_workspaces_id_never_reads_as_an_empty_state(server, name):
    server.admin("workspace", "create", name, "--tag", "a-tag")
    old = server.workspace(name)["id"]
    server.admin("variable", "set", name, "a", "b")
    server.admin("workspace", "delete", name)
    assert server.request("GET", f"/api/v2/workspaces/{old}").status == 404
    server.admin("workspace", "create", name)
    assert server.request("GET", f"/api/v2/workspaces/{old}/current-state-version").status == 409
    assert server.admin("variable", "list", name, "--json").json() == []


def test_a_mistyped_address_never_reads_as_an_empty_state(server):
    for path in (
        "/state/default",
        "/state/default/a/",
        "/states/default/a",
        "/state/nowhere/a",
        "/state/default/%2E%2E",
    ):
        assert server.request("GET", path).status in (400, 403, 422), path


def test_the_list_is_paged_filtered_and_follows_every_change(server, name):
    server.admin("org", "create", name)
    path = f"/api/v2/organizations/{name}/workspaces"

    def listed(query=""):
        return [one["attributes"]["name"] for one in server.call("GET", f"{path}?{query}").data]

    names = [f"w{number:03}" for number in range(105)]
    ids = {one: server.create_workspace(one, name) for one in reversed(names[3:])}
    assert listed() == names[3:23]
    for count, one in enumerate(names[:3], 1):
        server.create_workspace(one, name)
        assert listed("search[name]=w00") == names[:count] + names[3:10]
    assert [one["name"] for one in server.admin("workspace", "list", "--org", name, "--json").json()] == names
    assert listed("page[number]=6") == names[100:]
    assert listed("page[number]=7") == []

    binding = {"data": [{"attributes": {"key": "env", "value": "prod"}}]}
    server.call("PATCH", f"/api/v2/workspaces/{ids['w050']}/tag-bindings", binding)
    assert listed("search[tags]=env") == listed("filter[tagged][0][key]=env&filter[tagged][0][value]=prod") == ["w050"]
    assert listed("filter[tagged][0][key]=env&filter[tagged][0][value]=test") == []
    server.call("DELETE", f"{path}/w050")
    assert listed("search[name]=w05") == names[51:60]
    for one in names[4:104]:  # More changes than a server can catch up with one by one.
        server.request("DELETE", f"{path}/{one}")
    assert listed() == [*names[:4], names[104]]


def test_variables_are_encrypted_and_a_sensitive_one_is_never_shown_again(server, name):
    secrets = {kind: f"canary-{token_hex(12)}" for kind in ("plain", "sensitive", "changed")}
    server.create_workspace(name)
    server.admin("variable", "set", name, "region", secrets["plain"])
    server.admin("variable", "set", name, "KEY", "--env", "--sensitive", stdin=f"{secrets['sensitive']}\n".encode())
    server.admin("variable", "set", name, "KEY", secrets["changed"], "--env")
    listed = server.admin("variable", "list", name, "--json").json()
    assert [(one["key"], one["value"]) for one in listed] == [("region", secrets["plain"]), ("KEY", None)]

    path = f"/api/v2/workspaces/{server.workspace(name)['id']}/vars/{listed[1]['id']}"
    assert server.request("PATCH", path, attributes(sensitive=False)).status == 422
    assert leaks([server.data / "store", server.log_file], secrets) == {}
    assert "--env" in server.admin("variable", "remove", name, "KEY", code=1).err
    server.admin("variable", "remove", name, "KEY", "--env")
    assert server.request("GET", path).status == 404


def test_a_grant_holds_at_once_and_is_taken_away_at_once(server, name):
    token = server.admin("token", "create", name).out.strip()
    server.write(name, state_bytes())
    assert "no role" in server.admin("workspace", "export", name, token=token, code=1).err
    server.admin("grant", "add", f"user:{name}", "read", f"{name[:5]}*")
    assert f"user:{name}" in server.admin("grant", "list").out
    assert server.admin("workspace", "export", name, token=token).stdout == state_bytes()
    server.admin("grant", "remove", f"user:{name}", f"{name[:5]}*")
    server.admin("workspace", "export", name, token=token, code=1)


def test_a_malformed_request_is_the_clients_fault_and_changes_nothing(server, name):
    server.write(name, state_bytes())
    workspace, ours = f"/api/v2/workspaces/{server.workspace(name)['id']}", f"{OURS}/organizations/default"
    targets = [
        ("POST", f"/state/default/{name}"),
        ("LOCK", f"/state/default/{name}"),
        ("POST", "/api/v2/organizations"),
        ("POST", "/api/v2/organizations/default/workspaces"),
        *(("POST", f"{workspace}/{rest}") for rest in ("vars", "state-versions")),
        *(("POST", f"{ours}/{rest}") for rest in ("tokens", "grants", "ci-rules", f"workspaces/{name}/rollback")),
    ]
    bodies = [b"", b"\xff\x00", b"null", b"[]", b"{}", b"[" * 15_000 + b"]" * 15_000, attributes(name=7, key=[], md5=1)]
    bodies += [attributes(name="../a"), {"ID": 1, "name": None, "version": "1"}]
    answers = [(target, body, server.request(*target, body).status) for target in targets for body in bodies]
    assert [(target, str(body)[:40], status) for target, body, status in answers if status != 422] == []
    assert server.request("POST", *targets[0][1:], state_bytes(2), headers={"Content-MD5": "AAAA"}).status == 422
    assert server.request("PATCH", workspace, attributes(name="not a name")).status == 422
    assert server.versions(name) == [state_bytes()]


@pytest.mark.parametrize("number", [-1, 1.5, 2**32 + 60, 2**64 - 1, True])
def test_a_number_out_of_range_is_refused_and_not_taken_for_another(number, server, name):
    ours = f"{OURS}/organizations/default"
    server.write(name, state_bytes(1))
    server.write(name, state_bytes(2))
    assert server.request("POST", f"{ours}/tokens", {"name": name, "lifetime_seconds": number}).status == 422
    assert server.request("POST", f"{ours}/workspaces/{name}/rollback", {"version": number}).status == 422
    assert server.request("POST", f"{ours}/workspaces/{name}/prune", {"keep": number}).status == 422
    assert len(server.versions(name)) == 2


def test_admin_says_what_is_missing(server, machine):
    stack = machine.stack(main=None)
    stack.refuses("admin", "whoami", saying=["TFKEEP_ADDRESS", "--data"])
    stack.refuses("admin", "whoami", TFKEEP_ADDRESS=server.url, saying=["TFKEEP_TOKEN", "login"])
    stack.refuses("admin", "whoami", TFKEEP_ADDRESS=server.url, TFKEEP_TOKEN="a", saying=["SSL_CERT_FILE"])
    stack.refuses("admin", "whoami", TFKEEP_ADDRESS="http://server.invalid", saying=["in the clear"])


def test_a_users_text_cannot_steer_an_admins_terminal_or_forge_a_log_line(server, name):
    text = '\x1b[2J\n{"message":"forged"}'
    server.call("LOCK", f"/state/default/{name}", lock_info(text, text))
    server.call("POST", f"{OURS}/organizations/default/tokens", {"name": name, "description": text})
    for command in ("workspace", "token", "audit"):
        shown = server.admin(command, "list").out
        assert "[2J" in shown
        assert "\x1b" not in shown
    assert server.log("forged") == []
