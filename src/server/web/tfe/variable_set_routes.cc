// The TFE API: variable sets, and where they apply.

#include <algorithm>

#include "server/web/organization_changes.h"
#include "server/web/tfe/answers.h"
#include "server/web/tfe/requests.h"

namespace tfkeep::server {
namespace {

namespace tfe = backend::tfe;

// The workspaces and projects that have been deleted are left out.
Result<Message> describe_set(const Call& call, const VariableSet& set, Included& included) {
  std::vector<std::string> workspaces;
  for (const Catalog::Listing all = TRY(call.services.catalog.list(set.organization)); const auto& one : *all) {
    if (!set.workspaces.contains(one->id())) continue;
    workspaces.push_back(one->id());
    if (includes(call, "workspaces") && call.rights.in(one->place()) != Role::kNone)
      included.add(TRY(describe_workspace(call, *one)));
  }
  std::vector<std::string> projects;
  for (const Project& one : call.organization.all_projects()) {
    if (!set.projects.contains(one.id)) continue;
    projects.push_back(one.id);
    if (includes(call, "projects")) included.add(describe_project(call, one));
  }
  const VariableOwner owner(call.caller, set);
  std::vector<std::string> variables;
  for (const Variable& one : TRY(call.services.variables.list(owner))) {
    variables.push_back(one.id);
    if (includes(call, "vars")) included.add(describe_variable_of(owner, one));
  }
  const Message organization = tfe::link("organizations", set.organization);
  return tfe::resource("varsets", set.id,
                       {{"name", set.name},
                        {"description", set.description},
                        {"global", set.is_global},
                        {"priority", set.has_priority},
                        {"var-count", variables.size()},
                        {"workspace-count", workspaces.size()},
                        {"project-count", projects.size()}},
                       {{"organization", organization},
                        {"parent", set.owner.empty() ? organization : tfe::link("projects", set.owner)},
                        {"workspaces", links_to("workspaces", workspaces)},
                        {"projects", links_to("projects", projects)},
                        {"vars", links_to("vars", variables)}});
}

Result<Response> answer_with_set(const Call& call, const VariableSet& set, int status = 200) {
  Included included;
  Message resource = TRY(describe_set(call, set, included));
  return tfe::document(std::move(resource), status, included.beside());
}

Result<Response> page_of_sets(const Call& call, std::vector<VariableSet> sets) {
  std::erase_if(sets, [&](const VariableSet& set) { return !is_asked_for(call, set.name); });
  Included included;
  return page_of(
      call.request, sets.size(), [&](std::size_t at) { return describe_set(call, sets[at], included); }, included);
}

Result<Response> list_sets(Call& call) { return page_of_sets(call, TRY(visible_sets(call))); }

Result<Response> list_sets_of_workspace(Call& call) {
  return page_of_sets(call, TRY(call.services.variables.sets_of(call.access.workspace)));
}

Result<Response> list_sets_of_project(Call& call) {
  const std::string id = TRY(named_project(call)).id;
  std::vector<VariableSet> sets = TRY(visible_sets(call));
  std::erase_if(
      sets, [&](const VariableSet& set) { return !set.is_global && set.owner != id && !set.projects.contains(id); });
  return page_of_sets(call, std::move(sets));
}

Result<Response> show_set(Call& call) { return answer_with_set(call, TRY(named_set(call))); }

Result<Response> save_set(Call& call) {
  const Message data =
      TRY(accepted_data(call, {"name,description,global,priority", "parent,organization,workspaces,projects"}));
  const VariableSet saved = TRY(save_set_of(call, [&](VariableSet& set) -> Result<> {
    take_attribute(data, "name", set.name);
    take_attribute(data, "description", set.description);
    take_attribute(data, "global", set.is_global);
    take_attribute(data, "priority", set.has_priority);
    if (const Message parent = related(data, "parent"); !parent.is_null())
      set.owner = parent.at("type") == "projects" ? parent.at("id") : "";
    if (const Message all = related(data, "workspaces"); !all.is_null())
      set.workspaces = {std::from_range, ids_in(all)};
    if (const Message all = related(data, "projects"); !all.is_null()) set.projects = {std::from_range, ids_in(all)};
    return {};
  }));
  return answer_with_set(call, saved, status_after_saving(call));
}

Result<Response> remove_set(Call& call) {
  return call.services.variables.remove_set(call.caller, TRY(set_to_change(call)).set.value()).transform(done);
}

Result<Response> change_reach(Call& call) {
  const std::vector<std::string> ids = ids_in(TRY(tfe::data_of(call.request.body)));
  TRY(save_set_of(call, [&](VariableSet& set) -> Result<> {
    std::set<std::string>& reach = call.request.path().ends_with("/projects") ? set.projects : set.workspaces;
    for (const std::string& id : ids) reach.erase(id);
    if (call.request.method == "POST") reach.insert_range(ids);
    return {};
  }));
  return done();
}

}  // namespace

std::vector<Route> variable_set_routes() {
  constexpr std::string_view kOne = "/api/v2/varsets/varset-{item}";
  // There are no stacks, so none is left out.
  constexpr RouteOptions kSingle{.max_body = Documents::kMaxSize, .includes = "workspaces,projects,vars,stacks"};
  constexpr RouteOptions kMany{.filters = "q", .includes = kSingle.includes};
  std::vector<Route> routes = {
      {"GET", "/api/v2/organizations/{org}/varsets", kMember, list_sets, kMany},
      {"POST", "/api/v2/organizations/{org}/varsets", kMember, save_set, kSingle},
      {"GET", "/api/v2/workspaces/ws-{id}/varsets", with_role(Role::kRead), list_sets_of_workspace, kMany},
      {"GET", "/api/v2/projects/prj-{item}/varsets", kMember, list_sets_of_project, kMany},
      {"GET", kOne, kMember, show_set, kSingle},
      {"PATCH", kOne, kMember, save_set, kSingle},
      {"DELETE", kOne, kMember, remove_set},
  };
  for (const char* method : {"POST", "DELETE"}) {
    routes.push_back({method, "/api/v2/varsets/varset-{item}/relationships/workspaces", kMember, change_reach});
    routes.push_back({method, "/api/v2/varsets/varset-{item}/relationships/projects", kMember, change_reach});
  }
  return routes;
}

}  // namespace tfkeep::server
