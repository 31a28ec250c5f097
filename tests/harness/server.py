"""A real `tfkeep server` on loopback, and the ways in which people and engines reach it."""

import base64
import contextlib
import hashlib
import http.client
import json
import signal
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from harness.machine import Machine, Stack
from harness.processes import PATIENCE, end_group, free_port, start_group, wait_until

BLOCKS = ("http", "cloud", "remote")
ROLES = ("outputs", "read", "plan", "write", "admin")
OURS = "/api/tfkeep/v1"
OPERATOR = object()  # Stands for the token that the server wrote on its first start.


@dataclass
class Answer:
    status: int
    headers: object
    body: bytes

    @property
    def text(self):
        return self.body.decode(errors="replace")

    def json(self):
        return json.loads(self.body)

    @property
    def data(self):
        """Of a JSON:API document."""
        return self.json()["data"]


def send(url, method="GET", body=None, headers=None, trust=None):
    """One request to loopback, on a connection of its own. Follows no redirect."""
    parts = urlsplit(url)
    assert parts.hostname in ("127.0.0.1", "localhost"), url
    if parts.scheme == "https":
        connection = http.client.HTTPSConnection(parts.netloc, timeout=PATIENCE, context=trust)
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)
    with contextlib.closing(connection):
        connection.request(method, parts.path + (parts.query and f"?{parts.query}"), body, headers or {})
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


def attributes(**values):
    """A JSON:API request. Underscores in names become hyphens."""
    return {"data": {"attributes": {name.replace("_", "-"): value for name, value in values.items()}}}


def lock_info(lock, operation="OperationTypeApply"):
    return {"ID": lock, "Who": "a test", "Operation": operation}


class Server:
    """Has a machine of its own, and runs for the length of a block. Keywords are environment variables.

    It keeps its port when it is restarted.
    """

    def __init__(self, root, *options, **env):
        self.machine = Machine(root, "/dev/null", "tofu")
        self.machine.env |= {name: str(value) for name, value in env.items()}
        self.shell = Stack(self.machine, root)
        self.options = options
        self.data = root / "data"
        self.ca = self.data / "ca.pem"
        self.log_file = root / "server.log"
        self.port = free_port()
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def launch(self):
        (self.data / "address").unlink(missing_ok=True)
        command = ["tfkeep", "server", "--listen", f"127.0.0.1:{self.port}", "--data", self.data, *self.options]
        self.process = start_group(command, self.log_file, self.machine.env, self.shell.path)
        return self

    def wait(self):
        address = self.data / "address"
        wait_until(lambda: self.process.poll() is not None or address.exists(), "the server")
        assert self.process.poll() is None, self.log_file.read_text()
        self.url = address.read_text().strip()
        self.host = urlsplit(self.url).netloc
        self.operator = (self.data / "admin-token").read_text().strip()
        self.trust = ssl.create_default_context(cafile=self.ca)
        return self

    def start(self):
        return self.launch().wait()

    def stop(self):
        """As a service manager would."""
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE) == 0, self.log_file.read_text()

    def kill(self):
        if self.process and self.process.poll() is None:
            end_group(self.process)

    def log(self, message=None):
        """Its finished lines, each of which must be JSON."""
        lines = [json.loads(line) for line in self.log_file.read_text().split("\n")[:-1]]
        return [line for line in lines if message in (None, line["message"])]

    def admin(self, *arguments, token=None, **options):
        """Runs `tfkeep admin`: as the operator on the server's own machine, or with a `token` from afar."""
        if token is None:
            return self.shell.run("admin", *arguments, "--data", self.data, **options)
        access = {"TFKEEP_ADDRESS": self.url, "TFKEEP_TOKEN": token, "SSL_CERT_FILE": self.ca}
        return self.shell.run("admin", *arguments, **access, **options)

    def request(self, method, path, body=None, token=OPERATOR, headers=None):
        """`path` may be a whole URL. A `body` that is not bytes is sent as JSON."""
        token = self.operator if token is OPERATOR else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        body = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        return send(path if "://" in path else self.url + path, method, body, headers, self.trust)

    def call(self, method, path, body=None, **options):
        """A request that must succeed."""
        answer = self.request(method, path, body, **options)
        assert answer.status < 300, f"{method} {path}: {answer.status} {answer.text}"
        return answer

    def grant(self, subject, role, workspaces="*", org="default"):
        grant = {"subject": subject, "role": role, "workspaces": workspaces}
        self.call("POST", f"{OURS}/organizations/{org}/grants", grant)

    def token(self, name, role=None, workspaces="*", org="default"):
        """A new token for user:`name`, who is also granted `role` if one is given."""
        if role:
            self.grant(f"user:{name}", role, workspaces, org)
        return self.call("POST", f"{OURS}/organizations/{org}/tokens", {"name": name}).json()["token"]

    def create_workspace(self, name, org="default", **settings):
        """Gives its id."""
        return self.call("POST", f"/api/v2/organizations/{org}/workspaces", attributes(name=name, **settings)).data[
            "id"
        ]

    def workspace(self, name, org="default"):
        return self.call("GET", f"/api/v2/organizations/{org}/workspaces/{name}").data

    def is_locked(self, name):
        return self.workspace(name)["attributes"]["locked"]

    def read(self, name, **options):
        return self.call("GET", f"/state/default/{name}", **options).body

    def write(self, name, state, **options):
        self.call("POST", f"/state/default/{name}", state, **options)

    def lock(self, workspace_id, **options):
        """Through the TFE API, where a lock belongs to a token."""
        self.call("POST", f"/api/v2/workspaces/{workspace_id}/actions/lock", **options)

    def announce(self, workspace_id, state, **options):
        """The first step of a write through the TFE API. Gives the attributes, which hold the upload URLs."""
        announcement = attributes(md5=hashlib.md5(state).hexdigest())
        path = f"/api/v2/workspaces/{workspace_id}/state-versions"
        return self.call("POST", path, announcement, **options).data["attributes"]

    def send_state(self, workspace_id, state, force=False, **options):
        """A write through the TFE API in one step. Gives the answer."""
        whole = attributes(md5=hashlib.md5(state).hexdigest(), state=base64.b64encode(state).decode(), force=force)
        return self.request("POST", f"/api/v2/workspaces/{workspace_id}/state-versions", whole, **options)

    def set_aside(self, name):
        """The bytes of each state that is set aside, by its id."""
        path = f"{OURS}/organizations/default/workspaces/{name}/set-aside"
        return {one["id"]: self.call("GET", f"{path}/{one['id']}").body for one in self.call("GET", path).json()}

    def versions(self, name):
        """The bytes of each version, oldest first."""
        path = f"{OURS}/organizations/default/workspaces/{name}/versions"
        return [self.call("GET", f"{path}/{entry['version']}").body for entry in self.call("GET", path).json()]

    def view(self, name):
        """Waits for the view of the current version, which is made a moment after the write. For the default store."""
        file = self.data / f"store/states/default%2F{name}/view.json"
        version = self.workspace(name)["attributes"]["state-version"]
        wait_until(lambda: file.exists() and json.loads(file.read_text())["tfkeep_version"] == version, "the view")
        return json.loads(file.read_text())

    def audit(self, action=None):
        entries = self.admin("audit", "list", "--all", "--json").json()
        return [entry for entry in entries if action in (None, entry["action"])]

    def connect(self, machine, token=None):
        """Makes `machine` trust the server and, if there is a `token`, use it under each block and in `admin`."""
        # The engines ignore saved credentials while a variable names their configuration.
        if settings := machine.env.pop("TF_CLI_CONFIG_FILE", None):
            (machine.home / ".terraformrc").write_text(Path(settings).read_text())
        (machine.home / ".terraform.d").mkdir(exist_ok=True)
        machine.env |= {"SSL_CERT_FILE": str(self.ca), "TFKEEP_ADDRESS": self.url}
        if token:
            saved = {"credentials": {self.host: {"token": token}}}
            (machine.home / ".terraform.d/credentials.tfrc.json").write_text(json.dumps(saved))
            machine.env |= {"TF_HTTP_USERNAME": "any", "TF_HTTP_PASSWORD": token}

    def block(self, kind, workspace=None, org="default", workspaces=None):
        """One of BLOCKS, for one `workspace`, or with `workspaces` as the inside of that block."""
        if kind == "http":
            address = f"{self.url}/state/{org}/{workspace}"
            lines = [f'{name} = "{address}"' for name in ("address", "lock_address", "unlock_address")]
        else:
            selection = workspaces or f'name = "{workspace}"'
            lines = [f'hostname = "{self.host}"', f'organization = "{org}"', f"workspaces {{ {selection} }}"]
        heading = "cloud" if kind == "cloud" else f'backend "{kind}"'
        return "\n".join(["terraform {", f"{heading} {{", *lines, "}", "}", ""])

    def stack(self, machine, kind, workspace, /, **options):
        """An initialised folder on a connected machine. `options` are those of `Machine.stack`."""
        stack = machine.stack(**{"name": workspace} | options)
        stack.write("backend.tf", self.block(kind, workspace))
        stack.bare("init", "-input=false")
        return stack
