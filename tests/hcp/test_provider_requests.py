"""What terraform-provider-tfe and go-tfe send takes effect, or is refused by name."""

import json
import re

import pytest
from harness import tfe_provider as tfe
from harness.agents import RemoteWorkspace, archive_of
from harness.backend import state_bytes
from harness.server import OURS
from harness.tfe_provider import bindings, link, links, plain_tags, tags_in


@pytest.fixture
def api(shared_server, name):
    """The provider, in an organization of its own."""
    provider = tfe.Provider(shared_server, name)
    provider.save("POST", "organizations", "organizations", {"name": name, "email": "admin@example.com"})
    return provider


def new(kind, api, name, **config):
    return kind(api).apply(name=name, **config).id


def live(resource, *configs, after=None):
    """Applies each configuration in turn, imports the result, and destroys it."""
    for config in configs:
        resource.apply(**config)
        assert set(resource.imported_ids()) <= {resource.id}
    resource.delete()
    state = resource.read()
    assert (state if after is None else tfe.only(state, *after)) == after


def default_pool(api):
    return api.save("POST", f"{api.home}/agent-pools", "agent-pools", {"name": "usual", "default": True})["id"]


def test_an_organization(api, name):
    state = tfe.Organization(api).apply(name=f"{name}-Second", email="admin@example.com").state
    assert state["external_id"]
    assert api.get(f"projects/{state['default_project_id']}").id_of("organization") == f"{name}-Second"


def test_destroying_an_organization_removes_it_or_is_refused(api, name):
    """The provider takes a 404 for success."""
    organization = tfe.Organization(api).apply(name=f"{name}-2", email="admin@example.com")
    answer = api.server.request("DELETE", f"/api/v2/{organization.path}")
    assert answer.status == 422 or organization.read() is None, f"{answer.status} {answer.text}"


@pytest.mark.parametrize("has_default_pool", [False, True])
def test_a_workspace(api, has_default_pool):
    if has_default_pool:
        default_pool(api)
    first, second = (new(tfe.Workspace, api, one) for one in ("first", "second"))
    pool, other_pool = (new(tfe.AgentPool, api, one) for one in ("pool", "other"))
    full = {
        "name": "Full_1", "description": "a text", "allow_destroy_plan": False, "auto_apply": True,
        "auto_apply_run_trigger": True, "assessments_enabled": True, "queue_all_runs": False,
        "speculative_enabled": False, "structured_run_output_enabled": False, "working_directory": "stacks/net",
        "terraform_version": "1.9.5", "execution_mode": "agent", "agent_pool_id": pool, "global_remote_state": False,
        "project_id": new(tfe.Project, api, "shop", tags={"owner": "shop", "env": "any"}),
        "tags": {"env": "prod", "bare": ""}, "tag_names": {"app", "tier:web"}, "remote_state_consumer_ids": {first},
    }  # fmt: skip
    source = {"source_name": "a script", "source_url": "https://example.com/script"}
    changed = {"name": "renamed", "tags": {"env": "test"}, "tag_names": {"app", "new"}, "agent_pool_id": other_pool}
    changed |= {"remote_state_consumer_ids": {second}, "project_id": new(tfe.Project, api, "other")}
    emptied = {"name": "renamed", "tags": {}, "tag_names": set(), "remote_state_consumer_ids": set()}
    live(tfe.Workspace(api), {"name": "least"}, full, {"name": "least", "global_remote_state": True})
    live(tfe.Workspace(api), *(one | source for one in (full, full | changed, emptied | {"execution_mode": "local"})))


@pytest.mark.parametrize(
    "config",
    [
        {"tags": {"env": "prod"}, "tag_names": {"env"}},
        {"tags": {"Cost Center": "R+D 1", "app.kubernetes.io": "a=b@c"}},
        {"working_directory": "/stacks/net/"},
        {"working_directory": "./net"},
        {"terraform_version": "latest"},
        {"execution_mode": "remote"},
        {"operations": True},
        {"operations": False},
    ],
    ids=str,
)
def test_a_workspace_keeps_a_setting_as_it_was_written(api, config):
    default_pool(api)
    live(tfe.Workspace(api), {"name": "at-once"} | config, {"name": "renamed"} | config)
    live(tfe.Workspace(api), {"name": "later"}, {"name": "later"} | config)


def test_a_rename_keeps_what_refers_to_the_workspace(api):
    one, two = (tfe.Workspace(api).apply(name=name) for name in ("one", "two"))
    others = [
        tfe.TeamAccess(api).apply(team_id=new(tfe.Team, api, "ops"), workspace_id=one.id, access="read"),
        tfe.RunTrigger(api).apply(workspace_id=two.id, sourceable_id=one.id),
        tfe.Variable(api).apply(owner=one.id, key="a", category="env"),
        tfe.WorkspaceSettings(api).apply(workspace_id=one.id, remote_state_consumer_ids={two.id}),
    ]
    one.apply(name="three")
    two.apply(name="four")
    assert [other.read() for other in others] == [other.state for other in others]
    one.delete()
    assert [other.read() for other in others] == [None] * len(others)


def test_a_workspace_with_resources_is_not_destroyed(api):
    workspace = tfe.Workspace(api).apply(name="used")
    api.server.call("POST", f"/state/{api.organization}/used", state_bytes(resources=["a", "b"]))
    with pytest.raises(tfe.Refused, match=r"^\(409"):
        workspace.delete()
    assert workspace.read() is not None


@pytest.mark.parametrize("has_default_pool", [False, True])
def test_workspace_settings(api, has_default_pool):
    remote = [{"execution_mode": "remote"}] if has_default_pool and default_pool(api) else []
    project = new(tfe.Project, api, "shop", tags={"owner": "shop"})
    workspace = tfe.Workspace(api).apply(name="one", project_id=project, tag_names={"plain"})
    full = {"execution_mode": "agent", "agent_pool_id": new(tfe.AgentPool, api, "pool"), "description": "a text"}
    full |= {"auto_apply": True, "assessments_enabled": True, "tags": {"env": "prod"}}
    full |= {"remote_state_consumer_ids": {new(tfe.Workspace, api, "two")}}
    shared = [{"global_remote_state": True}, {"project_remote_state": True, "tags": {}}]
    after = {"execution_mode": workspace.state["execution_mode"], "remote_state_consumer_ids": set()}
    for configs in ([{}, full, *remote, {"execution_mode": "local"}, full, {}, *shared], [full]):
        live(tfe.WorkspaceSettings(api), *({"workspace_id": workspace.id} | one for one in configs), after=after)
    assert workspace.read()["tag_names"] == {"plain"}


def test_a_project(api):
    full = {"name": "The Shop_1", "description": "a text", "tags": {"env": "prod", "bare": ""}}
    live(tfe.Project(api), {"name": "least"}, full)
    live(tfe.Project(api), full, full | {"tags": {"tier": "web"}}, {"name": "least", "description": "", "tags": {}})


def test_a_team(api):
    full = {"name": "Ops_1", "visibility": "organization", "sso_team_id": "ops", "allow_member_token_management": False}
    full["organization_access"] = {"manage_workspaces", "manage_projects", "manage_modules", "read_workspaces"}
    live(tfe.Team(api), {"name": "least"}, full)
    live(tfe.Team(api), full, {"name": "least", "visibility": "secret", "organization_access": {"read_workspaces"}})


def test_a_team_is_imported_by_its_id(api):
    for team in [tfe.Team(api).apply(name=f"team-{at}") for at in range(12)]:
        assert team.import_by(team.id) == team.id


def test_members(api):
    team = new(tfe.Team, api, "ops")
    live(tfe.TeamMembers(api), {"team_id": team, "usernames": {"one"}})
    live(tfe.TeamMembers(api), *({"team_id": team, "usernames": {"one", other}} for other in ("Two", "three")))
    for email in ("one@example.com", "Two+ci@Example.com", "one@example.com"):
        member = tfe.Membership(api).apply(email=email)
        live(tfe.TeamOrganizationMember(api), {"team_id": team, "organization_membership_id": member.id})
        live(tfe.TeamMembers(api), {"team_id": team, "usernames": {member.state["username"]}})
        assert (member.read(), member.imported_ids()) == (member.state, [member.id])
        live(member)


def test_team_access(api):
    team = {"team_id": new(tfe.Team, api, "ops")}
    for kind, target, levels in (
        (tfe.TeamAccess, {"workspace_id": new(tfe.Workspace, api, "one")}, "read plan write admin read"),
        (tfe.TeamProjectAccess, {"project_id": new(tfe.Project, api, "A shop")}, "read write maintain admin maintain"),
    ):
        live(kind(api), *(team | target | {"access": level} for level in levels.split()))


@pytest.mark.parametrize(("kind", "prefix"), [(tfe.Workspace, "ws"), (tfe.VariableSet, "varset")])
def test_an_id_passes_the_validation_of_tfe_variable(api, kind, prefix):
    assert re.fullmatch(prefix + "-[a-zA-Z0-9]{16}", new(kind, api, "one"))


def test_variables(api):
    for kind, owner in ((tfe.Variable, tfe.Workspace), (tfe.SetVariable, tfe.VariableSet)):
        least = {"owner": new(owner, api, "one"), "key": "a", "category": "terraform"}
        full = least | {"key": "b", "value": '{ a = "é" }\n', "description": "a text", "hcl": True}
        secret = least | {"category": "env", "key": "TOKEN", "value": "a secret", "sensitive": True}
        live(kind(api), least, full, least, full | {"sensitive": True})
        live(kind(api), secret, secret | {"description": "a text"}, secret | {"value": "another"})


def test_variable_sets(api):
    project = new(tfe.Project, api, "shop")
    one, two = (new(tfe.Workspace, api, name, project_id=project) for name in ("one", "two"))
    full = {"name": "AWS keys (prod)", "description": "a text", "priority": True, "workspace_ids": {one}}
    owned = full | {"parent_project_id": project}
    live(tfe.VariableSet(api), {"name": "least"}, full, {"name": "least", "global": True, "priority": True})
    live(tfe.VariableSet(api), owned, owned | {"workspace_ids": {two}}, owned | {"workspace_ids": set()})
    shared = {"variable_set_id": new(tfe.VariableSet, api, "shared")}
    kept = tfe.WorkspaceVariableSet(api).apply(**shared, target=two)
    live(tfe.WorkspaceVariableSet(api), shared | {"target": one})
    live(tfe.ProjectVariableSet(api), shared | {"target": project})
    assert kept.read()


def test_a_run_trigger(api):
    live(tfe.RunTrigger(api), {f"{name}_id": new(tfe.Workspace, api, name) for name in ("workspace", "sourceable")})


@pytest.mark.parametrize("destination", ["generic", "slack", "microsoft-teams"])
def test_a_notification(api, destination):
    least = {"name": "least", "destination_type": destination, "url": f"{api.server.url}/hook"}
    least["workspace_id"] = new(tfe.Workspace, api, "one")
    triggers = {f"run:{one}" for one in ("created", "planning", "needs_attention", "applying", "completed", "errored")}
    full = least | {"name": "Tell #ops", "enabled": True, "url": f"{api.server.url}/other?a=b"}
    full["triggers"] = triggers | {"assessment:drifted", "assessment:failed"}
    full |= {"token": "a secret"} if destination == "generic" else {}
    live(tfe.Notification(api), least, full)
    live(tfe.Notification(api), full, least)


def test_a_registry_module(api):
    live(tfe.RegistryModule(api), {"name": "vpc", "provider": "aws"})
    live(tfe.RegistryModule(api), {"name": "Big_vpc-2", "provider": "aws", "registry_name": "private"})
    live(tfe.RegistryModule(api), {"name": "vpc", "provider": "aws"})


def test_an_agent_pool(api):
    live(tfe.AgentPool(api), {"name": "least"}, {"name": "renamed", "organization_scoped": False})
    pool = tfe.AgentPool(api).apply(name="scoped", organization_scoped=False)
    live(tfe.AgentToken(api), {"agent_pool_id": pool.id, "description": "a text"})
    kinds = {"allowed_workspaces": tfe.Workspace, "excluded_workspaces": tfe.Workspace, "allowed_projects": tfe.Project}
    reaches = []
    for name, kind in kinds.items():
        reaches.append(tfe.AgentPoolReach(api))
        for at in range(2):
            reaches[-1].apply(agent_pool_id=pool.id, relationship=name, ids={new(kind, api, f"{name}-{at}")})
    pool.apply(name="renamed", organization_scoped=False)
    for reach in reaches:
        assert api.pool_named("renamed").ids(reach.config["relationship"]) == reach.config["ids"]
        live(reach, after={"ids": set()})


def test_the_data_source_for_outputs(api):
    new(tfe.Workspace, api, "one")
    assert api.workspace_named("one", "outputs")["outputs"] == []
    outputs = {
        "text": {"value": "a", "type": "string"},
        "nested": {"value": {"a-b": [1, 2]}, "type": ["object", {"a-b": ["list", "number"]}]},
        "secret": {"value": ["s"], "type": ["list", "string"], "sensitive": True},
    }
    api.server.call("POST", f"/state/{api.organization}/one", json.loads(state_bytes()) | {"outputs": outputs})
    found = {one["name"]: one for one in api.workspace_named("one", "outputs")["outputs"]}
    assert [name for name, one in found.items() if one["sensitive"]] == ["secret"]
    found["secret"] = api.get(f"state-version-outputs/{found['secret']['id']}")
    assert found["secret"]["kind"] == "state-version-outputs"
    assert {name: one["value"] for name, one in found.items()} == {name: one["value"] for name, one in outputs.items()}


def test_the_data_sources_for_workspaces_and_projects(api):
    project = new(tfe.Project, api, "The Shop", description="a text", tags={"owner": "shop"})
    web = new(tfe.Workspace, api, "web", project_id=project, tags={"env": "prod"}, tag_names={"app", "old"})
    new(tfe.Workspace, api, "db", tags={"env": "test"}, tag_names={"app"})

    def names(query):
        return {one["name"] for one in api.list(f"{api.home}/workspaces", query)}

    def tagged(include, exclude):
        query = {"include": "effective_tag_bindings"}
        for at, (key, value) in enumerate(include.items()):
            query |= {f"filter[tagged][{at}][key]": key, f"filter[tagged][{at}][value]": value}
        found = {
            one["name"]: tags_in(one["effective_tag_bindings"]) for one in api.list(f"{api.home}/workspaces", query)
        }
        return {name for name, tags in found.items() if not any(exclude.get(k) in (v, "*") for k, v in tags.items())}

    assert names({"search[tags]": "app,old"}) == names({"filter[project][id]": project}) == {"web"}
    assert names({"search[tags]": "app", "search[exclude-tags]": "old,other"}) == {"db"}
    assert tagged({"env": "prod", "owner": "shop"}, {}) == tagged({}, {"env": "test"}) == {"web"}
    assert tagged({"env": "test"}, {}) == tagged({}, {"owner": "*"}) == {"db"}
    assert api.workspace_named("web").id_of("project") == project
    assert tags_in(api.get(f"workspaces/{web}/effective-tag-bindings")) == {"env": "prod", "owner": "shop"}
    assert api.named("projects", "The Shop", {"filter[names]": "the shop"})["description"] == "a text"
    assert {one["id"] for one in api.list(f"{api.home}/projects")} == {
        project,
        api.get(api.home).id_of("default_project"),
    }


def test_the_data_source_for_a_workspace_tells_the_truth(api):
    """It hands these on, and one that is missing reads as false, or as the year 1."""
    found = api.get(f"workspaces/{new(tfe.Workspace, api, 'one')}")
    allowed = "update destroy queue_run queue_apply lock unlock force_unlock read_settings update_variable"
    wrong = [f"can_{one}" for one in allowed.split() if not found["permissions"].get(f"can_{one}")]
    assert wrong + [name for name in ("created_at", "updated_at") if not found[name]] == []


def test_the_data_sources_for_teams_and_variables(api):
    teams = {name: new(tfe.Team, api, name, sso_team_id=name) for name in ("ops", "ops-2")}
    assert teams.items() <= {one["name"]: one["id"] for one in api.list(f"{api.home}/teams")}.items()
    assert api.team_named("ops")["sso_team_id"] == "ops"
    workspace, project = new(tfe.Workspace, api, "one"), new(tfe.Project, api, "shop")
    shared = new(tfe.VariableSet, api, "shared", workspace_ids={workspace})
    tfe.ProjectVariableSet(api).apply(variable_set_id=shared, target=project)
    for path in (f"workspaces/{workspace}/vars", f"varsets/{shared}/relationships/vars"):
        ids = {api.save("POST", path, "vars", {"key": f"v{at}", "category": "env"})["id"] for at in range(21)}
        assert {one["id"] for one in api.get(path)} == ids, "tfe_variables panics if there is a second page"
    found = api.get(f"varsets/{api.named('varsets', 'shared', {'include': ''})['id']}", "workspaces,vars")
    assert [found.ids(name) for name in ("workspaces", "projects", "vars")] == [{workspace}, {project}, ids]


@pytest.fixture
def things(api):
    """One of each thing that an option may name."""
    made = {"project": new(tfe.Project, api, "shop"), "pool": default_pool(api), "team": new(tfe.Team, api, "ops")}
    return made | {"workspace": new(tfe.Workspace, api, "base"), "set": new(tfe.VariableSet, api, "shared")}


def flags(names, value=True):
    return dict.fromkeys(names.split(), value)


def options(api, things):
    """By type: where it is created and changed, what it needs, and go-tfe's other options, none at its default."""
    project, workspace, team = (link(f"{name}s", things[name]) for name in ("project", "workspace", "team"))
    home, tags, url = api.home, bindings({"env": "prod"}), f"{api.server.url}/hook"
    single = {"runs": "apply", "variables": "write", "state_versions": "write", "sentinel_mocks": "read"}
    single |= flags("run_tasks policy_overrides")
    variable = {"key": "other", "value": "a", "description": "a", "category": "env"} | flags("hcl sensitive")
    return {
        "organizations": ("organizations", "organizations/{id}", {"name": "{name}", "email": "a@example.com"}, [
            flags("""assessments_enforced cost_estimation_enabled aggregated_commit_status_enabled enforce_hyok
                send_passing_statuses_for_untriggered_speculative_plans allow_force_delete_workspaces stacks_enabled
                registry_monorepo_support_enabled max_ttl_enabled"""),
            flags("speculative_plan_management_enabled user_tokens_enabled", False),
            {"email": "b@example.com", "session_remember": 60, "session_timeout": 60, "owners_team_saml_role_id": "a",
             "collaborator_auth_policy": "two_factor_mandatory", "default_execution_mode": "agent",
             "default_agent_pool": link("agent-pools", things["pool"]), "name": f"{api.organization}-other"}]),
        "workspaces": (f"{home}/workspaces", "workspaces/{id}", {"name": "{name}"}, [
            flags("""assessments_enabled auto_apply auto_apply_run_trigger global_remote_state project_remote_state
                queue_all_runs hyok_enabled"""),
            flags("allow_destroy_plan file_triggers_enabled operations speculative_enabled", False),
            flags("description migration_environment source_name working_directory", "a"),
            {"auto_destroy_at": "2099-01-01T00:00:00Z", "auto_destroy_activity_duration": "1d", "source_url": url,
             "execution_mode": "local", "terraform_version": "1.9.5", "trigger_prefixes": ["/a"], "project": project,
             "trigger_patterns": ["/a"], "vcs_repo": {"identifier": "a/b"}, "tags": plain_tags(["a"]),
             "tag_bindings": tags, "structured_run_output_enabled": False, "agent_pool_id": things["pool"],
             "setting_overwrites": flags("execution_mode agent_pool")},
            {"terraform_version": "~> 1.9"}]),
        "projects": (f"{home}/projects", "projects/{id}", {"name": "{name}"}, [
            {"description": "a", "tag_bindings": tags, "auto_destroy_activity_duration": "1d",
             "default_execution_mode": "local", "default_agent_pool_id": things["pool"],
             "setting_overwrites": flags("default_execution_mode default_agent_pool")}]),
        "teams": (f"{home}/teams", "teams/{id}", {"name": "{name}"}, [
            {"sso_team_id": "a", "visibility": "organization", "allow_member_token_management": False},
            *({"organization_access": {power: True}} for power in tfe.Team.POWERS.split())]),
        "organization-memberships": (f"{home}/organization-memberships", "", {"email": "{name}@example.com"}, [
            {"teams": [team]}]),
        "team-workspaces": ("team-workspaces", "team-workspaces/{id}",
            {"access": "read", "team": team, "workspace": workspace}, [
            single, {"access": "custom", "workspace_locking": True}]),
        "team-projects": ("team-projects", "team-projects/{id}", {"access": "read", "team": team, "project": project}, [
            {"access": "custom"},
            *({"workspace_access": dict([one])} for one in (single | flags("create locking move delete")).items()),
            *({"project_access": {name: value}}
              for name, value in (("settings", "update"), ("teams", "read"), ("variable_sets", "write")))]),
        "vars": (f"workspaces/{things['workspace']}/vars", "{collection}/{id}",
            {"key": "{name}", "category": "terraform", "value": "1"}, [variable]),
        "varsets": (f"{home}/varsets", "varsets/{id}", {"name": "{name}"}, [
            flags("global priority"),
            {"description": "a", "parent": project, "workspaces": [workspace], "stacks": links("stacks", ["st-a"])}]),
        "notification-configurations": (f"workspaces/{things['workspace']}/notification-configurations",
            "notification-configurations/{id}", {"name": "{name}", "destination_type": "generic", "url": url}, [
            {"enabled": True, "destination_type": "email", "email_addresses": ["a@example.com"], "url": f"{url}2",
             "users": links("users", ["user-a"])},
            *({"triggers": [one]} for one in ("assessment:check_failure", "workspace:auto_destroy_reminder"))]),
        "registry-modules": (f"{home}/registry-modules", "{collection}/private/{org}/{name}/aws",
            {"name": "{name}", "provider": "aws"}, [
            {"registry_name": "public", "namespace": "other", "no_code": True, "vcs_repo": {"branch": "main"},
             "test_config": {"tests_enabled": True}, "tag_bindings": tags}]),
        "agent-pools": (f"{home}/agent-pools", "agent-pools/{id}", {"name": "{name}"}, [
            {"organization_scoped": False, "allowed_workspaces": [workspace], "excluded_workspaces": [workspace],
             "allowed_projects": [project]}]),
    }  # fmt: skip


def save(api, method, path, kind, values):
    related = {name: value for name, value in values.items() if name in tfe.RELATIONSHIPS or name == "stacks"}
    return api.save(method, path, kind, tfe.only(values, *values.keys() - related.keys()), **related)


def reads_back(api, node, name, value):
    if name == "tag_bindings":
        return tags_in(api.get(f"{node['kind']}/{node['id']}/tag-bindings")) == {"env": "prod"}
    if name == "tags":
        return node["tag_names"] == ["a"]
    if name in tfe.RELATIONSHIPS:
        return node.ids(name) == {value[0]["id"]} if isinstance(value, list) else node.id_of(name) == value["id"]
    if name == "agent_pool_id":
        return node.id_of("agent_pool") == value
    return value.items() <= node[name].items() if isinstance(value, dict) else node[name] == value


def is_named(refusal, status, name, value):
    """An error may name an option as the API does or in words, or else name the part of its value that is at fault."""
    parts = value if isinstance(value, dict | list) else []
    text = refusal.args[1].replace("-", " ").replace("_", " ")
    names = [one.replace("-", " ").replace("_", " ") for one in (name, *parts) if isinstance(one, str)]
    return refusal.args[0] == status and any(one in text for one in names)


TYPES = """organizations workspaces projects teams organization-memberships team-workspaces team-projects vars varsets
    notification-configurations registry-modules agent-pools"""


@pytest.mark.parametrize("kind", TYPES.split())
def test_each_option_reads_back_or_is_refused_by_name(api, things, kind):
    collection, one, needed, groups = options(api, things)[kind]
    faults = []
    for at, (name, value) in enumerate(pair for group in groups for pair in group.items()):
        for method in ("POST", "PATCH") if one else ("POST",):
            own = f"{api.organization}_{method.lower()}{at}"
            base = {key: part.format(name=own) if isinstance(part, str) else part for key, part in needed.items()}
            given = f"{value}_{method}" if name in ("name", "key") else value
            path = collection
            if method == "PATCH":
                made = save(api, "POST", collection, kind, base)
                path, base = one.format(id=made["id"], collection=collection, org=api.organization, name=own), {}
            try:
                node = save(api, method, path, kind, base | {name: given})
                if not reads_back(api, node, name, given):
                    faults.append(f"{method} ignores {name} = {given}")
            except tfe.Refused as refusal:
                if not is_named(refusal, 422, name, given):
                    faults.append(f"{method} of {name} = {given} gives {refusal}")
    assert not faults, "\n".join(faults)


# For each path: a list's filters, and the includes. Nothing that a test makes passes such a filter.
WORKSPACE_INCLUDES = """organization current_configuration_version current_configuration_version.ingress_attributes
    current_run current_run.plan current_run.configuration_version effective_tag_bindings locked_by readme outputs
    current_run.configuration_version.ingress_attributes current-state-version project"""
RUN_FILTERS = "search[user] search[commit] search[basic] filter[status] filter[source] filter[operation]"
RUN_INCLUDES = "plan apply created_by configuration_version workspace"
QUERIES = {
    "organizations": ("q", ""),
    "{home}": ("", "default-project"),
    "{home}/workspaces": ("""search[name] search[tags] search[wildcard-name] filter[project][id]
        filter[current-run][status] filter[tagged][0][key]""", WORKSPACE_INCLUDES),
    "workspaces/{workspace}": ("", WORKSPACE_INCLUDES),
    "workspaces/{workspace}/relationships/tags": ("name", ""),
    "{home}/projects": ("q filter[names]", "effective_tag_bindings"),
    "projects/{project}": ("", "effective_tag_bindings"),
    "{home}/teams": ("q filter[names]", "users organization-memberships"),
    "{home}/organization-memberships": ("q filter[email] filter[status]", "user teams"),
    "{home}/varsets": ("q", "workspaces projects vars"),
    "workspaces/{workspace}/varsets": ("q", "workspaces projects vars"),
    "projects/{project}/varsets": ("q", "workspaces projects vars"),
    "{home}/agent-pools": (
        "q filter[allowed_workspaces][name] filter[allowed_projects][name]", "workspaces hyok-configurations"),
    "agent-pools/{pool}": ("", "workspaces hyok-configurations"),
    "{home}/registry-modules": (
        "q filter[provider] filter[registry_name] filter[organization_name]", "no-code-modules"),
    "workspaces/{workspace}/run-triggers?filter[run-trigger][type]=inbound": ("", "workspace sourceable"),
    "workspaces/{workspace}/runs": (RUN_FILTERS, RUN_INCLUDES),
    "runs/{run}": ("", RUN_INCLUDES),
    "configuration-versions/{configuration}": ("", "run"),
    "workspaces/{workspace}/configuration-versions": ("", "run"),
    "{home}/runs": (f"""{RUN_FILTERS} filter[agent_pool_names] filter[status_group] filter[timeframe]
        filter[workspace_names]""", RUN_INCLUDES),
}  # fmt: skip


@pytest.fixture(scope="module")
def furnished(shared_server):
    """The provider in the default organization, where each list has something, and the ids that QUERIES needs."""
    api, remote = tfe.Provider(shared_server, "default"), RemoteWorkspace(shared_server)
    project, shared = new(tfe.Project, api, "shop", tags={"env": "prod"}), new(tfe.VariableSet, api, "shared")
    api.save("PATCH", f"workspaces/{remote.id}", "workspaces", project=link("projects", project), tags=plain_tags("a"))
    tfe.TeamMembers(api).apply(team_id=new(tfe.Team, api, "ops"), usernames={"one@example.com"})
    tfe.SetVariable(api).apply(owner=shared, key="a", category="env")
    tfe.WorkspaceVariableSet(api).apply(variable_set_id=shared, target=remote.id)
    tfe.ProjectVariableSet(api).apply(variable_set_id=shared, target=project)
    tfe.RunTrigger(api).apply(workspace_id=remote.id, sourceable_id=new(tfe.Workspace, api, "source"))
    new(tfe.RegistryModule, api, "vpc", provider="aws")
    shared_server.write(remote.name, state_bytes(a="b"))
    run = remote.submit("")
    ids = {"home": api.home, "workspace": remote.id, "pool": remote.pool, "project": project, "run": run}
    return api, ids | {"configuration": api.get(f"runs/{run}").id_of("configuration_version")}


@pytest.mark.parametrize("pattern", QUERIES)
def test_each_filter_and_include_has_an_effect_or_is_refused_by_name(furnished, pattern):
    api, ids = furnished
    path, _, fixed = pattern.format(**ids).partition("?")
    filters, includes = (names.split() for names in QUERIES[pattern])
    queries = [(name, "invited" if "status" in name else "nothing") for name in filters]
    queries += [("include", name) for name in includes]
    if pattern in ("{home}/workspaces", "{home}/agent-pools"):
        queries += [("sort", "-name"), ("sort", "-current-run.created-at")]
    faults = []
    for name, value in queries:
        try:
            answer = api.send("GET", path, query=dict([fixed.split("=")] if fixed else []) | {name: value})
        except tfe.Refused as refusal:
            if not any(is_named(refusal, status, value if name == "include" else name, None) for status in (400, 422)):
                faults.append(f"{name}={value} gives {refusal}")
            continue
        found = api.decode(answer)
        nodes = found if isinstance(found, list) else [found]
        if name == "include":
            related = [node[value.replace("-", "_")] or [] for node in nodes]
            related = [one for part in related for one in (part if isinstance(part, list) else [part])]
            has_effect = any(len(one) > len(("id", "kind", "links")) for one in related)
        else:
            names = [one["name"] for one in nodes]
            has_effect = names == sorted(names, reverse=True) if name == "sort" else not nodes
        if not has_effect:
            faults.append(f"{name}={value} is ignored")
    assert not faults, "\n".join(faults)


RUN_OPTIONS = flags("allow_config_generation allow_empty_apply plan_only is_destroy refresh_only save_plan auto_apply")
RUN_OPTIONS |= flags("target_addrs replace_addrs policy_paths invoke_action_addrs", ["terraform_data.a"])
RUN_OPTIONS |= {"refresh": False, "message": "a", "terraform_version": "1.9.5"}
RUN_OPTIONS |= {"variables": [{"key": "a", "value": '"b"'}]}


@pytest.mark.parametrize("option", RUN_OPTIONS)
def test_each_option_of_a_run_has_an_effect_or_is_refused_by_name(shared_server, option):
    api, remote, value = tfe.Provider(shared_server, "default"), RemoteWorkspace(shared_server), RUN_OPTIONS[option]
    settings = {option: value} | ({"plan_only": True} if option == "terraform_version" else {})
    if option in ("allow_config_generation", "allow_empty_apply", "policy_paths", "invoke_action_addrs"):
        with pytest.raises(AssertionError, match=f"422 .*{option.replace('_', '-')}"):
            remote.submit("", **settings)
        return
    run = remote.submit("", **settings)
    if api.get(f"runs/{run}")[option] == value:
        return
    job = remote.claim(run, "plan")
    if option == "auto_apply":
        shared_server.call("PUT", f"{OURS}/job/files/plan", b"a plan", token=job["token"])
        remote.finish(job)
        assert api.get(f"runs/{run}")["status"] in ("confirmed", "apply_queued")
        return
    in_job = {"refresh": '"refresh": false', "terraform_version": "1.9.5", "variables": json.dumps('"b"')}
    assert in_job.get(option, "terraform_data.a") in json.dumps(job)


@pytest.mark.parametrize("option", ["speculative", "auto_queue_runs", "provisional"])
def test_each_option_of_a_configuration_version_has_an_effect(shared_server, option):
    api, remote = tfe.Provider(shared_server, "default"), RemoteWorkspace(shared_server)
    kind = "configuration-versions"
    made = api.save("POST", f"workspaces/{remote.id}/{kind}", kind, {"auto_queue_runs": False, option: True})
    shared_server.call("PUT", made["upload_url"], archive_of({"main.tf": ""}), token=None)
    assert len(remote.runs()) == (option == "auto_queue_runs")
    if option != "auto_queue_runs":  # Neither kind becomes the workspace's current one.
        with pytest.raises(tfe.Refused, match="configuration"):
            api.save("POST", "runs", "runs", workspace=link("workspaces", remote.id))
