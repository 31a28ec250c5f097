#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/api/jobs.h"
#include "server/auth/tokens.h"
#include "server/workspaces/workspace.h"

namespace tfkeep::server {

struct Pool {
  std::string id;
  std::string organization;
  std::string name;
  bool is_for_all = true;
  std::vector<std::string> workspaces;  // The ids of those that may use it otherwise.
  bool is_default = false;              // A workspace that the TFE API creates runs here, unless it says otherwise.

  std::vector<std::string> projects;  // The ids of those whose workspaces may use it too.
  std::vector<std::string> excluded;  // The ids of workspaces that may not, whatever the above say.

  bool allows(const Workspace& workspace) const;
};
TFKEEP_FIELDS(Pool, id, organization, name, is_for_all, workspaces, is_default, projects, excluded)

// To be issued for its agents.
Token token_for(const Pool& pool, std::string description);

struct Agent {
  std::string id;
  api::AgentStatus status;
  std::string address;
  Time seen;
  std::string token;        // Its id.
  bool is_refused = false;  // That token has ended. This is not stored.

  // "idle", "busy", "silent" or "revoked".
  std::string_view condition(Time now) const;
  bool is_live(Time now) const;
};
TFKEEP_FIELDS(Agent, id, status, address, seen, token)

std::size_t count_live(const std::vector<Agent>& agents, Time now);

// Pools of agents, and the agents that have been heard from. Checks no permission.
class Pools {
 public:
  Pools(Documents& documents, Tokens& tokens, Audit& audit, Clock& clock)
      : documents_(documents), tokens_(tokens), audit_(audit), clock_(clock) {}

  Result<std::optional<Pool>> find(std::string_view id);
  // In order of name.
  Result<std::vector<Pool>> list(std::string_view organization);
  Result<std::optional<Pool>> default_of(std::string_view organization);
  // kInvalid unless the workspace has a pool, and may use it.
  Result<Pool> pool_of(const Workspace& workspace);

  // Creates it if it has no id.
  Result<Pool> save(const Caller& caller, Pool pool);
  // Its tokens stop working.
  Result<> remove(const Caller& caller, const Pool& pool);

  Result<> note_agent(const Caller& caller, const std::string& id, api::AgentStatus status);
  Result<> remove_agent(const Caller& caller, const std::string& id);
  Result<std::vector<Agent>> agents(std::string_view pool_id);
  // Forgets the agents that have been silent for an hour.
  Result<> sweep();

 private:
  Documents& documents_;
  Tokens& tokens_;
  Audit& audit_;
  Clock& clock_;
};

}  // namespace tfkeep::server
