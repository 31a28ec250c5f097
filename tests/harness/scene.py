"""The things on a server that a request can act on."""

import functools
import re
from secrets import token_hex
from urllib.parse import urlencode

from cryptography.hazmat.primitives.asymmetric.ec import SECP256R1, generate_private_key
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from harness.agents import RemoteWorkspace, archive_of, encrypted
from harness.backend import state_bytes
from harness.console import Visitor
from harness.server import OURS, attributes, lock_info

STATE = state_bytes(2, secret="the second")
MODULE = archive_of({"main.tf": 'variable "a" {}'})
# The options that turn workload identity on. An issuer is only a name: the server never contacts it.
ISSUING = ("--identity-issuer", "https://localhost/tfkeep")
# The members of a Scene that have a whole id, by its prefix.
IDS = {
    "prj": "project",
    "team": "team",
    "ou": "membership",
    "tws": "workspace_access",
    "tprj": "project_access",
    "varset": "varset",
    "rt": "trigger",
    "nc": "notification",
    "mod": "module_id",
}


def related(request, **ids):
    """Adds relationships to a JSON:API request."""
    return {"data": request["data"] | {"relationships": {name: {"data": {"id": to}} for name, to in ids.items()}}}


class Scene:
    """What a request acts on, made when it is first asked for. A {name} in a path is one of these members."""

    org = namespace = "default"
    provider = "aws"
    version = "1"
    agent = "an-agent"

    def __init__(self, server, token, receiver=None):
        self.server = server
        self.receiver = receiver  # The URL that notifications go to.
        self.bearer = token or server.operator  # Of whatever a route gives only to the one who asked for it.
        self.unused = f"n{token_hex(6)}"

    @functools.cached_property
    def name(self):
        """A workspace with one version, which manages nothing."""
        name = f"n{token_hex(6)}"
        self.server.write(name, state_bytes(secret="the first"))
        return name

    @functools.cached_property
    def id(self):
        return self.server.workspace(self.name)["id"].removeprefix("ws-")

    @property
    def variable(self):
        made = self.server.call("POST", f"/api/v2/workspaces/ws-{self.id}/vars", attributes(key="a", value="b"))
        return made.data["id"].removeprefix("var-")

    @property
    def user(self):
        """One who has been removed."""
        self.server.call("DELETE", f"{OURS}/organizations/default/users/{self.unused}")
        return self.unused

    @property
    def token(self):
        """The id of a token of the organization's."""
        return self.server.token(self.unused).split("_")[1]

    @property
    def rule(self):
        self.server.call("POST", f"{OURS}/organizations/default/ci-rules", self.new_rule())
        return self.unused

    def new_rule(self):
        # Never contacted: no token of this issuer's is shown.
        return {"name": self.unused, "issuer": "https://issuer.invalid", "audience": "a", "claims": {"sub": "b"}}

    def new_grant(self):
        return {"subject": f"user:{self.unused}", "role": "read", "workspaces": "a"}

    def old_grant(self):
        self.server.call("POST", f"{OURS}/organizations/default/grants", self.new_grant())
        return self.new_grant()

    def as_bearer(self, method, path, body=None):
        """As the caller if they may, and otherwise as the operator."""
        answer = self.server.request(method, path, body, token=self.bearer)
        return answer if answer.status < 300 else self.server.call(method, path, body)

    def lock(self):
        self.as_bearer("POST", f"/api/v2/workspaces/ws-{self.id}/actions/lock")

    def anothers_lock(self):
        self.server.call("LOCK", f"/state/default/{self.name}", lock_info("theirs"))

    def unlock_page(self):
        """For the lock that the workspace has, as the console links to it."""
        (link,) = Visitor(self.server, self.server.operator).open(f"/app/default/{self.name}").links("Force-unlock")
        return link

    def grant_page(self):
        return "/admin/default/roles/remove?" + urlencode(self.old_grant())

    def download_url(self):
        current = self.as_bearer("GET", f"/api/v2/workspaces/ws-{self.id}/current-state-version")
        return current.data["attributes"]["hosted-state-download-url"]

    def upload_url(self, which):
        self.server.lock(f"ws-{self.id}")
        return self.server.announce(f"ws-{self.id}", STATE)[which]

    @functools.cached_property
    def state(self):
        """The id of one that is set aside."""
        self.server.send_state(f"ws-{self.id}", STATE)
        (found,) = self.server.set_aside(self.name)
        return found

    @functools.cached_property
    def remote(self):
        return RemoteWorkspace(self.server)

    @property
    def pool(self):
        return self.remote.pool.removeprefix("apool-")

    @property
    def webhook(self):
        self.server.call("POST", f"{OURS}/organizations/default/webhooks", self.new_webhook())
        return "hook"

    def new_webhook(self):
        # Never contacted: no workspace has that name.
        return {"name": "hook", "url": "https://203.0.113.9", "workspaces": "none"}

    @functools.cached_property
    def configuration(self):
        return self.server.call(
            "POST", f"/api/v2/workspaces/{self.remote.id}/configuration-versions", attributes(speculative=True)
        ).data

    def new_run(self):
        self.server.call("PUT", self.configuration["attributes"]["upload-url"], b"an archive")
        links = {"workspace": self.remote.id, "configuration-version": self.configuration["id"]}
        return related(attributes(), **links)

    @functools.cached_property
    def run(self):
        """A plan that waits for an agent. It is the caller's own, if they may start one."""
        return self.as_bearer("POST", "/api/v2/runs", self.new_run()).data["id"]

    def planned(self):
        self.run = self.remote.submit("")
        job = self.remote.claim(self.run, "plan")
        for file in ("plan-json", "plan-to-render", "review"):
            self.server.call("PUT", f"{OURS}/job/files/{file}", {}, token=job["token"])
        self.remote.finish(job)

    def applied(self):
        self.remote.finish(self.remote.job("apply"))
        self.name = self.remote.name

    def late_state(self):
        job = self.remote.job("apply")
        self.run = job["offer"]["run"]
        self.server.call("POST", f"/api/v2/workspaces/{self.remote.id}/actions/force-unlock")
        self.server.call("PUT", f"{OURS}/job/state", STATE, token=job["token"])

    @functools.cached_property
    def role(self):
        name = f"n{token_hex(6)}"
        self.server.call("PUT", f"{OURS}/organizations/default/roles/{name}", {})
        self.server.call("POST", f"{OURS}/organizations/default/roles/{name}/bundles", b"an archive")
        return name

    def join(self):
        token = self.server.call("POST", f"{OURS}/organizations/default/roles/{self.role}/tokens", {}).json()["token"]
        key = (
            generate_private_key(SECP256R1()).public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        )
        return {
            "organization": self.org,
            "role": self.role,
            "name": self.unused,
            "token": token,
            "public_key": key.decode(),
        }

    @functools.cached_property
    def node(self):
        self.server.call("POST", f"{OURS}/node/joins", self.join())
        return self.unused

    def report(self):
        return {"findings": []}

    @functools.cached_property
    def cluster(self):
        """One whose collector has reported."""
        made = self.server.call("POST", f"{OURS}/organizations/default/clusters/{self.unused}/tokens", {})
        self.server.call("POST", f"{OURS}/collector/reports", self.report(), token=made.json()["token"])
        return self.unused

    def create(self, path, request):
        """Gives the id of what that makes below /api/v2."""
        return self.server.call("POST", f"/api/v2/{path}", request).data["id"]

    @functools.cached_property
    def project(self):
        return self.create("organizations/default/projects", attributes(name=f"n{token_hex(6)}"))

    @functools.cached_property
    def team(self):
        """One that every member may see."""
        visible = attributes(name=f"n{token_hex(6)}", visibility="organization")
        return self.create("organizations/default/teams", visible)

    def new_membership(self):
        return attributes(email=f"{self.unused}@example.com")

    @functools.cached_property
    def membership(self):
        return self.create("organizations/default/organization-memberships", self.new_membership())

    def new_workspace_access(self):
        return related(attributes(access="read"), team=self.team, workspace=f"ws-{self.id}")

    @functools.cached_property
    def workspace_access(self):
        return self.create("team-workspaces", self.new_workspace_access())

    def new_project_access(self):
        return related(attributes(access="read"), team=self.team, project=self.project)

    @functools.cached_property
    def project_access(self):
        return self.create("team-projects", self.new_project_access())

    @functools.cached_property
    def varset(self):
        """One of the organization's, which the workspace gets."""
        made = self.create("organizations/default/varsets", attributes(name=f"n{token_hex(6)}"))
        self.server.call(
            "POST", f"/api/v2/varsets/{made}/relationships/workspaces", {"data": [{"id": f"ws-{self.id}"}]}
        )
        return made

    @property
    def set_variable(self):
        return self.create(f"varsets/{self.varset}/relationships/vars", attributes(key="a", value="b"))

    def set_form(self):
        visitor = Visitor(self.server, self.server.operator)
        return visitor.open(f"/admin/default/variable-sets/{self.varset}/edit").fields

    @functools.cached_property
    def source_name(self):
        """A second workspace."""
        name = f"n{token_hex(6)}"
        self.server.create_workspace(name)
        return name

    @property
    def source(self):
        return self.server.workspace(self.source_name)["id"]

    @functools.cached_property
    def trigger(self):
        return self.create(f"workspaces/ws-{self.id}/run-triggers", related(attributes(), sourceable=self.source))

    @functools.cached_property
    def notification(self):
        wanted = attributes(name="a", destination_type="slack", url=self.receiver)
        return self.create(f"workspaces/ws-{self.id}/notification-configurations", wanted)

    @functools.cached_property
    def module(self):
        """One that has the version 1.0.0."""
        name = f"n{token_hex(6)}"
        self.server.call("PUT", f"{OURS}/organizations/default/modules/{name}/aws/1.0.0", MODULE)
        return name

    @property
    def module_id(self):
        path = f"/api/v2/organizations/default/registry-modules/private/default/{self.module}/aws"
        return self.server.call("GET", path).data["id"]

    def module_download_url(self):
        path = f"/api/registry/v1/modules/default/{self.module}/aws/1.0.0/download"
        return self.server.call("GET", path).headers["x-terraform-get"]

    def module_upload_url(self):
        path = f"/api/v2/registry-modules/default/{self.module}/aws/versions"
        return self.server.call("POST", path, attributes(version="2.0.0")).data["links"]["upload"]

    def unsaved_state(self):
        return encrypted(self.remote.job("apply"), STATE)

    def log_url(self, kind, word):
        return self.server.call("GET", f"/api/v2/{kind}/{word}{self.run[3:]}").data["attributes"]["log-read-url"]

    def fill(self, pattern):
        pattern = re.sub(r"(run|plan|apply)-{id}", lambda part: part[1] + self.run[3:], pattern)
        pattern = re.sub(r"{name}/runs/run-{run}", lambda _: f"{self.remote.name}/runs/{self.run}", pattern)
        pattern = re.sub(r"cv-{id}", lambda _: self.configuration["id"], pattern)
        pattern = re.sub(r"at-{token}", lambda _: "at-" + self.remote.pool_token.split("_")[1], pattern)
        pattern = re.sub(r"(varset-.*)var-{variable}", lambda part: part[1] + self.set_variable, pattern)
        pattern = re.sub(rf"\b({'|'.join(IDS)})-{{\w+}}", lambda part: getattr(self, IDS[part[1]]), pattern)
        pattern = pattern.replace("ws-{source}", "{source}").replace("{provider}/{version}", "{provider}/1.0.0")
        return re.sub(r"{(\w+)}", lambda part: getattr(self, part[1]), pattern)
