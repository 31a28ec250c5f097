"""A server on which each page of the console has something to show, made without an engine."""

import json
import re

from harness.agents import RemoteWorkspace, archive_of
from harness.backend import state_bytes
from harness.scene import Scene, related
from harness.server import OURS, attributes, lock_info

OUR_ORG = f"{OURS}/organizations/default"


def resource(name, *dependencies, key=None, **values):
    instance = {
        "schema_version": 0,
        "attributes": values,
        "dependencies": [f"terraform_data.{one}" for one in dependencies],
    }
    return {
        "mode": "managed",
        "type": "terraform_data",
        "name": name,
        "provider": 'provider["terraform.io/builtin/terraform"]',
        "instances": [instance if key is None else instance | {"index_key": key}],
    }


def state_with(resources, serial=1, **outputs):
    return json.loads(state_bytes(serial, **outputs)) | {"resources": resources}


def finding(name, text="a text", severity="high"):
    texts = dict.fromkeys(("title", "fix", "subject", "detail"), text)
    thing = {"kind": "Deployment", "namespace": "shop", "name": name}
    return {"id": name, "check": "pod.privileged", "severity": severity, "object": thing} | texts


def report(server, cluster, findings):
    token = server.call("POST", f"{OUR_ORG}/clusters/{cluster}/tokens", {}).json()["token"]
    server.call("POST", f"{OURS}/collector/reports", {"findings": findings}, token=token)


def planned_run(remote, text="a text"):
    """A run that waits to be confirmed, with `text` in its message, its log and a real review. Gives its id."""
    server = remote.server

    def change(name, action, after):
        sides = {"actions": [action], "before": {"input": "before"}, "after": after}
        return {"address": f"terraform_data.{name}", "mode": "managed", "type": "terraform_data", "change": sides}

    changes = [change("kept", "update", {"input": text}), change("gone", "delete", None)]
    plan = json.dumps({"format_version": "1.2", "resource_changes": changes}).encode()
    review = server.shell.run("review", "--format", "json", "-", stdin=plan).stdout
    colours = "".join(f"\x1b[{code}m{text}\x1b[0m\n" for code in (1, 4, *range(30, 38), *range(90, 98)))

    run = remote.submit("", message=text.splitlines()[0])
    token = remote.claim(run, "plan")["token"]
    server.call("POST", f"{OURS}/job/progress", colours.encode(), token=token)
    for file, body in (("plan", b"a plan"), ("review", review)):
        server.call("PUT", f"{OURS}/job/files/{file}", body, token=token)
    planned = {"has_changes": True, "verdict": "major", "change": 1, "destroy": 1}
    server.call("POST", f"{OURS}/job/outcome", {"ending": "succeeded", "planned": planned}, token=token)
    return run


def publish(server, module, version, text="a text"):
    """`module` is NAME/PROVIDER."""
    quoted = json.dumps(text)
    main = f"""
        variable "needed" {{
          type        = map(string)
          description = {quoted}
        }}
        variable "optional" {{ default = {quoted} }}
        output "result" {{
          value       = var.needed
          description = {quoted}
        }}
    """
    files = {"main.tf": main, "README.md": f"# A module\n\n{text}\n"}
    server.call("PUT", f"{OUR_ORG}/modules/{module}/{version}", archive_of(files))


def furnish_organization(remote, text):
    """Gives the workspace a project, a team, a variable set and a notification, beside a module and an import."""
    server = remote.server
    create = Scene(server, None).create
    project = create("organizations/default/projects", attributes(name="Payments", description=text))
    tags = {"data": [{"attributes": {"key": "owner", "value": text}}]}
    server.call("PATCH", f"/api/v2/projects/{project}/tag-bindings", tags)
    server.call("PATCH", f"/api/v2/workspaces/{remote.id}", related(attributes(), project=project))

    wanted = attributes(name="Platform", visibility="organization", organization_access={"manage-modules": True})
    team = create("organizations/default/teams", wanted)
    server.call("POST", f"/api/v2/teams/{team}/relationships/users", {"data": [{"id": f"group:{text}"}]})
    server.grant("team:Platform", "write", "project:Payments")

    varset = create("organizations/default/varsets", attributes(name=text, description=text, priority=True))
    server.call("POST", f"/api/v2/varsets/{varset}/relationships/projects", {"data": [{"id": project}]})
    create(f"varsets/{varset}/relationships/vars", attributes(key="shared", value=text, description=text))
    unused = create("organizations/default/varsets", attributes(name="Imported"))
    create(f"varsets/{unused}/relationships/vars", attributes(key="awaited", sensitive=True, value_missing=True))

    wanted = attributes(name=text, destination_type="slack", url=server.url, enabled=False)
    create(f"workspaces/{remote.id}/notification-configurations", wanted)
    for version in ("1.0.0", "1.1.0"):
        publish(server, "network/aws", version, text)
    left_over = [{"what": text, "why": text, "remedy": text, "is_failure": True}]
    server.call("PUT", f"{OUR_ORG}/import", {"source": text, "left_over": left_over})


def furnish(server, text):
    """Puts `text` wherever free text can go. Gives the workspace that has a state, a lock, variables and runs.

    Workload identity has something to show only if the server has the options `harness.scene.ISSUING`.
    """
    remote = RemoteWorkspace(server)
    name, workspace = remote.name, f"/api/v2/workspaces/{remote.id}"
    furnish_organization(remote, text)
    server.call("PATCH", workspace, attributes(description=text))
    server.call("PATCH", f"{workspace}/tag-bindings", {"data": [{"attributes": {"key": "team", "value": text}}]})
    server.write(name, state_with([resource("base", input="before"), resource("gone")], plain="before"))
    resources = [resource("base", input=text, nested={text: [text]}), resource("keyed", "base", key=text, **{text: 1})]
    server.write(name, state_with([*resources, resource(text, "keyed")], 2, plain=text, **{text: "a value"}))
    server.call("POST", f"{workspace}/vars", attributes(key="plain", value=text, description=text))
    server.call("POST", f"{workspace}/vars", attributes(key="hidden", value="a sensitive value", sensitive=True))
    writer = server.token(text, "write", name)
    server.send_state(remote.id, state_bytes(3), token=writer)
    remote.finish(remote.job("apply"))
    planned_run(remote, text)
    remote.submit("", speculative=True)
    server.call("LOCK", f"/state/default/{name}", lock_info(text, text), token=writer)

    server.call("PUT", f"{OURS}/agents/an-agent", {"name": text, "accepts": ["plan"]}, token=remote.pool_token)
    server.call("POST", f"{OUR_ORG}/tokens", {"name": "described", "description": text})
    server.token("departed", "read")
    server.admin("user", "remove", "departed")
    scene = Scene(server, None)
    server.call("POST", f"{OURS}/node/joins", scene.join())
    server.call("POST", f"{OUR_ORG}/roles/{scene.role}/bundles", b"a second archive")
    server.call("POST", f"{OUR_ORG}/webhooks", scene.new_webhook())
    report(server, "prod", [finding(f"{text} {one}", text, one) for one in ("low", "medium", "high", "critical")])
    follower = server.create_workspace(f"{name}-unlocked")
    scene.create(f"workspaces/{follower}/run-triggers", related(attributes(), sourceable=remote.id))
    return remote


def kind_of(path):
    """The same for two paths that differ only in ids and in their queries."""
    return re.sub(r"[0-9a-f]{12,}|(?<=-)\w{16}\b", "ID", path.split("?")[0])
