#include "server/web/workspace_changes.h"

#include "base/input.h"
#include "server/web/route.h"

namespace tfkeep::server {
namespace {

Result<> configure(const Call& call, Workspace& workspace, const Message& attributes) {
  const Workspace before = workspace;
  TRY(workspace.configure(attributes));
  if (workspace.setting("approval-above") != before.setting("approval-above")) {
    TRY(call.access.require(Role::kAdmin, "changing which plans need approval"));
  }
  if (workspace.setting("execution-mode") == "local") return {};
  if (workspace.pool().empty()) {
    workspace.settings["agent-pool-id"] =
        TRY(call.services.pools.default_of(workspace.organization)).value_or(Pool()).id;
  }
  // A pool's list of workspaces is made after them, so it is checked when a run begins.
  const std::optional<Pool> pool = TRY(call.services.pools.find(workspace.pool()));
  if (pool ? pool->organization == workspace.organization
           : !workspace.pool().empty() && workspace.pool() == before.pool())
    return {};
  return fail_input("agent-pool-id", "remote runs need one of the organization's agent pools",
                    "See: tfkeep admin pool list");
}

}  // namespace

Result<> create_workspace(Call& call, const std::string& name, const Message& attributes,
                          const ChangeTags& change_tags) {
  WorkspaceAccess& access = call.access;
  access = {call.caller, {.organization = call.organization.name, .name = name}};
  TRY(of_input("name", check_name("a workspace", name, kLongestWorkspaceName)));
  access.role = call.rights.in(name);
  TRY(of_input("name", access.require(Role::kWrite, "there is no such workspace, and creating it")));
  if (TRY(call.services.pools.default_of(call.organization.name)))
    access.workspace.settings["execution-mode"] = "agent";
  if (const std::optional<std::string> engine = engine_of(call.request)) access.workspace.settings["engine"] = *engine;
  TRY(configure(call, access.workspace, attributes));
  TRY(change_tags(access.workspace));
  access.workspace = TRY(of_input("name", call.services.workspaces.create(call.caller, access.workspace)));
  return {};
}

Result<> change_workspace(Call& call, const Message& attributes, const ChangeTags& change_tags) {
  call.access.workspace = TRY(call.services.workspaces.change(call.access, [&](Workspace& one) -> Result<> {
    TRY(configure(call, one, attributes));
    return change_tags ? change_tags(one) : Result<>();
  }));
  return call.services.run_store.apply_settings(call.access.workspace);
}

}  // namespace tfkeep::server
