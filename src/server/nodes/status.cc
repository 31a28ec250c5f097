#include "server/nodes/status.h"

#include <algorithm>
#include <format>

#include "server/nodes/outputs.h"

namespace tfkeep::server {

Result<FleetStatus> FleetStatus::of(const Fleet& fleet, const std::string& organization) {
  std::vector<Node> nodes = TRY(Nodes(fleet).list(organization));
  std::vector<NodeRole> roles = TRY(Roles(fleet, organization).list());
  FleetStatus status(std::move(roles), std::move(nodes), fleet.clock.now());
  for (const NodeRole& role : status.roles_) {
    if (std::string missing = TRY(missing_output_of(fleet, role)); !missing.empty())
      status.missing_outputs_[role.id] = std::move(missing);
  }
  return status;
}

std::string FleetStatus::waiting_for(const std::string& role_id) const {
  return missing_outputs_.contains(role_id) ? missing_outputs_.at(role_id) : "";
}

std::string FleetStatus::failure_of(const Node& node, const NodeRole& role) const {
  const Rollout& rollout = role.rollout;
  if (const auto turn = rollout.turns.find(node.id);
      turn != rollout.turns.end() && turn->second.attempt != node.last.id) {
    if (now_ <= turn->second.deadline) return "";
  } else if (!node.last.failure.empty() && node.last.version == rollout.target) {
    return node.last.failure;
  } else if (!rollout.failed.contains(node.id) || node.applied == api::Configuration{rollout.target, rollout.outputs}) {
    return "";
  }
  return "it did not report within its turn";
}

std::string FleetStatus::result_of(const Node& node) const {
  const api::Attempt& last = node.last;
  if (const auto role = std::ranges::find(roles_, node.role_id, &NodeRole::id); role != roles_.end()) {
    if (const std::string failure = failure_of(node, *role); !failure.empty())
      return std::format("version {} failed: {}", role->rollout.target, failure);
    const auto turn = role->rollout.turns.find(node.id);
    if (turn != role->rollout.turns.end() && turn->second.attempt != last.id)
      return std::format("running version {}", turn->second.configuration.version);
  }
  if (last.failure.empty() && node.applied.outputs == api::Configuration::kUnsettled) return "interrupted";
  if (last.id.empty()) return "none yet";
  return last.failure.empty() ? "ok" : std::format("version {} failed: {}", last.version, last.failure);
}

Message FleetStatus::describe(const NodeRole& role) const {
  const Rollout& rollout = role.rollout;
  std::set<std::string> failed = rollout.failed;
  std::size_t members = 0;
  std::size_t current = 0;
  std::size_t to_come = 0;
  for (const Node& node : nodes_) {
    if (node.role_id != role.id || node.is_revoked) continue;
    const bool has_failed = !failure_of(node, role).empty();
    const bool is_current = !has_failed && node.applied.version == rollout.target;
    if (has_failed) failed.insert(node.id);
    if (!has_failed) failed.erase(node.id);
    ++members;
    current += is_current ? 1 : 0;
    to_come += is_current || has_failed ? 0 : 1;
  }
  const bool has_ended = rollout.status() == "done" || (rollout.status() == "rolling" && to_come == 0);
  Message versions = role.bundles;
  for (Message& version : versions) version.erase("file");
  return {{"name", role.name},
          {"version", rollout.target},
          {"stable", rollout.stable},
          {"rollout", has_ended && !failed.empty() ? "failed" : rollout.status()},
          {"updating", rollout.turns.size()},
          {"failed", failed},
          {"nodes", members},
          {"current", current},
          {"waiting_for", waiting_for(role.id)},
          {"iam_roles", role.iam_roles},
          {"outputs", role.outputs},
          {"percent", role.pace.percent},
          {"max_failures", role.pace.max_failures},
          {"expiry_seconds", role.expiry_seconds},
          {"versions", std::move(versions)}};
}

Message FleetStatus::describe(const Node& node) const {
  return {{"id", node.id},
          {"name", node.name},
          {"role", node.role},
          {"status", node.condition(now_)},
          {"version", node.applied.version},
          {"result", result_of(node)},
          {"waiting_for", waiting_for(node.role_id)},
          {"seen", node.seen},
          {"expires", node.expires},
          {"address", node.address},
          {"joined_by", node.joined_by}};
}

}  // namespace tfkeep::server
