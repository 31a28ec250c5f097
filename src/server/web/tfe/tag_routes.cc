// The TFE API: a workspace's plain tags, and its bindings, which have values.

#include <algorithm>

#include "crypto/encoding.h"
#include "server/web/tfe/answers.h"
#include "server/web/tfe/requests.h"

namespace tfkeep::server {
namespace {

namespace tfe = backend::tfe;

using TagKind = Workspace::TagKind;

std::map<std::string, std::string> tags_of(const Workspace& workspace, TagKind kind) {
  std::map<std::string, std::string> tags = workspace.tags;
  std::erase_if(tags, [&](const auto& tag) { return !workspace.has_tag(tag.first, kind); });
  return tags;
}

Result<> add_tags(Workspace& workspace, const Message& resources, TagKind kind) {
  for (const auto& [tag, value] : tags_in(resources)) TRY(workspace.add_tag(tag, value, kind));
  return {};
}

Result<Response> list_plain_tags(Call& call) {
  Message all = Message::array();
  for (const auto& [tag, value] : tags_of(call.access.workspace, TagKind::kPlain)) {
    if (tag.contains(filter_of(call, "name")))
      all.push_back(tfe::resource("tags", "tag-" + crypto::to_hex(tag), {{"name", tag}}));
  }
  return page_of(call.request, all.size(), [&](std::size_t at) { return all[at]; });
}

Result<Response> list_tag_bindings(Call& call) {
  const Workspace& workspace = call.access.workspace;
  return tfe::document(describe_tags("tag-bindings", workspace.id(), tags_of(workspace, TagKind::kBinding)));
}

Result<Response> list_effective_tags(Call& call) {
  return tfe::document(describe_effective_tags(call, call.access.workspace));
}

Result<Response> change_tags(Call& call) {
  const Message resources = TRY(tfe::data_of(call.request.body));
  const TagKind kind = call.request.method == "PATCH" ? TagKind::kBinding : TagKind::kPlain;
  call.access.workspace = TRY(call.services.workspaces.change(call.access, [&](Workspace& workspace) -> Result<> {
    if (call.request.method != "DELETE") return add_tags(workspace, resources, kind);
    for (const auto& [tag, value] : tags_in(resources))
      workspace.remove_tag(tag, workspace.has_tag(tag, kind) ? kind : TagKind::kBinding);
    return {};
  }));
  return kind == TagKind::kBinding ? list_tag_bindings(call) : done();
}

}  // namespace

// A plain tag has a name or an id, and a binding has a key and a value.
std::map<std::string, std::string> tags_in(const Message& resources) {
  std::map<std::string, std::string> tags;
  for (const Message& resource : resources) {
    const Message tag = resource.value("attributes", Message::object());
    std::string name = tag.value("name", tag.value("key", ""));
    if (const std::string id = name.empty() ? resource.value("id", "") : ""; id.starts_with("tag-"))
      name = crypto::from_hex(id.substr(4)).value_or("");
    tags[name] = tag.value("value", Message()).is_null() ? "" : tag.value("value", "");
  }
  return tags;
}

Result<> take_tags(Workspace& workspace, const Message& data) {
  const Message bindings = related(data, "tag-bindings");
  if (!bindings.is_null()) {
    for (const auto& [tag, value] : tags_of(workspace, TagKind::kBinding)) workspace.remove_tag(tag, TagKind::kBinding);
  }
  TRY(add_tags(workspace, bindings, TagKind::kBinding));
  return add_tags(workspace, related(data, "tags"), TagKind::kPlain);
}

Message describe_tags(std::string_view type, const std::string& owner, const std::map<std::string, std::string>& tags) {
  Message all = Message::array();
  for (const auto& [tag, value] : tags) {
    all.push_back(
        tfe::resource(type, std::format("tb-{}-{}", owner, crypto::to_hex(tag)), {{"key", tag}, {"value", value}}));
  }
  return all;
}

Message describe_effective_tags(const Call& call, const Workspace& workspace) {
  constexpr std::string_view kType = "effective-tag-bindings";
  Message all = describe_tags(kType, workspace.id(), tags_of(workspace, TagKind::kBinding));
  Project project = call.organization.project(workspace.project_id()).value_or(Project());
  std::erase_if(project.tags, [&](const auto& tag) { return workspace.has_tag(tag.first, TagKind::kBinding); });
  for (Message& one : describe_tags(kType, project.id, project.tags)) {
    one["relationships"]["inherited-from"] = tfe::link("projects", project.id);
    one["links"] = {{"inherited-from", "/api/v2/projects/" + project.id}};
    all.push_back(std::move(one));
  }
  return all;
}

std::vector<Route> tag_routes() {
  using enum Role;
  constexpr std::string_view kPlain = "/api/v2/workspaces/ws-{id}/relationships/tags";
  return {
      {"GET", "/api/v2/workspaces/ws-{id}/tag-bindings", with_role(kOutputs), list_tag_bindings},
      {"PATCH", "/api/v2/workspaces/ws-{id}/tag-bindings", with_role(kWrite), change_tags},
      {"GET", "/api/v2/workspaces/ws-{id}/effective-tag-bindings", with_role(kOutputs), list_effective_tags},
      {"GET", kPlain, with_role(kOutputs), list_plain_tags, {.filters = "name"}},
      {"POST", kPlain, with_role(kWrite), change_tags},
      {"DELETE", kPlain, with_role(kWrite), change_tags},
  };
}

}  // namespace tfkeep::server
