#include "server/nodes/check_in.h"

#include <format>

#include "crypto/digest.h"
#include "server/nodes/outputs.h"

namespace tfkeep::server {
namespace {

Result<Census> take_census(const Fleet& fleet, const NodeRole& role) {
  Census census;
  for (const Node& node : TRY(Nodes(fleet).list(role.organization))) {
    const std::string_view condition = node.condition(fleet.clock.now());
    if (node.role_id != role.id || condition == "revoked") continue;
    if (condition == "active" && node.applied.version != 0) ++census.serving;
    if (node.applied.version == role.rollout.target || role.rollout.failed.contains(node.id)) continue;
    ++(condition == "active" ? census.active_behind : census.silent_behind);
  }
  return census;
}

// Most visits change nothing, and write nothing.
Result<api::Order> order_for(const Fleet& fleet, NodeRole role, const Node& node, const api::CheckIn& said) {
  if (role.rollout.target == 0) return api::Order();
  const Time now = fleet.clock.now();
  const Rollout::Visitor visitor{node.id, said, now, {.attempt = crypto::random_hex(8)}};
  std::optional<Turn> turn;
  bool has_halted = false;
  const auto visit = [&](NodeRole& stored) -> Result<> {
    // Time for the entry point, for the last good one after it, and for the download.
    Rollout::Visitor timed = visitor;
    timed.offer.deadline =
        now + 2 * std::chrono::seconds(TRY(stored.bundle(stored.rollout.target)).timeout_seconds) + 5min;
    const bool was_halted = stored.rollout.is_halted;
    const auto last_attempt_of = [&](const std::string& id) -> Result<api::Attempt> {
      return TRY(Nodes(fleet).find(id)).value_or(Node()).last;
    };
    turn = TRY(stored.rollout.visit(timed, stored.pace, {[&] { return take_census(fleet, stored); }, last_attempt_of}));
    has_halted = stored.rollout.is_halted && !was_halted;
    return {};
  };
  const Rollout before = role.rollout;
  TRY(visit(role));
  if (role.rollout != before) role = TRY(Roles(fleet, role.organization).change(role.name, visit));
  if (has_halted) {
    fleet.audit.record(node.as_caller(),
                       {"role.halt", role.organization, "", {{"role", role.name}, {"version", role.rollout.target}}});
  }
  if (!turn) return api::Order();
  const Bundle bundle = TRY(role.bundle(turn->configuration.version));
  return api::Order{turn->attempt, role.name, turn->configuration, bundle.entry, bundle.timeout_seconds};
}

// A node's right to its role can be withdrawn after it has joined.
Result<NodeRole> role_of(const Fleet& fleet, const Node& node) {
  std::optional<NodeRole> role = TRY(Roles(fleet, node.organization).find(node.role));
  if (!role || role->id != node.role_id)
    return fail(Code::kUnidentified, std::format("role {} has been deleted", node.role),
                "Have this host join another role.");
  if (node.joined_by == Node::kByToken || std::ranges::contains(role->iam_roles, node.joined_by))
    return *std::move(role);
  return fail(Code::kUnidentified, std::format("{} is no longer allowed in role {}", node.joined_by, node.role),
              "See who may join: tfkeep admin role list");
}

}  // namespace

Result<Node> identify_node(const Fleet& fleet, const crypto::Holder& holder) {
  std::optional<Node> node = TRY(Nodes(fleet).find(holder.name));
  if (!node || node->public_key != holder.public_key) {
    return fail(Code::kUnidentified, std::format("{} has been replaced or forgotten", holder.name),
                "Have the host join again.");
  }
  if (node->is_revoked) return fail(Code::kUnidentified, std::format("node {} is revoked", node->name));
  TRY(role_of(fleet, *node));
  node->expires = holder.until;  // It may have missed the certificate that we last sent.
  return *std::move(node);
}

Result<api::CheckInReply> check_in(const Fleet& fleet, Node node, const api::CheckIn& said) {
  if (json::to_text({said.applied, said.last}).size() > 4096 || said.log.size() > 3 * api::kMaxNodeLog) {
    return fail(Code::kInvalid, "the report is too long");
  }
  if (said.organization != node.organization || said.role != node.role) {
    return fail(Code::kUnidentified, std::format("this host has joined as {}/{}", node.organization, node.role));
  }
  const NodeRole role = TRY(role_of(fleet, node));

  const Nodes nodes(fleet);
  const Time now = fleet.clock.now();
  const std::int64_t interval = std::clamp<std::int64_t>(said.interval_seconds, 1, 86'400);
  api::CheckInReply reply;
  if (node.expires - now < std::chrono::seconds(role.expiry_seconds) * 2 / 3)
    reply.certificate = TRY(nodes.certify(node, role));
  if (node.last != said.last && !said.log.empty()) TRY(nodes.keep_log(node, said.log));
  if (node.last != said.last || node.applied != said.applied || node.interval_seconds != interval ||
      !reply.certificate.empty() || std::chrono::abs(now - node.seen) > 1min) {
    node.applied = said.applied;
    node.last = said.last;
    node.interval_seconds = interval;
    TRY(nodes.save(node, /*is_joining=*/false));
  }

  // Without its outputs a role stands still, but its nodes must keep their certificates.
  const Result<NodeRole> current = refresh_outputs(fleet, role);
  if (failed_with(current, Code::kNotFound)) {
    reply.waiting_for = current.error().message;
  } else {
    reply.order = TRY(order_for(fleet, TRY(current), node, said));
    if (role.rollout.target == 0) reply.waiting_for = std::format("role {} has no bundle yet", role.name);
  }
  return reply;
}

}  // namespace tfkeep::server
