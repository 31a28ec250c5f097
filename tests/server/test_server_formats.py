"""What a server stored in format 1 is served by every release."""

import base64
import hashlib
import hmac
import json
import shutil
import sqlite3
from compression import zstd
from contextlib import closing
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from harness.agents import Agent
from harness.backend import state_bytes
from harness.console import Visitor
from harness.kubernetes import Host, label
from harness.nodes import Host as Node
from harness.nodes import Role
from harness.processes import wait_until
from harness.server import OURS, Server, lock_info

pytestmark = pytest.mark.sanitised

FROZEN = Path(__file__).parents[1] / "fixtures/server-1"
FROZEN_RUNS = Path(__file__).parents[1] / "fixtures/runs-1"
FROZEN_COLLECTORS = Path(__file__).parents[1] / "fixtures/collectors-1"
FROZEN_BACKUP = Path(__file__).parents[1] / "fixtures/backup-1"
FROZEN_ACCESS = Path(__file__).parents[1] / "fixtures/access-1"
FROZEN_MANIFEST = Path(__file__).parents[1] / "fixtures/manifest-1"


@pytest.fixture
def server(request, tmp_path):
    frozen = getattr(request, "param", FROZEN)
    server = Server(tmp_path / "server", "--no-tls", TFKEEP_AGE_KEY_FILE=frozen / "key.txt")
    shutil.copytree(frozen / "data", server.data)
    with server:
        yield server


class Reader:
    """Reads a frozen store as docs/design/formats.md says to, without tfkeep."""

    def __init__(self, frozen, stack):
        self.frozen, self.stack = frozen, stack
        shutil.copy(frozen / "data/store/records.db", stack.path)
        with closing(sqlite3.connect(stack / "records.db")) as database:
            self.records = dict(database.execute("SELECT key, value FROM records"))

    def decrypt(self, file, identities):
        (self.stack / "identities").write_bytes(identities)
        return self.stack.call("age", "-d", "-i", "identities", stdin=file).stdout

    def keyring(self, name):
        """Its identities, and its secret."""
        encrypted = json.loads(self.records[f"heads/{name}"])["keyring"]
        identity = self.decrypt(base64.b64decode(encrypted["wraps"][0]["data"]), (self.frozen / "key.txt").read_bytes())
        contents = self.decrypt(base64.b64decode(encrypted["contents"]), identity)
        return contents, bytes.fromhex(contents.split(b"# secret ")[1][:64].decode())

    def decrypt_file(self, file):
        return zstd.decompress(self.decrypt(file, self.keyring("tfkeep-server")[0]))

    def documents(self, folder):
        found = [text for key, text in self.records.items() if key.startswith(f"server/{folder}/")]
        return [json.loads(text.split(b"\n", 1)[1])["value"] for text in found]


@pytest.mark.quick
def test_the_frozen_store_is_served(server):
    assert server.ca.read_text() == (FROZEN / "data/ca.pem").read_text()
    assert server.versions("app") == [state_bytes(1, secret="first"), state_bytes(2, secret="second")]
    assert [(one["name"], one["tags"]) for one in server.admin("workspace", "list", "--json").json()] == [
        ("app", ["a-tag"])
    ]
    assert server.request("LOCK", "/state/default/app", lock_info("rival")).json()["Owner"] == "user:writer"
    assert [one["value"] for one in server.admin("variable", "list", "app", "--json").json()] == ["north", None]
    grants = server.admin("grant", "list", "--json").json()
    assert grants == [{"subject": "user:writer", "role": "write", "workspaces": "a*"}]
    assert server.admin("ci", "list", "--json").json()[0]["claims"] == {"repository": "team/app"}

    # Only a token whose hash matches is told what has become of it.
    revoked = (FROZEN / "revoked-token").read_text().strip()
    assert "is revoked" in server.request("GET", f"{OURS}/whoami", token=revoked).text
    closed = [chain for chain in server.admin("audit", "verify", "--json").json() if chain["is_closed"]]
    assert [chain["entries"] for chain in closed] == [17]

    server.create_workspace("deleted")
    assert server.versions("deleted")[0] == state_bytes(1, secret="deleted")


@pytest.mark.quick
def test_the_frozen_backup_is_restored(tmp_path, machine):
    shutil.copytree(FROZEN_BACKUP / "backup", tmp_path / "backup")
    server = Server(tmp_path / "server", TFKEEP_AGE_KEY_FILE=FROZEN_BACKUP / "key.txt")
    server.shell.run("server", "restore", tmp_path / "backup", "--data", server.data)
    with server:
        assert server.versions("app") == [state_bytes(number, secret=f"number {number}") for number in (1, 2)]
        assert [one["value"] for one in server.admin("variable", "list", "app", "--json").json()] == ["north"]
        role = Role(server, "web")
        node = Node(machine, role, TFKEEP_JOIN_TOKEN=role.token())
        node.once()
        assert node.runs() == [1]


def test_the_frozen_backup_with_a_manifest_is_restored_and_is_as_documented(tmp_path):
    backup = shutil.copytree(FROZEN_MANIFEST / "backup", tmp_path / "backup")
    server = Server(tmp_path / "server", TFKEEP_AGE_KEY_FILE=FROZEN_MANIFEST / "key.txt")
    server.shell.run("server", "restore", backup, "--data", server.data)
    with server:
        assert (server.versions("app"), list(server.set_aside("app").values())) == ([state_bytes(1)], [state_bytes(2)])
    (manifest,) = backup.glob("backup/staged/*")
    assert manifest.name.endswith(hashlib.sha256(manifest.read_bytes()).hexdigest())
    (body,) = backup.glob("states/default%2Fapp/*.age")
    assert f"blob {body.relative_to(backup)} {hashlib.sha256(body.read_bytes()).hexdigest()}\n" in manifest.read_text()


def test_a_backup_without_a_manifest_is_brought_up_to_date(tmp_path):
    backup = shutil.copytree(FROZEN_BACKUP / "backup", tmp_path / "backup")
    first, second = (Server(tmp_path / name, TFKEEP_AGE_KEY_FILE=FROZEN_BACKUP / "key.txt") for name in "ab")
    first.shell.run("server", "restore", backup, "--data", first.data)
    with first:
        first.write("app", state_bytes(3))
        first.shell.run("server", "backup", backup, "--data", first.data)
    second.shell.run("server", "restore", backup, "--data", second.data)
    with second:
        assert second.versions("app")[1:] == [state_bytes(2, secret="number 2"), state_bytes(3)]


def test_documents_variables_and_child_keyrings_are_as_documented(stack):
    reader = Reader(FROZEN, stack)
    records = reader.records
    _, secret = reader.keyring("tfkeep-server")
    extracted = hmac.digest(b"tfkeep/1/child", secret, "sha256")
    assert reader.keyring("default%2Fapp")[1] == hmac.digest(extracted, b"default/app\x01", "sha256")

    (key,) = [key for key in records if key.startswith("server/variables/")]
    heading, text = records[key].split(b"\n", 1)
    message = b"tfkeep/1/document" + b"".join(
        b"\n%d:%s" % (len(field), field) for field in (key.encode(), b"\n" + text)
    )
    assert heading.decode() == f"tfkeep-document-1 {hmac.new(secret, message, hashlib.sha256).hexdigest()}"
    variables = json.loads(reader.decrypt_file(base64.b64decode(json.loads(text)["value"]["sealed"])))
    assert [one["value"] for one in variables] == ["north", "hidden"]


@pytest.mark.parametrize("server", [FROZEN_RUNS], indirect=True, ids=["runs-1"])
def test_the_frozen_runs_are_served_and_their_states_recovered(server):
    def runs(workspace):
        return server.admin("run", "list", workspace, "--json").json()

    applying, applied = runs("app")
    assert (applying["status"], applied["status"], applied["verdict"]) == ("applying", "applied", "minor")
    assert "Apply complete! Resources: 1 added" in server.admin("run", "log", applied["id"]).out
    assert server.call("GET", f"{OURS}/runs/{applied['id']}/review").json()["summary"]["add"] == 1
    assert [pool["name"] for pool in server.admin("pool", "list", "--json").json()] == ["private"]
    webhooks = server.admin("webhook", "list", "--json").json()
    assert webhooks == [{"name": "chat", "host": "127.0.0.1", "workspaces": "none", "format": "tfkeep"}]

    server.admin("run", "recover", FROZEN_RUNS / "unsaved.age")
    assert (server.read("app"), server.is_locked("app")) == (state_bytes(7, secret="unsaved"), False)
    assert runs("app")[0]["status"] == "errored"
    [lost] = runs("late")
    server.admin("run", "recover", lost["id"])
    assert server.read("late") == state_bytes(8, secret="late")


@pytest.mark.parametrize("server", [FROZEN_RUNS], indirect=True, ids=["runs-1"])
def test_an_agent_hands_over_the_frozen_state_that_it_finds_in_its_folder(server, tmp_path, cli_config):
    run = server.admin("run", "list", "app", "--json").json()[0]["id"]
    access = {"TFKEEP_ADDRESS": server.url, "TFKEEP_AGENT_TOKEN": server.admin("pool", "token", "private").out.strip()}
    agent = Agent(tmp_path / "agent", cli_config, (), access)
    (agent.data / "unsaved").mkdir(parents=True)
    file = Path(shutil.copy(FROZEN_RUNS / "unsaved.age", agent.data / f"unsaved/{run}.age"))
    agent.start()
    try:
        wait_until(lambda: not file.exists(), "the hand-over")
    finally:
        agent.kill()
    assert server.read("app") == state_bytes(7, secret="unsaved")


def test_queues_artifacts_and_unsaved_states_are_as_documented(stack):
    reader = Reader(FROZEN_RUNS, stack)

    def artifact(key):
        return reader.decrypt_file((FROZEN_RUNS / "data/store/artifacts" / key).read_bytes())

    [applied] = [run for run in reader.documents("runs") if run["status"] == "applied"]
    [queue] = [queue for queue in reader.documents("queues") if queue["runs"]]
    assert queue["applied"] == {name: applied[name] for name in ("configuration", "request")}
    assert json.loads(artifact(f"{applied['configuration']}/{applied['request']}"))["refresh"]
    [part], log = applied["apply"]["log"], b""
    while len(log) < part["size"]:
        log += artifact(f"{applied['id']}/log-{part['attempt']}-{len(log):010}")
    assert b"Apply complete" in log

    heading, state = reader.decrypt_file((FROZEN_RUNS / "unsaved.age").read_bytes()).split(b"\n", 1)
    assert state == state_bytes(7, secret="unsaved")
    ticket = base64.urlsafe_b64decode(heading.removeprefix(b"tfkeep-unsaved-1 tfj_") + b"==")
    mac = hmac.new(reader.keyring("tfkeep-server")[1], b"tfkeep/1/tickets", "sha256").hexdigest()
    key = hmac.digest(hmac.digest(ticket[:16], mac.encode(), "sha256"), b"tfj_\x01", "sha256")
    claims = json.loads(ChaCha20Poly1305(key).decrypt(bytes(12), ticket[16:], None))
    [applying] = queue["runs"]
    assert (claims["run"], claims["phase"], claims["attempt"]) == (applying["id"], "apply", applying["attempt"]["id"])


@pytest.mark.parametrize("server", [FROZEN_COLLECTORS], indirect=True, ids=["collectors-1"])
def test_the_frozen_findings_are_served_and_carried_on(server):
    def findings(*arguments):
        return {(label(one), one["check"]): one for one in server.admin("findings", "--json", *arguments).json()}

    before = findings("--status=all")
    changed = ("Node/one", "host.file-changed")
    assert {key: (one["status"], one["manager"] and one["manager"]["address"]) for key, one in before.items()} == {
        ("Deployment/shop/web", "pod.host-namespaces"): ("open", "kubernetes_deployment_v1.web"),
        ("Deployment/shop/chart", "pod.host-namespaces"): ("exempt", "helm_release.chart"),
        ("Deployment/shop/deleted", "pod.host-namespaces"): ("resolved", "kubernetes_manifest.widget"),
        changed: ("open", None),
    }
    collectors = server.admin("collector", "list", "--json").json()
    assert [(one["cluster"], one["node"], one["open"]) for one in collectors] == [("prod", "", 1), ("prod", "one", 1)]

    # This node has the files of the frozen baseline, so the change is undone.
    token = server.admin("collector", "token", "prod").out
    Host(server.shell / "host").collect(
        server.shell, "--name=one", "--address", server.url, TFKEEP_COLLECTOR_TOKEN=token
    )
    assert changed not in findings()
    assert findings("--status=resolved")[changed]["first_seen"] == before[changed]["first_seen"]


def test_collectors_and_ledgers_are_as_documented(stack):
    reader = Reader(FROZEN_COLLECTORS, stack)

    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()

    def ledger(node):
        [record] = [one for one in reader.documents("collectors/default") if one["node"] == node]
        assert f"server/collectors/default/{digest('prod')[:24]}{digest(node)[:24]}" in reader.records
        file = FROZEN_COLLECTORS / "data/store/artifacts" / record["folder"] / record["ledger"]
        return json.loads(reader.decrypt_file(file.read_bytes()))

    cluster, node = ledger(""), ledger("one")
    assert (cluster["format"], [label(item) for item in cluster["gone"]]) == (1, ["Deployment/shop/deleted"])
    [changed] = node["findings"]
    assert changed["finding"]["id"] == digest("host.file-changed\nNode/one\n/etc/group")[:12]
    assert changed["resolved"] is None
    assert node["baseline"]["/etc/passwd"] == node["files"]["/etc/passwd"] == digest(Host.PASSWD)
    assert node["baseline"] == json.loads((FROZEN_COLLECTORS / "baseline.json").read_text())["files"] != node["files"]
    assert "prod" in [token["identity"]["cluster"] for token in reader.documents("tokens")]


def test_the_frozen_baseline_is_compared_with_and_a_newer_one_refused(stack):
    host, frozen = Host(stack / "host"), (FROZEN_COLLECTORS / "baseline.json").read_text()
    host.write("/etc/group", "root:x:0:someone\n")
    stack.write("baseline.json", frozen)
    [finding] = host.collect(stack, "--json", "--baseline=baseline.json").json()["findings"]
    assert (finding["check"], finding["subject"]) == ("host.file-changed", "/etc/group")
    stack.write("baseline.json", json.dumps(json.loads(frozen) | {"tfkeep_baseline": 2}))
    assert "newer" in host.collect(stack, "--baseline=baseline.json", code=1).err


@pytest.mark.parametrize("server", [FROZEN_ACCESS], indirect=True, ids=["access-1"])
def test_what_was_removed_in_the_frozen_store_stays_out_and_its_runs_keep_their_people(server, stack):
    [name] = [one["name"] for one in server.admin("workspace", "list", "--json").json()]
    assert [one["name"] for one in server.admin("user", "list", "--json").json() if one["removed"]] == ["user:departed"]
    [version] = server.admin("workspace", "history", name, "--json").json()
    assert (version["started_by"], version["approved_by"]) == (f"user:{name}", f"user:{name}")
    assert server.admin("run", "list", name, "--json").json()[0]["changed-since-plan"] != []

    assert b"a former password" in server.read(name)
    pages = [page.text for page in Visitor(server, server.operator).crawl().values()]
    assert [any(text in page for page in pages) for text in ("a former password", "(sensitive)")] == [False, True]

    removed = (FROZEN_ACCESS / "removed-key").read_text().strip()
    stack.refuses(
        "init", saying=["removed from every state"], TFKEEP_STORE=f"file://{server.data}/store", TFKEEP_KEYS=removed
    )
