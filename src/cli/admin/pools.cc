// The `admin` commands for agent pools.
#include <algorithm>
#include <format>

#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"

namespace tfkeep::cli {
namespace {

struct OfPool : Admin {
  std::string pool = required({"POOL", "its name"});
};

Result<std::string> pool_path(const OfPool& admin) { return "/api/v2/agent-pools/" + TRY(admin.pool_id(admin.pool)); }

struct SetPool : OfPool {
  std::vector<std::string> allow =
      texts({"--allow", "a workspace that may use it, or * for all; replaces the list", "WORKSPACE"});
  std::optional<bool> is_default =
      yes_or_no({"--default", "whether workspaces that the CLI creates run here", "yes|no"});
};

Result<Message> pool_from_options(const SetPool& admin) {
  Message data = {{"attributes", {{"name", admin.pool}}}};
  if (admin.is_default) data["attributes"]["default"] = *admin.is_default;
  if (admin.allow.empty()) return Message{{"data", data}};
  const std::vector<std::string>& names = admin.allow;
  data["attributes"]["organization-scoped"] = std::ranges::contains(names, "*");
  Message& allowed = data["relationships"]["allowed-workspaces"]["data"] = Message::array();
  for (const std::string& name : names) {
    if (name == "*") continue;
    const std::string id = TRY(admin.workspace_id(name));
    allowed.push_back({{"type", "workspaces"}, {"id", id}});
  }
  return Message{{"data", data}};
}

Result<int> create_pool(const SetPool& admin) {
  TRY(admin.call("POST", admin.tfe("agent-pools"), TRY(pool_from_options(admin))));
  return admin.report(std::format("created the pool {}", admin.pool),
                      "For its agents: tfkeep admin pool token " + admin.pool);
}

Result<int> set_pool(const SetPool& admin) {
  TRY(admin.call("PATCH", TRY(pool_path(admin)), TRY(pool_from_options(admin))));
  return admin.report("changed the pool");
}

Result<int> list_pools(const Listing<>& admin) {
  return admin.list(flattened(TRY(admin.all_pages(admin.tfe("agent-pools")))),
                    {"name", "id", "default", "organization-scoped", "agent-count"});
}

Result<int> delete_pool(const OfPool& admin) {
  TRY(admin.call("DELETE", TRY(pool_path(admin))));
  return admin.report("deleted the pool; its tokens no longer work");
}

struct PoolToken : OfPool {
  std::optional<std::string> description = text({"--description", "a note for the list", "TEXT"});
};

Result<int> pool_token(const PoolToken& admin) {
  const Message wanted = {{"data", {{"attributes", {{"description", admin.description.value_or("")}}}}}};
  const Message token =
      TRY(admin.call("POST", TRY(pool_path(admin)) + "/authentication-tokens", wanted)).at("data").at("attributes");
  TRY(admin.report(
      std::format("this token expires at {}, and is shown only this once", token.value("expired-at", ""))));
  return print(printable(token.value("token", "")) + '\n');
}

Result<int> list_agents(const Listing<OfPool>& admin) {
  return admin.list(flattened(TRY(admin.all_pages(TRY(pool_path(admin)) + "/agents"))),
                    {"name", "status", "ip-address", "last-ping-at", "accepts", "run", "condition"});
}

}  // namespace

std::vector<Command> pool_commands() {
  return {
      admin_command("pool create", "Create a pool of agents", create_pool),
      admin_command("pool set", "Change who uses a pool", set_pool),
      admin_command("pool list", "List the pools", list_pools),
      admin_command("pool delete", "Delete a pool", delete_pool),
      admin_command("pool token", "Print a new token for a pool's agents", pool_token),
      admin_command("pool agents", "List a pool's agents", list_agents),
  };
}

}  // namespace tfkeep::cli
