"""The requests that terraform-provider-tfe 0.80 makes, and the state that it makes of the answers.

It follows the provider and go-tfe, and not tfkeep's server. Names have underscores, as in a configuration.
A resource's state is a dict, and `read` gives None where the provider would forget the resource.
"""

import re
from typing import ClassVar
from urllib.parse import urlencode

JSON_API = "application/vnd.api+json"
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")

# What go-tfe decodes each attribute as. Another JSON type is an error, and a missing one is Go's zero.
_KINDS = {
    bool: """allow_destroy_plan assessments_enabled auto_apply auto_apply_run_trigger file_triggers_enabled locked
        global_remote_state project_remote_state operations queue_all_runs speculative_enabled hcl sensitive global
        structured_run_output_enabled priority enabled no_code organization_scoped allow_member_token_management
        workspace_locking run_tasks policy_overrides assessments_enforced allow_force_delete_workspaces enforce_hyok
        speculative_plan_management_enabled user_tokens_enabled stacks_enabled max_ttl_enabled""",
    str: """name description execution_mode source_name source_url terraform_version working_directory key value email
        category username sso_team_id visibility access url token destination_type provider namespace registry_name
        external_id collaborator_auth_policy owners_team_saml_role_id output_type status locked_reason""",
    int: "resource_count users_count agent_count session_timeout session_remember",
    list: "tag_names trigger_prefixes trigger_patterns triggers email_addresses version_statuses",
    dict: "permissions setting_overwrites organization_access project_access workspace_access vcs_repo test_config",
}
KINDS = {name: kind for kind, names in _KINDS.items() for name in names.split()}

# The generated client reads any other word as none.
_WORDS = {
    "execution_mode": "remote local agent", "visibility": "secret organization", "runs": "read plan apply",
    "access": "read plan write maintain admin custom", "variables": "none read write", "sentinel_mocks": "none read",
    "state_versions": "none read-outputs read write", "settings": "read update delete", "teams": "none read manage",
}  # fmt: skip

# The types that each relationship may have. A list stands for a relationship to many.
RELATIONSHIPS = {
    "organization": "organizations", "project": "projects", "default_project": "projects", "team": "teams",
    "agent_pool": "agent-pools", "default_agent_pool": "agent-pools", "user": "users", "created_by": "users",
    "workspace": "workspaces", "configurable": "workspaces", "sourceable": "workspaces", "subscribable": "workspaces",
    "varset": "varsets", "parent": "projects organizations", "inherited_from": "projects", "current_run": "runs",
    "current_state_version": "state-versions", "configuration_version": "configuration-versions", "plan": "plans",
    "apply": "applies", "workspaces": ["workspaces"], "allowed_workspaces": ["workspaces"], "users": ["users"],
    "excluded_workspaces": ["workspaces"], "projects": ["projects"], "allowed_projects": ["projects"], "vars": ["vars"],
    "teams": ["teams"], "organization_memberships": ["organization-memberships"], "outputs": ["workspace-outputs"],
    "effective_tag_bindings": ["effective-tag-bindings"], "tag_bindings": ["tag-bindings"], "tags": ["tags"],
}  # fmt: skip


class Refused(Exception):
    """An error that the provider would show."""


class NotFound(Refused):
    pass


def renamed(values, old, new):
    if not isinstance(values, dict):
        return values
    return {name.replace(old, new): renamed(value, old, new) for name, value in values.items()}


class Node(dict):
    """A decoded resource. A relationship has the attributes of what is included, and else only an id."""

    def __init__(self, data, included, depth=0):
        super().__init__(id=data["id"], kind=data["type"], links=data.get("links", {}))
        assert isinstance(data["id"], str)
        for name, value in data.get("attributes", {}).items():
            name = name.replace("-", "_")
            if value is None:
                continue
            if name == "value" and "outputs" in data["type"]:
                self[name] = value
                continue
            assert type(value) is KINDS.get(name, type(value)), f"{name} in {data}"
            assert not name.endswith("_at") or TIME.fullmatch(value), f"{name} in {data}"
            self[name] = renamed(value, "-", "_")
        for part in (self, self["project_access"], self["workspace_access"]):
            for name in _WORDS.keys() & part.keys() if data["type"] != "runs" else ():
                assert part[name] in _WORDS[name].split(), f"{name} in {data}"
        for name, link in data.get("relationships", {}).items() if depth < 2 else ():
            name, link = name.replace("-", "_"), link.get("data")
            if link is None:
                continue
            is_many = isinstance(RELATIONSHIPS[name], list)
            assert isinstance(link, list) == is_many, f"{name} in {data}"
            links = link if is_many else [link]
            kinds = RELATIONSHIPS[name] if is_many else RELATIONSHIPS[name].split()
            assert all(one["type"] in kinds for one in links), f"{name} in {data}"
            nodes = [Node(included.get((one["type"], one["id"]), one), included, depth + 1) for one in links]
            self[name] = nodes if is_many else nodes[0]

    def __missing__(self, name):
        return [] if isinstance(RELATIONSHIPS.get(name), list) else KINDS.get(name, lambda: None)()

    def pick(self, *names):
        return {name: self[name] for name in names}

    def ids(self, name):
        return {one["id"] for one in self[name]}

    def id_of(self, name):
        return self[name]["id"] if self[name] else ""


def links(kind, ids):
    return [{"type": kind, "id": one} for one in sorted(ids)]


def link(kind, one):
    return {"type": kind, "id": one} if one else None


def plain_tags(names):
    return [{"type": "tags", "attributes": {"name": name}} for name in sorted(names)]


def bindings(tags):
    return [{"type": "tag-bindings", "attributes": {"key": k} | ({"value": v} if v else {})} for k, v in tags.items()]


def tags_in(nodes):
    return {one["key"]: one["value"] for one in nodes}


def only(config, *names):
    return {name: config[name] for name in names if name in config}


def document(kind, attributes=None, **relationships):
    """A relationship that is None is left out."""
    related = {name.replace("_", "-"): {"data": one} for name, one in relationships.items() if one is not None}
    parts = {"attributes": renamed(attributes, "_", "-"), "relationships": related}
    return {"type": kind} | {name: part for name, part in parts.items() if part}


class Provider:
    """Is configured with a server and a default organization."""

    def __init__(self, server, organization):
        self.server, self.organization, self.home = server, organization, f"organizations/{organization}"

    def send(self, method, path, data=None, query=None):
        """Gives the whole answer, if there is one."""
        target = f"/api/v2/{path}" + (f"?{urlencode(query)}" if query else "")
        body = None if data is None else {"data": data}
        answer = self.server.request(method, target, body, headers={"Content-Type": JSON_API, "Accept": JSON_API})
        if answer.status >= 400:
            assert answer.status < 500, answer.text
            raise (NotFound if answer.status == 404 else Refused)(answer.status, answer.text, f"{method} {target}")
        assert not answer.body or answer.headers.get_content_type() in (JSON_API, "application/json")
        return answer.json() if answer.body else None

    @staticmethod
    def decode(answer):
        included = {(one["type"], one["id"]): one for one in answer.get("included", [])}
        data = answer["data"]
        return [Node(one, included) for one in data] if isinstance(data, list) else Node(data, included)

    def get(self, path, include=""):
        return self.decode(self.send("GET", path, query=include and {"include": include}))

    def save(self, method, path, kind, attributes=None, **relationships):
        node = self.decode(self.send(method, path, document(kind, attributes, **relationships)))
        assert node["kind"] == kind
        return node

    def list(self, path, query=None):
        """Every page. The first client compares the page with the total, and the second follows `next-page`."""
        nodes, page = [], {}
        while True:
            answer = self.send("GET", path, query=(query or {}) | page)
            nodes += self.decode(answer)
            pages = answer.get("meta", {}).get("pagination", {})
            assert bool(pages.get("next-page")) == (pages.get("current-page", 0) < pages.get("total-pages", 0))
            if not pages.get("next-page"):
                return nodes
            page = {"page[number]": pages["next-page"]}

    def named(self, collection, name, query=None):
        found = [one for one in self.list(f"{self.home}/{collection}", query) if one["name"] == name]
        assert found, f"{name} is not among the {collection}"
        return found[0]

    def team_named(self, name):
        return self.named("teams", name, {"filter[names]": name})

    def pool_named(self, name):
        return self.named("agent-pools", name, {"q": name, "page[size]": 100})

    def workspace_named(self, name, include=""):
        return self.get(f"{self.home}/workspaces/{name}", include)

    def member_with(self, email):
        query = {"include": "user", "filter[email]": email}
        [found] = self.list(f"{self.home}/organization-memberships", query)
        assert found["user"]["email"] == email
        return found

    def change_links(self, path, old, new, make):
        for method, items in (("POST", set(new) - set(old)), ("DELETE", set(old) - set(new))):
            if items:
                self.send(method, path, make(items))

    def consumers(self, workspace):
        path = f"workspaces/{workspace}/relationships/remote-state-consumers"
        return {one["id"] for one in self.list(path, {"page[size]": 100})}

    def change_consumers(self, workspace, old, new):
        path = f"workspaces/{workspace}/relationships/remote-state-consumers"
        self.change_links(path, old, new, lambda ids: links("workspaces", ids))


class Resource:
    """`write` creates it if `self.state` is empty, and else updates it. It may give an answer to take the state from.

    DEFAULTS has what the schema assumes for an attribute that is left out, unless that attribute is computed.
    """

    DEFAULTS: ClassVar = {}
    PATH = INCLUDE = ""

    def __init__(self, provider):
        self.api, self.state, self.id = provider, {}, None

    @property
    def path(self):
        return self.PATH.format(**self.config | {"id": self.id, "org": self.api.organization})

    def save(self, collection, kind, attributes=None, **relationships):
        method, path = ("PATCH", self.path) if self.state else ("POST", collection)
        node = self.api.save(method, path, kind, attributes, **relationships)
        self.id = node["id"]
        return node

    def changed(self, *names):
        return {name: value for name, value in only(self.config, *names).items() if value != self.state.get(name)}

    def apply(self, **config):
        """Checks that the result is as planned, and that a second plan is empty."""
        self.config = self.DEFAULTS | config
        if answer := self.write(self.config):
            assert only(self.state_of(answer), *self.config) == self.config, "an inconsistent result after apply"
        self.state = self.read()
        assert self.state is not None, "it is gone after apply"
        assert only(self.state, *self.config) == self.config, "the second plan is not empty"
        return self

    def read(self):
        try:
            return self.state_of(self.api.get(self.path, self.INCLUDE))
        except NotFound:
            return None

    def imported_ids(self):
        """What each form of import arrives at, other than one that takes the id as it is."""
        return []

    def delete(self):
        self.api.send("DELETE", self.path)


class Organization(Resource):
    PATH = "organizations/{id}"
    SENT: ClassVar = {
        "collaborator_auth_policy": "password", "allow_force_delete_workspaces": False, "enforce_hyok": False,
        "speculative_plan_management_enabled": True, "user_tokens_enabled": True, "max_ttl_enabled": False,
    }  # fmt: skip
    DEFAULTS = SENT | {"session_timeout": 0, "session_remember": 0, "owners_team_saml_role_id": ""}
    DEFAULTS |= {"assessments_enforced": False, "stacks_enabled": False}

    def write(self, config):
        if not self.state:
            self.save("organizations", "organizations", only(config, "name", "email"))
        given = {name: value for name, value in config.items() if value or name in self.SENT}
        self.api.save("PATCH", self.path, "organizations", given)

    def state_of(self, node):
        return node.pick(*self.config, "external_id") | {"default_project_id": node.id_of("default_project")}


class Workspace(Resource):
    PATH, INCLUDE = "workspaces/{id}", "effective_tag_bindings"
    SENT: ClassVar = {
        "allow_destroy_plan": True, "auto_apply_run_trigger": False, "file_triggers_enabled": True,
        "queue_all_runs": True, "speculative_enabled": True, "structured_run_output_enabled": True,
        "working_directory": "",
    }  # fmt: skip
    DEFAULTS = SENT | {"source_name": "", "source_url": "", "trigger_prefixes": [], "trigger_patterns": []}
    IF_CHANGED = ("auto_apply", "assessments_enabled", "description", "agent_pool_id", "execution_mode", "operations")

    def write(self, config):
        old, new = self.state, self.state | config
        given = only(new, "name", "global_remote_state", "terraform_version", *self.SENT)
        given |= self.changed(*self.IF_CHANGED)
        project = link("projects", self.changed("project_id").get("project_id"))
        related = {"project": project, "tag_bindings": bindings(new.get("tags", {})) or None}
        if not old:
            has_own = bool(only(config, "agent_pool_id", "execution_mode", "operations"))
            given["setting_overwrites"] = {"execution_mode": has_own, "agent_pool": has_own}
            given |= {name: config[name] for name in ("source_name", "source_url") if config[name]}
            related["tags"] = plain_tags(config.get("tag_names", ())) or None
        else:
            for name, overwrite in (("agent_pool_id", "agent_pool"), ("execution_mode", "execution_mode")):
                if name in given:
                    given["setting_overwrites"] = {overwrite: True}
            given |= {"auto_destroy_at": None, "trigger_prefixes": []}
            if not new["tags"]:
                self.api.send("PATCH", self.path, document("workspaces", tag_bindings=[]))
        self.save(f"{self.api.home}/workspaces", "workspaces", given, **related)
        if old:
            self.api.change_links(f"{self.path}/relationships/tags", old["tag_names"], new["tag_names"], plain_tags)
        if not new.get("global_remote_state"):
            self.api.change_consumers(self.id, *(one.get("remote_state_consumer_ids", ()) for one in (old, new)))

    def state_of(self, node):
        assert not node["vcs_repo"]
        tags = node["effective_tag_bindings"]
        return node.pick("name", "global_remote_state", "terraform_version", *self.DEFAULTS, *self.IF_CHANGED) | {
            "organization": node["organization"]["id"],
            "project_id": node.id_of("project"),
            "agent_pool_id": node.id_of("agent_pool"),
            "resource_count": node["resource_count"],
            "tag_names": set(node["tag_names"]),
            "tags": tags_in(one for one in tags if not one["links"].get("inherited-from")),
            "effective_tags": tags_in(tags),
            "remote_state_consumer_ids": set() if node["global_remote_state"] else self.api.consumers(self.id),
        }

    def imported_ids(self):
        return [self.api.workspace_named(self.config["name"])["id"]]

    def delete(self):
        assert "can_force_delete" in self.api.get(self.path)["permissions"], "the provider would ask for force_delete"
        self.api.send("POST", f"{self.path}/actions/safe-delete")


class WorkspaceSettings(Resource):
    PATH = "workspaces/{workspace_id}"
    FLAGS = ("global_remote_state", "project_remote_state", "auto_apply", "assessments_enabled")

    def write(self, config, **fixed):
        before = self.state or self.read()
        has_own = "execution_mode" in config
        # On creation it keeps the flags that are left out. Later they are unknown, which it sends as false.
        given = {name: config.get(name, before[name] and not self.state) for name in self.FLAGS}
        given |= only(config, "description", "execution_mode") | fixed
        given["setting_overwrites"] = {"execution_mode": has_own, "agent_pool": has_own}
        if has_own:
            given["agent_pool_id"] = config.get("agent_pool_id", "")
        if config.get("tags") == {}:
            self.api.send("PATCH", self.path, document("workspaces", tag_bindings=[]))
        tags = bindings(config.get("tags", {})) or None
        self.id = self.api.save("PATCH", self.path, "workspaces", given, tag_bindings=tags)["id"]
        if not given["global_remote_state"] and not given["project_remote_state"]:
            self.api.change_consumers(self.id, *(one.get("remote_state_consumer_ids", ()) for one in (before, config)))
        assert self.read()["overwrites"] == given["setting_overwrites"], "every plan would show a change"

    def state_of(self, node):
        tags = self.api.get(f"{self.path}/effective-tag-bindings")
        is_shared = node["global_remote_state"] or node["project_remote_state"]
        return node.pick("execution_mode", "description", *self.FLAGS) | {
            "workspace_id": node["id"],
            "agent_pool_id": node.id_of("agent_pool") if node["execution_mode"] == "agent" else "",
            "overwrites": node["setting_overwrites"],
            "tags": tags_in(one for one in tags if not one["inherited_from"]),
            "remote_state_consumer_ids": set() if is_shared else self.api.consumers(node["id"]),
        }

    def delete(self):
        self.write({}, execution_mode="remote")


class Project(Resource):
    PATH = "projects/{id}"

    def write(self, config):
        given = {"description": ""} | only(config, "name", "description")
        node = self.save(f"{self.api.home}/projects", "projects", given)
        if self.state or config.get("tags"):
            self.api.send("PATCH", f"{self.path}/relationships/tag-bindings", bindings(config.get("tags", {})))
        return node

    def state_of(self, node):
        assert node.id_of("organization") == self.api.organization
        return node.pick("name", "description") | {"tags": tags_in(self.api.get(f"{self.path}/effective-tag-bindings"))}


class Team(Resource):
    """`organization_access` is the set of those that are true."""

    PATH = "teams/{id}"
    DEFAULTS: ClassVar = {"sso_team_id": "", "allow_member_token_management": True}
    POWERS = """manage_policies manage_policy_overrides delegate_policy_overrides manage_workspaces manage_vcs_settings
        manage_providers manage_modules manage_run_tasks manage_projects read_workspaces read_projects manage_teams
        manage_membership manage_organization_access access_secret_teams manage_agent_pools"""

    def write(self, config):
        given = self.state | config
        if "organization_access" in given:
            given["organization_access"] = {one: one in given["organization_access"] for one in self.POWERS.split()}
        if not self.state and not given["sso_team_id"]:
            del given["sso_team_id"]
        self.save(f"{self.api.home}/teams", "teams", given)

    def state_of(self, node):
        powers = {name for name, is_given in node["organization_access"].items() if is_given}
        return node.pick("name", "visibility", *self.DEFAULTS) | {"organization_access": powers}

    def imported_ids(self):
        return [self.api.team_named(self.config["name"])["id"]]

    def import_by(self, name_or_id):
        """Only an id in base 58 is taken for one."""
        if re.fullmatch("team-[1-9A-HJ-NP-Za-km-z]{16}", name_or_id):
            return self.api.get(f"teams/{name_or_id}")["id"]
        return self.api.team_named(name_or_id)["id"]


class TeamMembers(Resource):
    """With one name, it makes the requests of tfe_team_member."""

    PATH, INCLUDE = "teams/{team_id}", "users"

    def write(self, config):
        old, new = self.state.get("usernames", ()), config["usernames"]
        self.api.change_links(f"{self.path}/relationships/users", old, new, lambda names: links("users", names))

    def state_of(self, node):
        names = {one["username"] for one in node["users"]} - {""}
        return {"team_id": node["id"], "usernames": names} if names else None

    def delete(self):
        self.write({"usernames": ()})


class Membership(Resource):
    PATH, INCLUDE = "organization-memberships/{id}", "user"

    def write(self, config):
        self.save(f"{self.api.home}/organization-memberships", "organization-memberships", config)

    def state_of(self, node):
        assert node["organization"]["id"] == self.api.organization
        return {"email": node["email"], "username": node["user"]["username"]}

    def imported_ids(self):
        return [self.api.member_with(self.config["email"])["id"]]


class TeamOrganizationMember(Resource):
    PATH = "teams/{team_id}/relationships/organization-memberships"

    def write(self, config, method="POST"):
        self.api.send(method, self.path, links("organization-memberships", [config["organization_membership_id"]]))

    def read(self):
        ids = [one["id"] for one in self.api.list(self.path, {"page[size]": 100})]
        return self.config if self.config["organization_membership_id"] in ids else None

    def delete(self):
        self.write(self.config, "DELETE")


class TeamAccess(Resource):
    PATH, TARGET, EMPTY = "team-workspaces/{id}", "workspace", ()

    def write(self, config):
        related, kind = {}, f"team-{self.TARGET}s"
        for name in () if self.state else (self.TARGET, "team"):
            related[name] = link(f"{name}s", self.api.get(f"{name}s/{config[f'{name}_id']}")["id"])
        self.save(kind, kind, only(config, "access") | {name: {} for name in self.EMPTY}, **related)

    def state_of(self, node):
        return node.pick("access") | {f"{name}_id": node.id_of(name) for name in (self.TARGET, "team")}


class TeamProjectAccess(TeamAccess):
    PATH, TARGET, EMPTY = "team-projects/{id}", "project", ("project_access", "workspace_access")


class Variable(Resource):
    PATH, OWNER = "workspaces/{owner}/vars/{id}", "configurable"
    DEFAULTS: ClassVar = {"value": "", "description": "", "hcl": False, "sensitive": False}

    def write(self, config):
        given = only(config, "key", "description", "hcl", "sensitive") | self.changed("value", "category")
        return self.save(self.path.rpartition("/")[0], "vars", given)

    def state_of(self, node):
        kept = only(self.config, "value") if node["sensitive"] else {}
        return node.pick("key", "category", *self.DEFAULTS) | {"owner": node[self.OWNER]["id"]} | kept


class SetVariable(Variable):
    PATH, OWNER = "varsets/{owner}/relationships/vars/{id}", "varset"


class VariableSet(Resource):
    PATH, INCLUDE = "varsets/{id}", "workspaces"
    DEFAULTS: ClassVar = {"description": "", "global": False, "priority": False}

    def write(self, config):
        parent = None if self.state else link("projects", config.get("parent_project_id"))
        self.save(f"{self.api.home}/varsets", "varsets", only(config, "name", *self.DEFAULTS), parent=parent)
        if self.changed("workspace_ids"):
            workspaces = links("workspaces", config["workspace_ids"])
            self.api.save(
                "PATCH", f"{self.path}?include=workspaces", "varsets", {"global": False}, workspaces=workspaces
            )

    def state_of(self, node):
        assert node["organization"]["id"] == self.api.organization
        parent = node["parent"]["id"] if node["parent"] and node["parent"]["kind"] == "projects" else ""
        return node.pick("name", *self.DEFAULTS) | {
            "workspace_ids": node.ids("workspaces"),
            "parent_project_id": parent,
        }


class WorkspaceVariableSet(Resource):
    PATH, INCLUDE = "varsets/{variable_set_id}", "workspaces"

    def write(self, config, method="POST"):
        self.id = config["variable_set_id"]
        self.api.send(method, f"{self.path}/relationships/{self.INCLUDE}", links(self.INCLUDE, [config["target"]]))

    def state_of(self, node):
        return self.config if self.config["target"] in node.ids(self.INCLUDE) else None

    def imported_ids(self):
        name = self.api.get(f"workspaces/{self.config['target']}")["name"]
        found = self.api.named("varsets", self.api.get(self.path)["name"], {"include": "workspaces"})
        return [found["id"] if name in [one["name"] for one in found["workspaces"]] else None]

    def delete(self):
        self.write(self.config, "DELETE")


class ProjectVariableSet(WorkspaceVariableSet):
    INCLUDE = "projects"

    def imported_ids(self):
        sets = self.api.list(f"projects/{self.config['target']}/varsets", {"include": ""})
        return [{one["name"]: one["id"] for one in sets}.get(self.api.get(self.path)["name"])]


class RunTrigger(Resource):
    PATH = "run-triggers/{id}"

    def write(self, config):
        source = link("workspaces", config["sourceable_id"])
        self.save(f"workspaces/{config['workspace_id']}/run-triggers", "run-triggers", sourceable=source)

    def state_of(self, node):
        return {f"{name}_id": node.id_of(name) for name in ("workspace", "sourceable")}


class Notification(Resource):
    PATH = "notification-configurations/{id}"
    DEFAULTS: ClassVar = {"enabled": False, "triggers": set()}

    def write(self, config):
        given = only(config, "name", "enabled", "destination_type", "token", "url")
        given |= {"triggers": sorted(config["triggers"]), "email_addresses": []}
        owner = None if self.state else link("workspaces", config["workspace_id"])
        kind = "notification-configurations"
        return self.save(f"workspaces/{config['workspace_id']}/{kind}", kind, given, subscribable=owner, users=[])

    def state_of(self, node):
        rest = {"workspace_id": node.id_of("subscribable"), "triggers": set(node["triggers"])}
        return node.pick("name", "enabled", "destination_type", "url") | rest | only(self.config, "token")


class RegistryModule(Resource):
    PATH = "organizations/{org}/registry-modules/private/{org}/{name}/{provider}"

    def write(self, config):
        node = self.save(f"{self.api.home}/registry-modules", "registry-modules", config)
        assert (node["organization"]["id"], node["namespace"]) == (self.api.organization,) * 2
        return node

    def state_of(self, node):
        assert not node["vcs_repo"]
        return node.pick("name", "provider", "registry_name")


class AgentPool(Resource):
    PATH = "agent-pools/{id}"
    DEFAULTS: ClassVar = {"organization_scoped": True}

    def write(self, config):
        self.save(f"{self.api.home}/agent-pools", "agent-pools", config)

    def state_of(self, node):
        return node.pick("name", "organization_scoped")

    def imported_ids(self):
        return [self.api.pool_named(self.config["name"])["id"]]


class AgentPoolReach(Resource):
    """tfe_agent_pool_allowed_workspaces, and the two like it. `relationship` says which."""

    PATH = "agent-pools/{agent_pool_id}"

    def write(self, config):
        name = config["relationship"]
        self.api.save("PATCH", self.path, "agent-pools", **{name: links(RELATIONSHIPS[name][0], config["ids"])})

    def state_of(self, node):
        return self.config | {"ids": node.ids(self.config["relationship"])}

    def delete(self):
        self.write(self.config | {"ids": ()})


class AgentToken(Resource):
    PATH = "authentication-tokens/{id}"

    def write(self, config):
        kind = "authentication-tokens"
        assert self.save(f"agent-pools/{config['agent_pool_id']}/{kind}", kind, only(config, "description"))["token"]

    def state_of(self, node):
        return self.config | node.pick("description")
