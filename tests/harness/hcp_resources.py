"""What an organization of HCP Terraform holds, in the shapes that HCP's API docs give. hcp.py serves it.

Each builder takes further attributes as keywords, in which underscores become hyphens, and returns a Record.
"""

import contextlib
import io
import itertools
import json
import secrets
import tarfile
from datetime import UTC, datetime, timedelta

ORGANIZATION_ACCESS = """manage-policies manage-policy-overrides manage-run-tasks manage-workspaces manage-vcs-settings
    manage-agent-pools manage-providers manage-modules manage-projects read-projects read-workspaces manage-membership
    manage-teams manage-organization-access access-secret-teams"""

# What each level of access implies. The row for `custom` holds its defaults.
_GRANTS = ("runs", "variables", "state-versions", "sentinel-mocks")
_WORKSPACE_GRANTS = (*_GRANTS, "workspace-locking", "run-tasks")
_WORKSPACE_LEVELS = {
    "read": ("read", "read", "read", "none", False, False),
    "plan": ("plan", "read", "read", "none", False, False),
    "write": ("apply", "write", "write", "read", True, False),
    "admin": ("apply", "write", "write", "read", True, True),
    "custom": ("read", "none", "none", "none", False, False),
}
_PROJECT_GRANTS = ("settings", "teams", *_GRANTS, "locking", "run-tasks", "create", "delete", "move")
_PROJECT_LEVELS = {
    "read": ("read", "none", *_WORKSPACE_LEVELS["read"], False, False, False),
    "write": ("read", "none", *_WORKSPACE_LEVELS["write"], False, False, False),
    "maintain": ("read", "none", *_WORKSPACE_LEVELS["admin"], True, True, False),
    "admin": ("delete", "manage", *_WORKSPACE_LEVELS["admin"], True, True, True),
    "custom": ("read", "none", *_WORKSPACE_LEVELS["custom"], False, False, False),
}

# For each type: how its ids start, where its `self` link leads, and its attributes, by their default values.
_NOW = object()
_TYPES = {
    "organizations": ("org", "organizations/{id}", [
        (_NOW, "created-at"),
        (None, "session-timeout session-remember plan-expires-at owners-team-saml-role-id"),
        (True, "aggregated-commit-status-enabled speculative-plan-management-enabled fair-run-queuing-enabled"),
        (False, """plan-expired plan-is-trial plan-is-enterprise cost-estimation-enabled allow-force-delete-workspaces
            send-passing-statuses-for-untriggered-speculative-plans saml-enabled two-factor-conformant
            assessments-enforced"""),
        ("password", "collaborator-auth-policy"), ("remote", "default-execution-mode"),
    ]),
    "users": ("user", "users/{id}", [(False, "is-service-account v2-only"), ("tfc", "auth-method")]),
    "organization-memberships": ("ou", None, [("active", "status")]),
    "teams": ("team", "teams/{id}", [
        (None, "sso-team-id"), ("secret", "visibility"), (True, "allow-member-token-management"),
    ]),
    "team-workspaces": ("tws", "team-workspaces/{id}", []),
    "team-projects": ("tprj", "team-projects/{id}", []),
    "projects": ("prj", "projects/{id}", [(None, "description auto-destroy-activity-duration")]),
    "agent-pools": ("apool", "agent-pools/{id}", [(_NOW, "created-at"), (0, "agent-count")]),
    "workspaces": ("ws", "organizations/{organization}/workspaces/{name}", [
        (_NOW, "created-at updated-at latest-change-at"),
        (None, """auto-destroy-at auto-destroy-activity-duration working-directory description source-name source-url
            apply-duration-average plan-duration-average policy-check-failures run-failures workspace-kpis-runs-count
            last-assessment-result-at"""),
        (True, "allow-destroy-plan speculative-enabled structured-run-output-enabled file-triggers-enabled"),
        (False, "auto-apply auto-apply-run-trigger locked queue-all-runs global-remote-state assessments-enabled"),
        ([], "trigger-prefixes trigger-patterns tag-names"),
        ("default", "environment"), ("", "locked-reason"), ("1.9.8", "terraform-version"), (0, "resource-count"),
        ("tfe-api", "source"), ({"is-destroyable": True}, "actions"),
    ]),
    "runs": ("run", "runs/{id}", [
        (_NOW, "created-at"), (None, "canceled-at target-addrs replace-addrs"), (True, "has-changes refresh"),
        (False, "auto-apply allow-empty-apply allow-config-generation is-destroy plan-only refresh-only save-plan"),
        ("applied", "status"), ("tfe-api", "source"), ("manual", "trigger-reason"), ([], "variables"),
        ({}, "status-timestamps"),
        (dict.fromkeys(("is-cancelable", "is-confirmable", "is-discardable", "is-force-cancelable"), False), "actions"),
    ]),
    "state-versions": ("sv", "state-versions/{id}", [
        (None, """hosted-state-upload-url hosted-json-state-download-url hosted-json-state-upload-url vcs-commit-sha
            vcs-commit-url"""),
        ("finalized", "status"), (False, "intermediate"), (True, "resources-processed"), ({}, "modules providers"),
        ([], "resources"), (0, "billable-rum-count"),
    ]),
    "vars": ("var", "vars/{id}", [(None, "description"), (False, "sensitive hcl"), ("terraform", "category")]),
    "varsets": ("varset", None, [(_NOW, "updated-at"), ("", "description"), (False, "global priority")]),
    "run-triggers": ("rt", "run-triggers/{id}", [(_NOW, "created-at")]),
    "notification-configurations": ("nc", "notification-configurations/{id}", [
        (_NOW, "created-at updated-at"), (False, "enabled"), (None, "token"), ([], "triggers delivery-responses"),
    ]),
    "registry-modules": (
        "mod", "organizations/{organization}/registry-modules/{registry-name}/{namespace}/{name}/{provider}",
        [(_NOW, "created-at updated-at"), ("setup_complete", "status"), ([], "version-statuses")],
    ),
    "registry-providers": (
        "prov", "organizations/{organization}/registry-providers/{registry-name}/{namespace}/{name}",
        [(_NOW, "created-at updated-at"), ("private", "registry-name")],
    ),
    "policy-sets": ("polset", "policy-sets/{id}", [
        (_NOW, "created-at updated-at"), (None, "description"), ("sentinel", "kind"), ("latest", "policy-tool-version"),
        (False, "global agent-enabled overridable versioned"),
    ]),
    "policies": ("pol", "policies/{id}", [
        (_NOW, "updated-at"), (None, "description"), ("sentinel", "kind"), ("advisory", "enforcement-level"),
    ]),
    "tasks": ("task", "tasks/{id}", [
        ("task", "category"), (None, "description hmac-key"), (True, "enabled"),
        ({"enabled": False, "stages": [], "enforcement-level": "advisory"}, "global-configuration"),
    ]),
    "ssh-keys": ("sshkey", "ssh-keys/{id}", []),
    "oauth-clients": ("oc", None, [
        (_NOW, "created-at"), (None, "name key rsa-public-key"), (True, "organization-scoped"),
        ("github", "service-provider"), ("GitHub", "service-provider-display-name"),
        ("https://git.example.com", "http-url"), ("https://git.example.com/api", "api-url"),
    ]),
}  # fmt: skip

_PERMISSIONS = {
    "organizations": """update destroy access-via-teams create-module create-team create-workspace manage-users
        manage-subscription manage-sso update-oauth update-sentinel update-ssh-keys update-api-token traverse
        start-trial update-agent-pools manage-tags manage-public-modules manage-public-providers manage-run-tasks
        read-run-tasks create-provider create-project""",
    "users": "create-organizations change-email change-username",
    "teams": "update-membership destroy update-organization-access update-api-token update-visibility",
    "projects": "update destroy create-workspace",
    "workspaces": """update destroy queue-run read-variable update-variable read-state-versions read-state-outputs
        create-state-versions queue-apply lock unlock force-unlock read-settings manage-tags manage-run-tasks
        force-delete manage-assessments read-assessment-results queue-destroy""",
    "runs": "apply cancel comment discard force-execute force-cancel override-policy-check",
    "registry-modules": "delete resync retry",
    "registry-providers": "delete",
}


def _hyphens(keywords):
    """A trailing underscore is dropped, so that `global_` can be written."""
    return {name.rstrip("_").replace("_", "-"): value for name, value in keywords.items()}


def _stamp(moment):
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _repository(given):
    """`given` is an identifier, or a dictionary that holds one."""
    given = {"identifier": given} if isinstance(given, str) else _hyphens(given)
    return {
        "branch": "",
        "ingress-submodules": False,
        "tags-regex": None,
        "display-identifier": given["identifier"],
        "oauth-token-id": "ot-0000000000000001",
        "webhook-url": "https://hcp.example.com/webhooks/vcs/1",
        "repository-http-url": f"https://git.example.com/{given['identifier']}",
        "service-provider": "github",
    } | given


def _archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"./{name}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


class Record:
    """One resource, which a test may change at any time.

    `record["auto-apply"]` is an attribute. `record.related["project"]` is a Record, a list of them, or None. Either may
    be a function, for a value that follows from others. A `hidden` record is one that the token may not see.
    """

    def __init__(self, type, id, attributes, related=None, link=None):
        self.type, self.id, self.attributes, self.related, self.link = type, id, attributes, related or {}, link
        self.hidden = False

    def __getitem__(self, name):
        value = self.attributes[name]
        return value() if callable(value) else value

    def __setitem__(self, name, value):
        self.attributes[name] = value

    def __repr__(self):
        return f"<{self.id} {self.attributes.get('name', '')}>"

    def follow(self, name):
        value = self.related.get(name)
        return value() if callable(value) else value


class Organization:
    """Starts as a new one does: with `default_project`, and with the team `owners`, whose one member is `account`."""

    def __init__(self, name):
        self.name = name
        self.records = []
        self._minutes = itertools.count()
        self.organization = self._add(
            "organizations", {"name": name, "email": "owners@example.com"}, {"default-agent-pool": None}
        )
        self.organization["external-id"], self.organization.id = self.organization.id, name
        self.account = self.add_user("importer")
        self.owners = self.add_team("owners", [self.account], ORGANIZATION_ACCESS.split())
        self.default_project = self.add_project("Default Project")
        self._runner = self.add_user(f"api-org-{name}", status=None, is_service_account=True)

    def all(self, type, **related):
        """The records of a type that the token may see, oldest first. A keyword names a record that they refer to."""

        def refers(record, name, target):
            found = record.follow(name)
            return target in found if isinstance(found, list) else found is target

        seen = (record for record in self.records if record.type == type and not record.hidden)
        return [record for record in seen if all(refers(record, *pair) for pair in _hyphens(related).items())]

    def remove(self, record):
        """Takes it out of every list of related records too."""
        self.records.remove(record)
        for other in self.records:
            for related in other.related.values():
                if isinstance(related, list) and record in related:
                    related.remove(record)

    def _now(self):
        return _stamp(datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=next(self._minutes)))

    def _add(self, type, attributes, related=None, given=None):
        prefix, link, defaults = _TYPES[type]
        now, values = self._now(), {}
        for value, names in defaults:
            values |= {name: now if value is _NOW else json.loads(json.dumps(value)) for name in names.split()}
        if type in _PERMISSIONS:
            values["permissions"] = {f"can-{action}": True for action in _PERMISSIONS[type].split()}
        values |= attributes | _hyphens(given or {})
        record = Record(type, f"{prefix}-{secrets.token_hex(8)}", values, related, link)
        self.records.append(record)
        return record

    def _add_owned(self, type, attributes, related=None, given=None):
        return self._add(type, attributes, {"organization": self.organization} | (related or {}), given)

    def add_user(self, username, email=None, status="active", **more):
        """`status` is that of its `.membership`: active, invited, or None for a user who has none."""
        values = {"username": username, "email": email or f"{username}@example.com"}
        values["avatar-url"] = "https://avatars.example.com/blank"
        values["two-factor"] = {"enabled": False, "verified": False}
        user = self._add("users", values, given=more)
        related = {"user": user, "teams": lambda: [team for team in self.all("teams") if user in team.members]}
        user.membership = status and self._add_owned("organization-memberships", {"status": status}, related)
        return user

    def add_team(self, name, members=(), organization_access=(), **more):
        """`.members` is a list of users. `organization_access` lists what is granted, such as "manage-workspaces"."""
        access = dict.fromkeys(ORGANIZATION_ACCESS.split(), False) | dict.fromkeys(organization_access, True)

        def users():
            return [user for user in team.members if not user.membership or user.membership["status"] == "active"]

        values = {"name": name, "organization-access": access, "users-count": lambda: len(users())}
        related = {"users": users, "organization-memberships": lambda: [u.membership for u in users() if u.membership]}
        team = self._add("teams", values, related, more)
        team.members = list(members)
        return team

    def add_team_access(self, team, target, access, **grants):
        """To a workspace or a project. `grants` are for `custom`, such as runs="apply"."""
        if target.type == "workspaces":
            values = {"access": access} | dict(zip(_WORKSPACE_GRANTS, _WORKSPACE_LEVELS[access], strict=True))
            return self._add("team-workspaces", values, {"team": team, "workspace": target}, grants)
        inner = dict(zip(_PROJECT_GRANTS, _PROJECT_LEVELS[access], strict=True)) | _hyphens(grants)
        outer = {name: inner.pop(name) for name in ("settings", "teams")}
        values = {"access": access, "project-access": outer, "workspace-access": inner}
        return self._add("team-projects", values, {"team": team, "project": target})

    def _tag(self, record, tags):
        def bindings(type, owners):
            found = {}
            for owner in filter(None, owners):
                for key, value in owner.tags.items():
                    id = f"tb-{record.id}-{key}" if type == "tag-bindings" else f"{record.id}-{key}"
                    found[key] = Record(type, id, {"key": key, "value": value})
                    found[key].inherited_from = owner if owner is not record else None
                    if type == "tag-bindings":
                        found[key]["created-at"] = self.organization["created-at"]
            return list(found.values())

        record.tags = dict(tags or {})
        record.related["tag-bindings"] = lambda: bindings("tag-bindings", [record])
        record.related["effective-tag-bindings"] = lambda: bindings(
            "effective-tag-bindings", [record.follow("project"), record]
        )
        return record

    def add_project(self, name, tags=None, **more):
        """`.tags` is a dictionary."""
        values = {
            "name": name,
            "workspace-count": lambda: len(self.all("workspaces", project=project)),
            "team-count": lambda: len(self.all("team-projects", project=project)),
        }
        project = self._add_owned("projects", values, given=more)
        return self._tag(project, tags)

    def add_agent_pool(self, name, allowed_workspaces=None, **more):
        related = {
            "workspaces": lambda: self.all("workspaces", agent_pool=pool),
            "allowed-workspaces": list(allowed_workspaces or ()),
        }
        values = {"name": name, "organization-scoped": allowed_workspaces is None}
        pool = self._add("agent-pools", values, related, more)
        return pool

    def add_workspace(
        self, name, project=None, tags=None, agent_pool=None, vcs_repo=None, ssh_key=None, consumers=(), **more
    ):
        """`.tags` is a dictionary, and flat tags are `tag_names`. `.consumers` lists who may read its state."""

        def current():
            states = self.states(workspace)
            return next(
                (state for state in states if state["status"] == "finalized" and not state["intermediate"]), None
            )

        values = {
            "name": name,
            "execution-mode": "agent" if agent_pool else "remote",
            "operations": lambda: workspace["execution-mode"] != "local",
            "setting-overwrites": dict.fromkeys(
                ("execution-mode", "agent-pool"), bool(agent_pool or "execution_mode" in more)
            ),
            "vcs-repo": vcs_repo and _repository(vcs_repo),
            "vcs-repo-identifier": lambda: (workspace["vcs-repo"] or {}).get("identifier"),
        }
        related = dict.fromkeys(
            ("current-run", "latest-run", "current-configuration-version", "readme", "current-assessment-result")
        ) | {
            "project": project or self.default_project,
            "agent-pool": agent_pool,
            "outputs": [],
            "current-state-version": current,
            "vars": lambda: self.all("vars", configurable=workspace),
        }
        workspace = self._add_owned("workspaces", values, related | ({"ssh-key": ssh_key} if ssh_key else {}), more)
        workspace.consumers = list(consumers)
        return self._tag(workspace, tags)

    def lock(self, workspace, holder, reason=""):
        """The holder is a user, a team or a run."""
        workspace.related["locked-by"] = holder
        workspace.attributes |= {"locked": True, "locked-reason": reason}

    def unlock(self, workspace):
        """As in HCP, the last intermediate state becomes the current one."""
        workspace.attributes |= {"locked": False, "locked-reason": ""}
        workspace.related.pop("locked-by", None)
        for state in [state for state in self.states(workspace) if state["status"] == "finalized"][:1]:
            state["intermediate"] = False

    def add_run(self, workspace, author=None, message="Triggered via API", **more):
        related = {"workspace": workspace, "created-by": author, "configuration-version": None}
        return self._add("runs", {"message": message}, related, more)

    def states(self, workspace):
        """Newest first."""
        return sorted(self.all("state-versions", workspace=workspace), key=lambda state: state["created-at"])[::-1]

    def add_state(self, workspace, content, created=None, author=None, run=None, **more):
        """`.content` is bytes. Without `created`, it is the newest. What a run wrote has an internal user as author."""
        state = {}
        with contextlib.suppress(ValueError):
            state |= json.loads(content)
        if not created:
            times = [self._now(), *(earlier["created-at"] for earlier in self.states(workspace))]
            created = datetime.fromisoformat(max(times)) + timedelta(seconds=1)
        values = {
            "created-at": _stamp(created),
            "size": len(content),
            "serial": state.get("serial", 0),
            "state-version": state.get("version"),
            "terraform-version": state.get("terraform_version"),
        }
        author = author or (self._runner if run else self.account)
        related = {"workspace": workspace, "created-by": author, "run": run, "outputs": []}
        version = self._add("state-versions", values, related, more)
        version.content = content
        return version

    def add_variable(self, owner, key, value, **more):
        """To a workspace or a variable set. The value of a sensitive one is kept here, and served as null."""
        values = {"key": key, "value": value}
        if owner.type == "varsets":
            return self._add("vars", values | {"created-at": self._now(), "description": ""}, {"varset": owner}, more)
        variable = self._add("vars", values | {"version-id": secrets.token_hex(18)}, {"configurable": owner}, more)
        variable.link = f"workspaces/{owner.id}/vars/{{id}}"
        return variable

    def _count(self, record, **relations):
        for noun, relation in relations.items():
            record[f"{noun}-count"] = lambda relation=relation: len(record.follow(relation))
        return record

    def add_variable_set(self, name, workspaces=(), projects=(), parent=None, **more):
        """`parent` is the project that owns it, if one does. A global one is `global_=True`."""
        related = {"workspaces": list(workspaces), "projects": list(projects), "parent": parent or self.organization}
        related["vars"] = lambda: self.all("vars", varset=varset)
        varset = self._add_owned("varsets", {"name": name}, related, more)
        return self._count(varset, var="vars", workspace="workspaces", project="projects")

    def add_trigger(self, source, workspace):
        """An apply in `source` starts a run in `workspace`."""
        values = {"workspace-name": lambda: workspace["name"], "sourceable-name": lambda: source["name"]}
        return self._add("run-triggers", values, {"workspace": workspace, "sourceable": source})

    def add_notification(self, workspace, name, destination_type="generic", url=None, users=(), **more):
        """The types are generic, slack, microsoft-teams and email. As in HCP, it is not `enabled` by default."""
        related = {"subscribable": workspace} | ({"users": list(users)} if destination_type == "email" else {})
        values = {"name": name, "destination-type": destination_type, "url": url}
        return self._add("notification-configurations", values, related, more)

    def add_module(self, name, provider, versions=None, public_namespace=None, vcs_repo=None, **more):
        """`versions` gives each version's files. A module with a `public_namespace` only points to a public one."""
        values = {"name": name, "provider": provider, "namespace": public_namespace or self.name}
        values["registry-name"] = "public" if public_namespace else "private"
        values |= {"vcs-repo": _repository(vcs_repo)} if vcs_repo else {}
        module = self._add_owned("registry-modules", values, given=more)
        module.archives = {}
        for version, files in (versions or {}).items():
            self.add_module_version(module, version, files)
        return module

    def add_module_version(self, module, version, files=None, status="ok"):
        """`files` is a dictionary of texts, or an archive's bytes. `module.archives[version]` holds what is served."""
        module.archives[version] = files if isinstance(files, bytes) else _archive(files or {})
        entry = {"version": version, "status": status}
        module["version-statuses"].insert(0, entry)
        return entry

    def add_provider(self, name, **more):
        return self._add_owned("registry-providers", {"name": name, "namespace": self.name}, given=more)

    def add_policy(self, name, **more):
        def enforce():
            suffix = "rego" if policy["kind"] == "opa" else "sentinel"
            return [{"path": f"{name}.{suffix}", "mode": policy["enforcement-level"]}]

        related = {"policy-sets": lambda: self.all("policy-sets", policies=policy)}
        policy = self._add_owned("policies", {"name": name, "enforce": enforce}, related, more)
        return self._count(policy, **{"policy-set": "policy-sets"})

    def add_policy_set(self, name, policies=(), workspaces=(), projects=(), exclusions=(), vcs_repo=None, **more):
        """One with a repository is versioned, and lists no policies."""
        values = {"name": name}
        related = {"workspaces": list(workspaces), "projects": list(projects), "workspace-exclusions": list(exclusions)}
        if vcs_repo:
            values |= {"versioned": True, "vcs-repo": _repository(vcs_repo), "policies-path": None}
        else:
            values["policy-count"] = lambda: len(related["policies"])
            related["policies"] = list(policies)
        return self._count(self._add_owned("policy-sets", values, related, more), workspace="workspaces")

    def add_run_task(self, name, url="https://scanner.example.com/task", **more):
        return self._add_owned("tasks", {"name": name, "url": url}, {"tasks": []}, more)

    def add_ssh_key(self, name):
        return self._add("ssh-keys", {"name": name})

    def add_oauth_client(self, **more):
        path = f"/auth/{secrets.token_hex(16)}"
        values = {"callback-url": f"https://hcp.example.com{path}/callback", "connect-path": path}
        return self._add_owned("oauth-clients", values, {"projects": [], "oauth-tokens": [], "agent-pool": None}, more)
