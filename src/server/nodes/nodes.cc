#include "server/nodes/nodes.h"

#include <format>

#include "net/address.h"

namespace tfkeep::server {
namespace {

constexpr std::string_view kNodes = "nodes/";

std::string key_of(std::string_view id) { return std::format("{}{}", kNodes, id); }
std::string log_key_of(std::string_view id) { return std::format("node-logs/{}", id); }

AuditEvent event(std::string action, const Node& node) {
  return {std::move(action), node.organization, "", {{"id", node.id}, {"name", node.name}, {"role", node.role}}};
}

}  // namespace

std::string_view Node::condition(Time now) const {
  if (is_revoked) return "revoked";
  if (now >= expires) return "expired";
  return now - seen > std::chrono::seconds(3 * interval_seconds) + 2min ? "silent" : "active";
}

Result<std::optional<Node>> Nodes::find(std::string_view id) const {
  if (id.size() > 64 || !net::is_made_of(id, "-")) return std::nullopt;
  return fleet_.storage.documents.get_as<Node>(key_of(id));
}

Result<std::vector<Node>> Nodes::list(std::string_view organization) const {
  std::vector<Node> nodes = TRY(fleet_.storage.documents.list_as<Node>(kNodes));
  std::erase_if(nodes, [&, now = fleet_.clock.now()](const Node& node) {
    return node.organization != organization || node.condition(now) == "expired";
  });
  std::ranges::sort(nodes, {}, [](const Node& node) { return std::tie(node.role, node.name); });
  return nodes;
}

Result<Node> Nodes::named(std::string_view organization, std::string_view name) const {
  if (std::optional<Node> node = TRY(find(name)); node && node->organization == organization) return *std::move(node);
  std::vector<Node> nodes = TRY(list(organization));
  std::erase_if(nodes, [&](const Node& node) { return node.name != name; });
  if (nodes.size() == 1) return std::move(nodes[0]);
  return fail(nodes.empty() ? Code::kNotFound : Code::kInvalid,
              std::format("{} called {}", nodes.empty() ? "there is no node" : "several nodes are", name),
              "Take an id from: tfkeep admin node list");
}

Result<> Nodes::save(Node node, bool is_joining) const {
  node.seen = fleet_.clock.now();
  TRY(fleet_.storage.documents.update_as<Node>(key_of(node.id), [&](std::optional<Node>& stored) -> Result<> {
    if (stored && stored->is_revoked) return fail(Code::kUnidentified, std::format("node {} is revoked", node.name));
    if (!is_joining && (!stored || stored->public_key != node.public_key)) {
      return fail(Code::kUnidentified, std::format("node {} has been replaced or forgotten", node.name),
                  "See: tfkeep admin node list");
    }
    stored = node;
    return {};
  }));
  return {};
}

Result<std::string> Nodes::certify(Node& node, const NodeRole& role) const {
  const Time now = fleet_.clock.now();
  node.expires = now + std::chrono::seconds(role.expiry_seconds);
  return crypto::certify(fleet_.storage.root.authority(),
                         {.name = node.id, .from = now - 10min, .until = node.expires, .usage = crypto::Usage::kClient},
                         node.public_key);
}

Result<> Nodes::keep_log(const Node& node, std::string_view log) const {
  return fleet_.storage.encrypted_lists.update(log_key_of(node.id), [&](Message& kept) {
    kept = Message::array({log});
    return Result<>{};
  });
}

Result<std::string> Nodes::log_of(const Node& node) const {
  const Message kept = TRY(fleet_.storage.encrypted_lists.get(log_key_of(node.id)));
  return kept.empty() ? "" : kept.at(0).get<std::string>();
}

Result<> Nodes::free_turn_of(const Node& node) const {
  const Roles roles(fleet_, node.organization);
  const std::optional<NodeRole> role = TRY(roles.find(node.role));
  if (!role || !role->rollout.turns.contains(node.id)) return {};
  TRY(roles.change(node.role, [&](NodeRole& stored) -> Result<> {
    stored.rollout.turns.erase(node.id);
    stored.rollout.counted = {};
    return {};
  }));
  return {};
}

Result<> Nodes::revoke(const Caller& caller, const Node& node) const {
  TRY(fleet_.storage.documents.update_as<Node>(key_of(node.id), [&](std::optional<Node>& stored) -> Result<> {
    stored = stored.value_or(node);
    stored->is_revoked = true;
    return {};
  }));
  fleet_.audit.record(caller, event("node.revoke", node));
  return free_turn_of(node);
}

// If the host joins again in the same moment, it finds itself unknown and joins once more.
Result<> Nodes::forget(const Caller& caller, const Node& node) const {
  TRY(fleet_.storage.documents.remove(log_key_of(node.id)));
  TRY(fleet_.storage.documents.remove(key_of(node.id)));
  fleet_.audit.record(caller, event("node.forget", node));
  return free_turn_of(node);
}

Result<> Nodes::sweep() const {
  for (const Node& listed : TRY(fleet_.storage.documents.list_as<Node>(kNodes))) {
    if (listed.condition(fleet_.clock.now()) != "expired") continue;
    const std::optional<Node> node = TRY(find(listed.id));
    if (node && node->condition(fleet_.clock.now()) == "expired") TRY(forget(the_server_itself(), *node));
  }
  return {};
}

}  // namespace tfkeep::server
