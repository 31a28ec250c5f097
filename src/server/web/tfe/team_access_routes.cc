// The TFE API's views of grants: a team's access to a workspace or a project, and who may read a workspace's outputs.

#include <algorithm>

#include "base/text.h"
#include "server/web/authorize.h"
#include "server/web/organization_changes.h"
#include "server/web/tfe/answers.h"
#include "server/web/tfe/requests.h"

namespace tfkeep::server {
namespace {

namespace tfe = backend::tfe;

// A workspace or a project, as a grant names it.
struct Target {
  bool is_project = false;
  std::string id;
  std::string workspaces;

  const char* relationship() const { return is_project ? "project" : "workspace"; }
};

Result<Target> enter_target(Call& call, const std::string& id) {
  if (!call.request.path().starts_with("/api/v2/team-projects")) {
    if (call.access.workspace.key.empty()) TRY(enter_workspace_of(id, Role::kOutputs, call));
    TRY(check_administers(call, call.access.workspace.project_id()));
    return Target{false, call.access.workspace.id(), call.access.workspace.name};
  }
  TRY(enter_organization_of(id, call));
  const Project project = TRY(call.organization.project(id));
  TRY(check_administers(call, project.id));
  return Target{true, project.id, std::string(Grant::kOfProject) + project.name};
}

// The highest, if a rename has left several.
std::optional<Grant> grant_of(const Organization& organization, const Team& team, const Target& target) {
  std::optional<Grant> best;
  const auto role_of = [](const Grant& grant) { return parse_role(grant.role).value_or(Role::kNone); };
  for (const Grant& grant : organization.grants) {
    if (grant.subject == team.subject() && grant.is_only_for({target.workspaces, target.id}) &&
        (!best || role_of(grant) > role_of(*best)))
      best = grant;
  }
  return best;
}

// What the role lets a team do, in the TFE API's words. A role that has no name there is `custom`.
Message permissions_of(const Grant& grant) {
  const Role role = parse_role(grant.role).value_or(Role::kNone);
  const auto by_role = [&](const char* outputs, const char* read, const char* plan, const char* write) {
    return std::array{outputs, outputs, read, plan, write, write}.at(std::to_underlying(role));
  };
  Message in_workspace = {{"runs", by_role("read", "read", "plan", "apply")},
                          {"variables", by_role("none", "read", "read", "write")},
                          {"state-versions", by_role("read-outputs", "read", "read", "write")},
                          {"sentinel-mocks", "none"},
                          {grant.is_for_project() ? "locking" : "workspace-locking", role >= Role::kPlan},
                          {"run-tasks", false},
                          {"policy-overrides", false}};
  const bool is_custom = role == Role::kOutputs || (role == Role::kPlan && grant.is_for_project());
  Message all = {{"access", is_custom ? "custom" : grant.role}};
  if (!grant.is_for_project()) {
    all.update(in_workspace);
    return all;
  }
  const bool is_admin = role == Role::kAdmin;
  const bool is_whole = is_admin && !grant.is_maintainer;
  if (grant.is_maintainer) all["access"] = "maintain";
  in_workspace.update({{"create", is_admin}, {"move", is_admin}, {"delete", role >= Role::kWrite}});
  all["workspace-access"] = std::move(in_workspace);
  all["project-access"] = {{"settings", is_whole ? "delete" : "read"},
                           {"teams", is_whole ? "manage" : "none"},
                           {"variable-sets", is_admin ? "write" : "none"}};
  return all;
}

Message describe_access(const Team& team, const Target& target, const Grant& grant) {
  const auto tail_of = [](const std::string& id) { return id.substr(id.find('-') + 1); };
  return tfe::resource(
      target.is_project ? "team-projects" : "team-workspaces",
      std::format("{}-{}-{}", target.is_project ? "tprj" : "tws", tail_of(target.id), tail_of(team.id)),
      permissions_of(grant),
      {{"team", tfe::link("teams", team.id)},
       {target.relationship(), tfe::link(target.is_project ? "projects" : "workspaces", target.id)}});
}

// A single permission may be sent only as the level has it, or as it was before.
Result<> check_is_implied(const Message& given, const Message& now, const Message& before) {
  const Message leaves = given.flatten();
  for (const auto& [path, value] : leaves.items()) {
    const Message::json_pointer pointer(path);
    const auto has_it = [&](const Message& level) { return level.contains(pointer) && level.at(pointer) == value; };
    if (value.is_null() || has_it(now) || has_it(before)) continue;
    return fail(Code::kInvalid, std::format("the permission {:.100} cannot be set by itself", path.substr(1)),
                "Choose a level of access, and leave the single permissions out.");
  }
  return {};
}

Result<Response> save_access(Call& call, const Team& team, const Target& target) {
  const Message given = TRY(accepted_data(call, {"*", "team,workspace,project"})).at("attributes");
  const std::optional<Grant> before = grant_of(call.organization, team, target);
  const Message present = before ? permissions_of(*before) : Message::object();
  const std::string level = given.value("access", present.value("access", ""));
  Grant grant{.subject = team.subject(), .role = level, .workspaces = target.workspaces, .target = target.id};
  grant.is_maintainer = target.is_project && level == "maintain";
  if (grant.is_maintainer) grant.role = "admin";
  if (!parse_role(grant.role) || permissions_of(grant).at("access") != level) {
    return fail(Code::kInvalid, std::format("the access \"{:.100}\" is not supported", level),
                std::format("Use {}. For outputs alone: tfkeep admin grant add {} outputs {}",
                            target.is_project ? "read, write, maintain or admin" : "read, plan, write or admin",
                            shell_quote(team.subject()), shell_quote(target.workspaces)));
  }
  TRY(check_is_implied(given, permissions_of(grant), present));
  TRY(call.services.organizations.grant(call.caller, call.organization.name, grant));
  return tfe::document(describe_access(team, target, grant), status_after_saving(call));
}

Result<Response> add_team_access(Call& call) {
  const Message data = TRY(tfe::data_of(call.request.body));
  const Target target = TRY(enter_target(call, related_id(data, "workspace") + related_id(data, "project")));
  return save_access(call, TRY(Organization{.teams = visible_teams(call)}.team(related_id(data, "team"))), target);
}

Result<Response> list_team_access(Call& call) {
  const Target target =
      TRY(enter_target(call, filter_of(call, "filter[workspace][id]") + filter_of(call, "filter[project][id]")));
  Message all = Message::array();
  for (const Team& team : call.organization.teams) {
    if (const std::optional<Grant> grant = grant_of(call.organization, team, target))
      all.push_back(describe_access(team, target, *grant));
  }
  return page_of(call.request, all.size(), [&](std::size_t at) { return all[at]; });
}

// Its id has that of its workspace or project, and then that of its team.
Result<Response> serve_team_access(Call& call) {
  const std::vector<std::string_view> parts = split(call.part(call.parts.contains("id") ? "id" : "item"), '-');
  const Target target = TRY(enter_target(call, std::format("prj-{}", parts.front())));
  const Team team = TRY(call.organization.team(std::format("team-{}", parts.back())));
  const std::optional<Grant> grant = grant_of(call.organization, team, target);
  if (!grant) return fail(Code::kNotFound, "the team has no such access", "See: tfkeep admin grant list");
  if (call.request.method == "GET") return tfe::document(describe_access(team, target, *grant));
  if (call.request.method == "PATCH") return save_access(call, team, target);
  return call.services.organizations.revoke(call.caller, call.organization.name, *grant).transform(done);
}

// The workspaces whose runs have a grant for this one alone, by their ids.
Result<std::map<std::string, std::pair<Workspace, Grant>>> consumers_of(const Call& call) {
  std::map<std::string, std::pair<Workspace, Grant>> consumers;
  for (const Grant& grant : call.organization.grants) {
    if (!grant.subject.starts_with("workspace:") || !grant.is_only_for(call.access.workspace.place())) continue;
    Catalog& catalog = call.services.catalog;
    const std::optional<Workspace> found =
        TRY(grant.holder.empty() ? catalog.find(call.organization.name, grant.subject.substr(10))
                                 : catalog.find_by_key(grant.holder.substr(3)));
    if (found) consumers.try_emplace(found->id(), *found, grant);
  }
  return consumers;
}

Result<Response> list_consumers(Call& call) {
  Message all = Message::array();
  for (const auto& [id, consumer] : TRY(consumers_of(call))) {
    const bool is_seen = call.rights.in(consumer.first.place()) != Role::kNone;
    all.push_back(tfe::resource("workspaces", id, {{"name", is_seen ? consumer.first.name : ""}}));
  }
  return page_of(call.request, all.size(), [&](std::size_t at) { return all[at]; });
}

// A POST adds those that it names, a DELETE removes them, and a PATCH leaves just those.
Result<Response> change_consumers(Call& call) {
  const std::string& method = call.request.method;
  const std::vector<std::string> named = ids_in(TRY(tfe::data_of(call.request.body)));
  const auto present = TRY(consumers_of(call));
  std::vector<Grant> added;
  for (const std::string& id : named) {
    if (method == "DELETE" || present.contains(id)) continue;
    const std::optional<Workspace> found = TRY(call.services.catalog.find_by_key(id.substr(id.find('-') + 1)));
    if (!found || found->organization != call.organization.name)
      return fail(Code::kInvalid, std::format("the organization has no workspace {:.100}", id));
    added.push_back({.subject = "workspace:" + found->name,
                     .role = "outputs",
                     .workspaces = call.access.workspace.name,
                     .target = call.access.workspace.id(),
                     .holder = found->id()});
  }
  Organizations& organizations = call.services.organizations;
  for (const auto& [id, consumer] : present) {
    if (method != "POST" && std::ranges::contains(named, id) == (method == "DELETE"))
      TRY(organizations.revoke(call.caller, call.organization.name, consumer.second));
  }
  for (const Grant& grant : added) TRY(organizations.grant(call.caller, call.organization.name, grant));
  return done();
}

}  // namespace

std::vector<Route> team_access_routes() {
  constexpr std::string_view kConsumers = "/api/v2/workspaces/ws-{id}/relationships/remote-state-consumers";
  std::vector<Route> routes = {
      {"GET", "/api/v2/team-workspaces", kSignedIn, list_team_access, {.filters = "filter[workspace][id]"}},
      {"POST", "/api/v2/team-workspaces", kSignedIn, add_team_access},
      {"GET", "/api/v2/team-projects", kSignedIn, list_team_access, {.filters = "filter[project][id]"}},
      {"POST", "/api/v2/team-projects", kSignedIn, add_team_access},
      {"GET", kConsumers, with_role(Role::kOutputs), list_consumers},
  };
  for (const char* method : {"GET", "PATCH", "DELETE"}) {
    routes.push_back({method, "/api/v2/team-workspaces/tws-{id}", with_role(Role::kAdmin), serve_team_access});
    routes.push_back({method, "/api/v2/team-projects/tprj-{item}", kMember, serve_team_access});
  }
  for (const char* method : {"POST", "PATCH", "DELETE"})
    routes.push_back({method, kConsumers, with_role(Role::kAdmin), change_consumers});
  return routes;
}

}  // namespace tfkeep::server
