#include "server/web/organization_changes.h"

#include <algorithm>

#include "base/text.h"
#include "server/web/authorize.h"

namespace tfkeep::server {
namespace {

std::string id_in_path(const Call& call, std::string_view prefix) {
  return call.parts.contains("item") ? std::format("{}-{}", prefix, call.part("item")) : "";
}

Result<> check_may_change(const Call& call, const VariableSet& set) {
  return only_for(set.owner.empty() ? "an admin of all the organization's workspaces" : "an admin of the set's project",
                  may_change(call, set), call);
}

}  // namespace

Result<Project> named_project(const Call& call) { return call.organization.project(id_in_path(call, "prj")); }

Result<> check_administers(const Call& call, const std::string& project) {
  return only_for("an admin of the project", call.rights.administers(project), call);
}

Result<Project> save_project_of(const Call& call, const std::function<Result<>(Project&)>& edit) {
  const std::string id = id_in_path(call, "prj");
  TRY(id.empty() ? only_for("someone who manages all projects", call.rights.may_create_projects(), call)
                 : check_administers(call, id));
  return call.services.organizations.save_project(
      call.caller, call.organization.name, id, [&](Project& project) -> Result<> {
        const std::string before = project.name;
        TRY(edit(project));
        for (const auto& [tag, value] : project.tags) TRY(check_tag(tag, value, project.tags.size()));
        // The clouds trust a project by its name, so taking another is much like making a project.
        return only_for("someone who manages all projects", project.name == before || call.rights.may_create_projects(),
                        call);
      });
}

Result<> remove_named_project(const Call& call) {
  const Project project = TRY(named_project(call));
  TRY(check_administers(call, project.id));
  const Catalog::Listing all = TRY(call.services.catalog.list(call.organization.name));
  const auto workspaces = std::ranges::count_if(*all, [&](const auto& one) { return one->project == project.id; });
  const auto sets =
      std::ranges::count(TRY(call.services.variables.sets_in(call.organization.name)), project.id, &VariableSet::owner);
  if (workspaces + sets == 0)
    return call.services.organizations.remove_project(call.caller, call.organization.name, project);
  return fail(Code::kInvalid,
              std::format("the project {} still has {} and {}", project.name,
                          counted(static_cast<std::size_t>(workspaces), "workspace"),
                          counted(static_cast<std::size_t>(sets), "variable set")),
              "Move or delete them first.");
}

bool may_see(const Call& call, const Team& team) {
  return !team.is_secret || call.rights.everywhere() == Role::kAdmin ||
         is_in(call.caller.identity, call.organization, team);
}

std::vector<Team> visible_teams(const Call& call) {
  std::vector<Team> teams = call.organization.teams;
  std::erase_if(teams, [&](const Team& team) { return !may_see(call, team); });
  std::ranges::sort(teams, {}, &Team::name);
  return teams;
}

Result<Team> named_team(const Call& call) {
  return Organization{.teams = visible_teams(call)}.team(id_in_path(call, "team"));
}

bool may_change(const Call& call, const VariableSet& set) {
  return set.owner.empty() ? call.rights.everywhere() == Role::kAdmin : call.rights.maintains(set.owner);
}

Result<std::vector<VariableSet>> visible_sets(const Call& call) {
  std::vector<VariableSet> sets = TRY(call.services.variables.sets_in(call.organization.name));
  const Catalog::Listing all = TRY(call.services.catalog.list(call.organization.name));
  std::erase_if(sets, [&](const VariableSet& set) {
    return !may_change(call, set) && std::ranges::none_of(*all, [&](const auto& one) {
      return set.rank_in(*one) && call.rights.in(one->place()) >= Role::kRead;
    });
  });
  return sets;
}

Result<VariableSet> named_set(const Call& call) {
  for (VariableSet& set : TRY(visible_sets(call))) {
    if (set.id == id_in_path(call, "varset")) return std::move(set);
  }
  return fail(Code::kNotFound, "there is no such variable set that you may see", "See: tfkeep admin varset list");
}

Result<VariableOwner> set_to_change(const Call& call) {
  VariableSet set = TRY(named_set(call));
  TRY(check_may_change(call, set));
  return VariableOwner(call.caller, std::move(set));
}

Result<VariableSet> save_set_of(const Call& call, const std::function<Result<>(VariableSet&)>& edit) {
  const std::string id = id_in_path(call, "varset");
  if (!id.empty()) TRY(set_to_change(call));
  return call.services.variables.save_set(call.caller, call.organization, id, [&](VariableSet& set) -> Result<> {
    const std::string owner = set.owner;
    TRY(edit(set));
    if (!id.empty() && set.owner != owner)
      return fail(Code::kInvalid, "a variable set's parent cannot be changed", "Create another set.");
    return check_may_change(call, set);
  });
}

Result<VariableOwner> named_variables(const Call& call) {
  if (!call.parts.contains("item")) return VariableOwner(call.access);
  if (call.request.method != "GET") return set_to_change(call);
  return VariableOwner(call.caller, TRY(named_set(call)));
}

}  // namespace tfkeep::server
