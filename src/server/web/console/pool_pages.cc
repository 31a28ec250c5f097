// Pools and their agents, nodes and their rollouts, and what collectors have found.
#include "server/web/console/console.h"

namespace tfkeep::server::console {
namespace {

// As in the API, any member sees the pools, and only an admin their agents.
Result<Response> list_pools(Call& call) {
  Message pools = Message::array();
  Message agents = Message::array();
  for (const Pool& pool : TRY(call.services.pools.list(call.organization.name))) {
    const std::vector<Agent> members = TRY(call.services.pools.agents(pool.id));
    pools.emplace_back(pool)["agents"] = members.size();
    if (call.rights.everywhere() != Role::kAdmin) continue;
    for (const Agent& agent : members) {
      agents.emplace_back(agent).update(
          {{"pool", pool.name}, {"condition", agent.condition(call.services.clock.now())}});
    }
  }
  return show(call, "pools", {{"pools", paged(call, pools, "pools")}, {"agents", paged(call, agents)}});
}

}  // namespace

std::vector<Route> pool_pages() { return {{"GET", "/fleet/{org}/pools", kMember, list_pools}}; }

}  // namespace tfkeep::server::console
