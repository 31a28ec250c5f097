// The TFE API: projects and their tags.

#include <algorithm>

#include "base/text.h"
#include "server/web/organization_changes.h"
#include "server/web/tfe/answers.h"
#include "server/web/tfe/requests.h"

namespace tfkeep::server {
namespace {

namespace tfe = backend::tfe;

Result<Response> list_projects(Call& call) {
  std::vector<Project> all = call.organization.all_projects();
  std::erase_if(all, [&](const Project& one) { return !is_asked_for(call, one.name); });
  Included included;
  return page_of(
      call.request, all.size(), [&](std::size_t at) { return describe_project(call, all[at], &included); }, included);
}

Result<Response> show_project(Call& call) {
  Included included;
  Message resource = describe_project(call, TRY(named_project(call)), &included);
  return tfe::document(std::move(resource), 200, included.beside());
}

Result<Response> save_project(Call& call) {
  const Message data = TRY(
      accepted_data(call, {"name,description", "tag-bindings,organization", {{"default-execution-mode", "remote"}}}));
  const Project saved = TRY(save_project_of(call, [&](Project& project) -> Result<> {
    take_attribute(data, "name", project.name);
    take_attribute(data, "description", project.description);
    if (const Message tags = related(data, "tag-bindings"); !tags.is_null()) project.tags = tags_in(tags);
    return {};
  }));
  return tfe::document(describe_project(call, saved), status_after_saving(call));
}

Result<Response> remove_project(Call& call) { return remove_named_project(call).transform(done); }

Result<Response> list_project_tags(Call& call) {
  const Project project = TRY(named_project(call));
  return tfe::document(describe_tags(split(call.request.path(), '/').back(), project.id, project.tags));
}

// As a relationship, the list is replaced. Otherwise it is added to.
Result<Response> change_project_tags(Call& call) {
  const std::map<std::string, std::string> given = tags_in(TRY(tfe::data_of(call.request.body)));
  const Project saved = TRY(save_project_of(call, [&](Project& project) -> Result<> {
    if (call.request.path().contains("/relationships/")) project.tags.clear();
    for (const auto& [tag, value] : given) project.tags[tag] = value;
    return {};
  }));
  return tfe::document(describe_tags("tag-bindings", saved.id, saved.tags));
}

}  // namespace

Message describe_project(const Call& call, const Project& project, Included* included) {
  Message relationships = {{"organization", tfe::link("organizations", call.organization.name)}};
  if (included != nullptr && includes(call, "effective_tag_bindings")) {
    Message& links = relationships["effective-tag-bindings"]["data"] = Message::array();
    for (Message& one : describe_tags("effective-tag-bindings", project.id, project.tags))
      links.push_back(included->add(std::move(one)));
  }
  return tfe::resource("projects", project.id,
                       {{"name", project.name},
                        {"description", project.description},
                        {"default-execution-mode", "remote"},
                        {"setting-overwrites", {{"default-execution-mode", false}, {"default-agent-pool", false}}}},
                       std::move(relationships));
}

std::vector<Route> project_routes() {
  constexpr std::string_view kAll = "/api/v2/organizations/{org}/projects";
  constexpr std::string_view kOne = "/api/v2/projects/prj-{item}";
  return {
      {"GET", kAll, kMember, list_projects, {.filters = "q,filter[names]", .includes = "effective_tag_bindings"}},
      {"POST", kAll, kMember, save_project},
      {"GET", kOne, kMember, show_project, {.includes = "effective_tag_bindings"}},
      {"PATCH", kOne, kMember, save_project},
      {"DELETE", kOne, kMember, remove_project},
      {"GET", "/api/v2/projects/prj-{item}/tag-bindings", kMember, list_project_tags},
      {"GET", "/api/v2/projects/prj-{item}/effective-tag-bindings", kMember, list_project_tags},
      {"PATCH", "/api/v2/projects/prj-{item}/tag-bindings", kMember, change_project_tags},
      {"PATCH", "/api/v2/projects/prj-{item}/relationships/tag-bindings", kMember, change_project_tags},
  };
}

}  // namespace tfkeep::server
