// Pools and their agents, nodes and their rollouts, and what collectors have found.
#include "server/findings/query.h"
#include "server/web/console/console.h"
#include "server/web/descriptions.h"

namespace tfkeep::server::console {
namespace {

using json::Message;
using net::Response;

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

Result<Response> list_nodes(Call& call) {
  const std::vector<Node> nodes = TRY(Nodes(call.services).list(call.organization.name));
  Message roles = Message::array();
  for (const NodeRole& role : TRY(Roles(call.services, call.organization.name).list())) {
    const auto is_of_role = [&](const Node& node) { return node.role_id == role.id && !node.is_revoked; };
    const auto is_current = [&](const Node& node) {
      return is_of_role(node) && node.applied.version == role.rollout.target;
    };
    roles.emplace_back(describe(role))
        .update({{"nodes", std::ranges::count_if(nodes, is_of_role)},
                 {"current", std::ranges::count_if(nodes, is_current)}});
  }
  const auto node = [&](std::size_t at) { return describe(nodes[at], call.services.clock.now()); };
  auto list = TRY(paged(call, nodes.size(), node));
  return show(call, "nodes", {{"roles", paged(call, roles, "roles")}, {"nodes", std::move(list)}});
}

Result<Response> list_findings(Call& call) {
  const Message all = TRY(query_findings(call.services, call.organization.name, call.rights, call.request.query()));
  return show(call, "findings", {{"list", paged(call, all)}, {"sees_all", call.rights.everywhere() >= Role::kRead}});
}

Result<Response> list_collectors(Call& call) {
  const Message all = TRY(query_collectors(call.services, call.organization.name, call.rights));
  return show(call, "collectors", {{"list", paged(call, all)}});
}

}  // namespace

std::vector<Route> fleet_pages() {
  return {
      {"GET", "/fleet/{org}/pools", kMember, list_pools},
      {"GET", "/fleet/{org}/nodes", kOrganizationAdmin, list_nodes},
      {"GET", "/fleet/{org}/findings", kMember, list_findings},
      {"GET", "/fleet/{org}/collectors", kMember, list_collectors},
  };
}

}  // namespace tfkeep::server::console
