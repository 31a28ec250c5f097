"""No key command lets a key into a state by accident, and a removed key opens nothing."""

import base64
import json
import sqlite3
import subprocess
from contextlib import closing

import pytest
from harness.agents import RemoteWorkspace
from harness.backend import state_bytes
from harness.files import files_below
from harness.keyrings import key_statuses, stored_head
from harness.nodes import Role


class Company:
    """`lead` and `leaver` open both states, and `dev` only one."""

    def __init__(self, machine, store):
        self.files, self.keys = {}, {}
        for person in ("lead", "leaver", "dev"):
            self.files[person], self.keys[person] = machine.new_age_key(person)
        machine.env |= {"TFKEEP_STORE": f"file://{store}", "TFKEEP_AGE_KEY_FILE": self.files["lead"]}
        self.dev, self.prod = machine.stack("dev"), machine.stack("prod")
        for stack, people in ((self.dev, ("lead", "leaver", "dev")), (self.prod, ("lead", "leaver"))):
            self.configure(stack, *people)
            stack.seed(state_bytes())

    def configure(self, stack, *people):
        keys = json.dumps([self.keys[person] for person in people])
        stack.write("tfkeep.toml", f'name = "{stack.path.name}"\nkeys = {keys}\n')

    def holders(self):
        def opens(stack, person):
            return stack.run("export", code=None, TFKEEP_AGE_KEY_FILE=self.files[person]).code == 0

        return {stack.path.name: [one for one in self.keys if opens(stack, one)] for stack in (self.dev, self.prod)}


AT_FIRST = {"dev": ["lead", "leaver", "dev"], "prod": ["lead", "leaver"]}


@pytest.fixture
def company(machine, tmp_path):
    return Company(machine, tmp_path / "store")


@pytest.mark.parametrize("command", ["sync", "rotate"])
def test_all_does_not_spread_one_folders_keys(company, command):
    company.configure(company.dev, "lead", "dev")
    company.dev.refuses("keys", command, "--all", saying=[f'{company.keys["dev"]} into "prod"', "keys remove"])
    assert company.holders() == AT_FIRST


@pytest.mark.quick
def test_remove_changes_each_states_own_set_and_an_old_branch_cannot_undo_it(company, machine):
    leaver = company.keys["leaver"]
    planned = company.dev.run("keys", "remove", leaver, "--all", "--dry-run").out
    assert [f"{state}: would drop {leaver}" in planned for state in ("dev", "prod")] == [True, True]
    assert company.holders() == AT_FIRST

    said = company.dev.run("keys", "remove", leaver, "--all").err
    assert [f"{state}: dropped {leaver}" in said for state in ("dev", "prod")] == [True, True]
    assert key_statuses(company.prod, state="prod", TFKEEP_KEYS=company.keys["lead"])[leaver] == ("retired", True)
    for command in ("sync", "rotate"):
        company.prod.refuses("keys", command, saying=["was removed", "keys add"])
    assert company.holders() == {"dev": ["lead", "dev"], "prod": ["lead"]}

    fresh = machine.stack("fresh")
    company.configure(fresh, "lead", "leaver")
    fresh.refuses("init", saying=["was removed"])
    assert f"added {leaver}" in company.prod.run("keys", "add", leaver).err
    assert company.holders() == {"dev": ["lead", "dev"], "prod": ["lead", "leaver"]}


def test_remove_refuses_a_key_that_is_unknown_or_the_last(company, machine):
    company.dev.refuses("keys", "remove", machine.new_age_key("stranger")[1], "--all", saying=["has never opened"])
    company.prod.run("keys", "remove", company.keys["leaver"])
    company.dev.refuses("keys", "remove", company.keys["lead"], "--all", saying=['only key of state "prod"'])
    assert company.holders()["dev"] == AT_FIRST["dev"]


def test_a_kms_keys_names_count_as_one_key(company, machine, aws):
    machine.env |= aws.env
    names = aws.new_key()
    company.prod.run("keys", "add", names["alias"])
    assert "has that key already" in company.prod.run("keys", "add", names["id"]).err
    assert f"dropped {names['alias']}" in company.prod.run("keys", "remove", names["arn"]).err
    company.prod.refuses("keys", "sync", saying=["was removed"], TFKEEP_KEYS=f"{company.keys['lead']},{names['id']}")


def test_after_a_servers_key_is_removed_its_holder_opens_nothing_in_the_store(new_server, machine, tmp_path):
    (old_file, old), (new_file, new) = machine.new_age_key("old"), machine.new_age_key("new")
    (tmp_path / "held").write_text(old_file.read_text() + new_file.read_text())
    server = new_server(TFKEEP_AGE_KEY_FILE=tmp_path / "held", TFKEEP_KEYS=f"{old},{new}")
    workspace, store = RemoteWorkspace(server), server.data / "store"
    server.write(workspace.name, state_bytes())
    for value in ("the first value", "the second value"):
        server.admin("variable", "set", workspace.name, "word", value, "--sensitive")
    server.admin("webhook", "add", "chat", "https://127.0.0.1:1/hook", "--workspaces", "none")
    workspace.job("plan")
    Role(server, "web").push()
    Role(server, "web").token()

    def opened(identity, encrypted):
        return subprocess.run(["age", "-d", "-i", identity], input=encrypted, capture_output=True).stdout

    def identity_for(key_file):
        wraps = stored_head(store, "tfkeep-server")["keyring"]["wraps"]
        return b"".join(opened(key_file, base64.b64decode(wrap["data"])) for wrap in wraps)

    (tmp_path / "kept").write_bytes(identity_for(old_file))

    def kinds_that_open():
        with closing(sqlite3.connect(store / "records.db")) as database:
            rows = database.execute("SELECT key, value FROM records WHERE instr(value, '\"sealed\":')").fetchall()
        encrypted = {key: base64.b64decode(json.loads(value.split(b"\n")[1])["value"]["sealed"]) for key, value in rows}
        encrypted |= {str(path): data for path, data in files_below(store).items() if data.startswith(b"age-enc")}
        names = " ".join(name for name, data in encrypted.items() if opened(tmp_path / "kept", data))
        return [
            kind for kind in ("variables/", "webhooks/", "/cv-", "/run-", "/role-", "/former-") if kind in names
        ], names

    assert len(kinds_that_open()[0]) == 6
    server.shell.run("keys", "remove", old, "--all", TFKEEP_STORE=f"file://{store}", TFKEEP_KEYS=None)
    assert kinds_that_open() == ([], "")
    assert [bool(identity_for(key_file)) for key_file in (old_file, new_file)] == [False, True]
    assert [one["key"] for one in server.admin("variable", "list", workspace.name, "--json").json()] == ["word"]
