// The `admin` commands for agent pools.
#include <algorithm>
#include <format>

#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"

namespace tfkeep::cli {
namespace {

using json::Message;

Result<std::string> pool_path(const Admin& admin) {
  return "/api/v2/agent-pools/" + TRY(admin.pool_id(admin.text("POOL")));
}

Result<Message> pool_from_options(const Admin& admin) {
  Message data = {{"attributes", {{"name", admin.text("POOL")}}}};
  if (const std::optional<bool> is_default = TRY(admin.yes_or_no("--default")))
    data["attributes"]["default"] = *is_default;
  if (!admin.invocation.has("--allow")) return Message{{"data", data}};
  const std::vector<std::string> names = admin.invocation.values("--allow");
  data["attributes"]["organization-scoped"] = std::ranges::contains(names, "*");
  Message& allowed = data["relationships"]["allowed-workspaces"]["data"] = Message::array();
  for (const std::string& name : names) {
    if (name == "*") continue;
    const std::string id = TRY(admin.workspace_id(name));
    allowed.push_back({{"type", "workspaces"}, {"id", id}});
  }
  return Message{{"data", data}};
}

Result<int> create_pool(const Admin& admin) {
  TRY(admin.server.call("POST", admin.tfe("agent-pools"), TRY(pool_from_options(admin))));
  return admin.report(std::format("created the pool {}", admin.text("POOL")),
                      "For its agents: tfkeep admin pool token " + admin.text("POOL"));
}

Result<int> set_pool(const Admin& admin) {
  TRY(admin.server.call("PATCH", TRY(pool_path(admin)), TRY(pool_from_options(admin))));
  return admin.report("changed the pool");
}

Result<int> list_pools(const Admin& admin) {
  return admin.list(flattened(TRY(admin.all_pages(admin.tfe("agent-pools")))),
                    {"name", "id", "default", "organization-scoped", "agent-count"});
}

Result<int> delete_pool(const Admin& admin) {
  TRY(admin.server.call("DELETE", TRY(pool_path(admin))));
  return admin.report("deleted the pool; its tokens no longer work");
}

Result<int> pool_token(const Admin& admin) {
  const Message wanted = {
      {"data", {{"attributes", {{"description", admin.invocation.value("--description").value_or("")}}}}}};
  const Message token = TRY(admin.server.call("POST", TRY(pool_path(admin)) + "/authentication-tokens", wanted))
                            .at("data")
                            .at("attributes");
  TRY(admin.report(
      std::format("this token expires at {}, and is shown only this once", token.value("expired-at", ""))));
  return print(printable(token.value("token", "")) + '\n');
}

Result<int> list_agents(const Admin& admin) {
  return admin.list(flattened(TRY(admin.all_pages(TRY(pool_path(admin)) + "/agents"))),
                    {"name", "status", "ip-address", "last-ping-at", "accepts", "run"});
}

}  // namespace

std::vector<Command> pool_commands() {
  const Parameter pool = operand("POOL", "its name");
  const std::vector<Parameter> pool_options = {
      pool,
      {"--allow", "a workspace that may use it, or * for all; replaces the list", "WORKSPACE", Count::kAny},
      {"--default", "whether workspaces that the CLI creates run here", "yes|no"}};
  return {
      admin_command<create_pool>("pool create", "Create a pool of agents", pool_options),
      admin_command<set_pool>("pool set", "Change who uses a pool", pool_options),
      admin_command<list_pools>("pool list", "List the pools", {json_switch()}),
      admin_command<delete_pool>("pool delete", "Delete a pool", {pool}),
      admin_command<pool_token>("pool token", "Print a new token for a pool's agents",
                                {pool, {"--description", "a note for the list", "TEXT"}}),
      admin_command<list_agents>("pool agents", "List a pool's agents", {pool, json_switch()}),
  };
}

}  // namespace tfkeep::cli
