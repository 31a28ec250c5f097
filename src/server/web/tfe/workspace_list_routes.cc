// The TFE API: the list of an organization's workspaces, with its filters.

#include <algorithm>

#include "base/text.h"
#include "server/web/tfe/answers.h"
#include "server/web/tfe/requests.h"

namespace tfkeep::server {
namespace {

class WorkspaceFilter {
 public:
  explicit WorkspaceFilter(const Call& call)
      : query_(call.request.query()),
        excluded_(comma_separated(query_["search[exclude-tags]"])),
        fragment_(to_lower(query_["search[name]"])),
        pattern_(query_["search[wildcard-name]"]),
        project_(query_["filter[project][id]"]) {
    for (const std::string& tag : comma_separated(query_["search[tags]"])) wanted_.emplace_back(tag, "");
    for (int index = 0; query_.contains(std::format("filter[tagged][{}][key]", index)); ++index) {
      wanted_.emplace_back(query_[std::format("filter[tagged][{}][key]", index)],
                           query_[std::format("filter[tagged][{}][value]", index)]);
    }
    for (Project& project : call.organization.all_projects()) inherited_[project.id] = std::move(project.tags);
  }

  bool passes(const Workspace& workspace) {
    const auto has = [&](const auto& tag) { return has_tag(workspace, tag.first, tag.second); };
    return (fragment_.empty() || to_lower(workspace.name).contains(fragment_)) &&
           (pattern_.empty() || matches(pattern_, workspace.name)) &&
           (project_.empty() || workspace.project_id() == project_) && std::ranges::all_of(wanted_, has) &&
           std::ranges::none_of(excluded_, [&](const std::string& tag) { return has_tag(workspace, tag, ""); });
  }

 private:
  // An empty `value` stands for any.
  bool has_tag(const Workspace& workspace, const std::string& tag, const std::string& value) {
    if (value.empty() && workspace.tags.contains(tag)) return true;
    const auto& tags =
        workspace.has_tag(tag, Workspace::TagKind::kBinding) ? workspace.tags : inherited_[workspace.project_id()];
    return tags.contains(tag) && (value.empty() || tags.at(tag) == value);
  }

  net::Form query_;
  std::vector<std::string> excluded_;
  std::string fragment_;
  std::string pattern_;
  std::string project_;
  std::vector<std::pair<std::string, std::string>> wanted_;
  std::map<std::string, std::map<std::string, std::string>> inherited_;  // By project.
};

Result<Response> list_workspaces(Call& call) {
  const std::string order = filter_of(call, "sort");
  if (!order.empty() && order != "name" && order != "-name") return fail_unsupported("sorting by", order);
  const Catalog::Listing all = TRY(call.services.catalog.list(call.organization.name));
  const bool sees_all = call.rights.everywhere() != Role::kNone;
  WorkspaceFilter filter(call);
  std::vector<const Workspace*> chosen;
  for (const auto& one : *all) {
    if (filter.passes(*one) && (sees_all || call.rights.in(one->place()) != Role::kNone)) chosen.push_back(one.get());
  }
  if (order == "-name") std::ranges::reverse(chosen);
  Included included;
  return page_of(
      call.request, chosen.size(), [&](std::size_t at) { return describe_workspace(call, *chosen[at], &included); },
      included);
}

}  // namespace

std::vector<Route> workspace_list_routes() {
  return {
      {"GET",
       "/api/v2/organizations/{org}/workspaces",
       kMemberOrRun,
       list_workspaces,
       {.filters = "search[name],search[wildcard-name],search[tags],search[exclude-tags],filter[tagged][*],"
                   "filter[project][id],sort",
        .includes =
            "organization,project,effective_tag_bindings,current_run,current-state-version,current_state_version"}}};
}

}  // namespace tfkeep::server
