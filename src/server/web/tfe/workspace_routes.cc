// The TFE API: organizations, workspaces, tags and locks.
#include <algorithm>

#include "base/text.h"
#include "crypto/digest.h"
#include "server/web/route.h"
#include "server/web/tfe/paging.h"
#include "server/web/workspace_changes.h"

namespace tfkeep::server {
namespace {

namespace tfe = backend::tfe;
using state::Lock;

Result<Response> ping(Call& /*call*/) { return tfe::ping(); }

Result<Response> account(Call& call) {
  return tfe::document(
      tfe::resource("users", "user-" + call.caller.token_id, {{"username", call.caller.identity.name}}));
}

Message describe(const Organization& organization) {
  return tfe::resource("organizations", organization.name, {{"name", organization.name}});
}

Result<Response> list_organizations(Call& call) {
  const std::vector<Organization> all = TRY(call.services.organizations.open_to(call.caller.identity));
  return page_of(call.request, all.size(), [&](std::size_t at) { return describe(all[at]); });
}

Result<Response> show_organization(Call& call) { return tfe::document(describe(call.organization)); }

Result<Response> create_organization(Call& call) {
  const std::string name = TRY(tfe::data_of(call.request.body)).at("attributes").at("name");
  return tfe::document(describe(TRY(call.services.organizations.create(call.caller, name))), 201);
}

Result<Response> entitlements(Call& call) { return tfe::entitlements(call.organization.name, /*runs_remotely=*/true); }

Result<Response> show_workspace(Call& call) {
  return tfe::document(TRY(describe_workspace(call, call.access.workspace)));
}

// Pairs of a tag and the value that it must have. An empty value stands for any.
std::vector<std::pair<std::string, std::string>> tags_asked_for(net::Form query) {
  std::vector<std::pair<std::string, std::string>> tags;
  for (const std::string_view tag : split(query["search[tags]"], ',')) {
    if (!tag.empty()) tags.emplace_back(tag, "");
  }
  for (int index = 0; query.contains(std::format("filter[tagged][{}][key]", index)); ++index) {
    tags.emplace_back(query[std::format("filter[tagged][{}][key]", index)],
                      query[std::format("filter[tagged][{}][value]", index)]);
  }
  return tags;
}

Result<Response> list_workspaces(Call& call) {
  const Catalog::Listing all = TRY(call.services.catalog.list(call.organization.name));
  const auto tags = tags_asked_for(call.request.query());
  const std::string fragment = call.request.query("search[name]").value_or("");
  const bool sees_all = call.rights.everywhere() != Role::kNone;
  if (sees_all && tags.empty() && fragment.empty()) {
    return page_of(call.request, all->size(), [&](std::size_t at) { return describe_workspace(call, *(*all)[at]); });
  }
  std::vector<const Workspace*> chosen;
  for (const auto& entry : *all) {
    const Workspace& workspace = *entry;
    const auto has = [&](const auto& tag) {
      const auto found = workspace.tags.find(tag.first);
      return found != workspace.tags.end() && (tag.second.empty() || found->second == tag.second);
    };
    if (workspace.name.contains(fragment) && std::ranges::all_of(tags, has) &&
        (sees_all || call.rights.in(workspace.name) != Role::kNone)) {
      chosen.push_back(&workspace);
    }
  }
  return page_of(call.request, chosen.size(), [&](std::size_t at) { return describe_workspace(call, *chosen[at]); });
}

// Takes resources of type `tags`, which have a name, or `tag-bindings`, which have a key and a value.
Result<> add_tags(Workspace& workspace, const Message& resources) {
  for (const Message& resource : resources) {
    const Message& tag = resource.at("attributes");
    TRY(workspace.add_tag(tag.value("name", tag.value("key", "")), tag.value("value", "")));
  }
  return {};
}

Result<Response> add_workspace(Call& call) {
  Message data = TRY(tfe::data_of(call.request.body));
  TRY(create_workspace(call, data.at("attributes").at("name"), data["attributes"], [&](Workspace& one) -> Result<> {
    for (const char* kind : {"tags", "tag-bindings"}) TRY(add_tags(one, data["relationships"][kind]["data"]));
    return {};
  }));
  return tfe::document(TRY(describe_workspace(call, call.access.workspace)), 201);
}

Result<Response> update(Call& call) {
  TRY(change_workspace(call, TRY(tfe::data_of(call.request.body)).at("attributes")));
  return show_workspace(call);
}

Result<Response> remove_workspace(Call& call) {
  TRY(call.services.workspaces.remove(call.access, /*force=*/call.request.method == "DELETE"));
  return Response{.status = 204};
}

Result<Response> list_tag_bindings(Call& call) {
  Message bindings = Message::array();
  for (const auto& [key, value] : call.access.workspace.tags) {
    bindings.push_back(tfe::resource("tag-bindings", "tb-" + key, {{"key", key}, {"value", value}}));
  }
  return tfe::document(std::move(bindings));
}

Result<Response> change_tags(Call& call) {
  const Message resources = TRY(tfe::data_of(call.request.body));
  call.access.workspace = TRY(call.services.workspaces.change(call.access, [&](Workspace& workspace) -> Result<> {
    if (call.request.method != "DELETE") return add_tags(workspace, resources);
    for (const Message& resource : resources)
      workspace.tags.erase(resource.at("attributes").at("name").get<std::string>());
    return {};
  }));
  return call.request.method == "PATCH" ? list_tag_bindings(call) : Response{.status = 204};
}

// The clients look for these words.
std::unexpected<Error> fail_held(const Workspace& workspace, const Lock& holder) {
  return fail(Code::kLocked, std::format("{} is locked by User {}", workspace.name, holder.owner));
}

// The protocol has no lock ids, so a lock belongs to the token that took it.
Result<Response> lock(Call& call) {
  const Lock wanted{.id = crypto::random_hex(16),
                    .operation = "run",
                    .who = call.caller.identity.name,
                    .created = format_time(call.services.clock.now()),
                    .token = call.caller.token_id};
  const Lock holder = TRY(TRY(call.state()).lock(wanted));
  return holder.id == wanted.id ? show_workspace(call) : fail_held(call.access.workspace, holder);
}

Result<Response> unlock(Call& call) {
  GuardedState state = TRY(call.state());
  const std::optional<Lock> held = TRY(state.head()).lock;
  if (!held) return fail(Code::kConflict, std::format("{} is not locked", call.access.workspace.name));
  if (held->token != call.caller.token_id && !call.request.path().ends_with("/force-unlock")) {
    return fail_held(call.access.workspace, *held);
  }
  TRY(state.unlock(*held));
  call.services.signals.note(call.access.workspace.key);  // A run may be waiting.
  return show_workspace(call);
}

}  // namespace

Result<Message> describe_workspace(const Call& call, const Workspace& workspace) {
  const Role role = call.rights.in(workspace.name);
  const state::Head head = TRY(call.services.workspaces.peek(workspace)).value_or(state::Head());
  Message attributes = workspace.all_settings();
  attributes.update({{"name", workspace.name},
                     {"created-at", workspace.created},
                     {"tag-names", workspace.tags | std::views::keys | std::ranges::to<std::vector>()},
                     {"operations", !workspace.pool().empty()},
                     {"global-remote-state", true},
                     {"locked", head.lock.has_value()},
                     {"state-version", head.version()},
                     {"permissions",
                      {{"can-queue-run", role >= Role::kPlan},
                       {"can-lock", role >= Role::kPlan},
                       {"can-queue-apply", role >= Role::kWrite},
                       {"can-queue-destroy", role >= Role::kWrite && workspace.is_on("allow-destroy-plan")},
                       {"can-update", role >= Role::kWrite},
                       {"can-force-unlock", role == Role::kAdmin},
                       {"can-force-delete", role == Role::kAdmin}}}});
  if (head.current)
    attributes.update({{"state-size", head.current->size}, {"state-changed-at", head.current->created}});
  if (head.lock) {
    attributes["lock"] = {
        {"owner", head.lock->owner}, {"operation", head.lock->short_operation()}, {"since", head.lock->created}};
  }
  Message relationships = {{"organization", tfe::link("organizations", workspace.organization)}};
  if (!workspace.pool().empty()) relationships["agent-pool"] = tfe::link("agent-pools", workspace.pool());
  return tfe::resource("workspaces", workspace.id(), std::move(attributes), std::move(relationships));
}

std::vector<Route> workspace_routes() {
  using enum Role;
  return {
      {"GET", "/api/v2/ping", kAnyone, ping},
      {"GET", "/api/v2/account/details", kSignedIn, account},
      {"GET", "/api/v2/organizations", kSignedIn, list_organizations},
      {"POST", "/api/v2/organizations", kOperator, create_organization},
      {"GET", "/api/v2/organizations/{org}", kMember, show_organization},
      {"GET", "/api/v2/organizations/{org}/entitlement-set", kMember, entitlements},
      {"GET", "/api/v2/organizations/{org}/workspaces", kMember, list_workspaces},
      {"POST", "/api/v2/organizations/{org}/workspaces", kMember, add_workspace},
      {"GET", "/api/v2/organizations/{org}/workspaces/{name}", with_role(kOutputs), show_workspace},
      {"PATCH", "/api/v2/organizations/{org}/workspaces/{name}", with_role(kWrite), update},
      {"DELETE", "/api/v2/organizations/{org}/workspaces/{name}", with_role(kWrite), remove_workspace},
      {"POST", "/api/v2/organizations/{org}/workspaces/{name}/actions/safe-delete", with_role(kWrite),
       remove_workspace},
      {"GET", "/api/v2/workspaces/ws-{id}", with_role(kOutputs), show_workspace},
      {"PATCH", "/api/v2/workspaces/ws-{id}", with_role(kWrite), update},
      {"DELETE", "/api/v2/workspaces/ws-{id}", with_role(kWrite), remove_workspace},
      {"POST", "/api/v2/workspaces/ws-{id}/actions/safe-delete", with_role(kWrite), remove_workspace},
      {"GET", "/api/v2/workspaces/ws-{id}/tag-bindings", with_role(kOutputs), list_tag_bindings},
      {"PATCH", "/api/v2/workspaces/ws-{id}/tag-bindings", with_role(kWrite), change_tags},
      {"POST", "/api/v2/workspaces/ws-{id}/relationships/tags", with_role(kWrite), change_tags},
      {"DELETE", "/api/v2/workspaces/ws-{id}/relationships/tags", with_role(kWrite), change_tags},
      {"POST", "/api/v2/workspaces/ws-{id}/actions/lock", with_role(kPlan), lock},
      {"POST", "/api/v2/workspaces/ws-{id}/actions/unlock", with_role(kPlan), unlock},
      {"POST", "/api/v2/workspaces/ws-{id}/actions/force-unlock", with_role(kPlan), unlock},
  };
}

}  // namespace tfkeep::server
