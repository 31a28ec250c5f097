#include "server/nodes/rollout.h"

#include <algorithm>
#include <utility>

namespace tfkeep::server {
namespace {

// Answers whether any turn has ended. Silence is a failure, because that is how a bundle looks that cuts its host off.
Result<bool> end_turns(Rollout& rollout, const Rollout::Visitor& visitor, const Pace& pace, const Roster& roster) {
  std::vector<std::string> ended;
  for (const auto& [node, turn] : rollout.turns) {
    const bool is_here = node == visitor.node;
    if (!is_here && visitor.now <= turn.deadline) continue;
    const api::Attempt last = is_here ? visitor.said.last : TRY(roster.last_attempt_of(node));
    const bool has_reported = last.id == turn.attempt;
    const bool counts = turn.configuration.version == rollout.target;
    // A node that is here is running nothing, so its turn can be taken back.
    if (!has_reported && is_here && counts && !rollout.is_halted && visitor.said.is_ready &&
        visitor.now <= turn.deadline)
      continue;
    ended.push_back(node);
    if (counts && (has_reported ? !last.failure.empty() : visitor.now > turn.deadline)) rollout.failed.insert(node);
  }
  for (const std::string& node : ended) rollout.turns.erase(node);
  rollout.is_halted |= !ended.empty() && std::cmp_greater_equal(rollout.failed.size(), pace.max_failures);
  return !ended.empty();
}

// Silent nodes get a while to come back: after an outage of the servers, all but the first look silent.
void promote_if_done(Rollout& rollout, const Census& census, Time now) {
  const bool is_reached = census.active_behind == 0 && rollout.turns.empty();
  if (!is_reached || rollout.reached == Time()) rollout.reached = is_reached ? now : Time();
  if (is_reached && (census.silent_behind == 0 || now - rollout.reached > 10min)) {
    rollout.former = std::exchange(rollout.stable, rollout.target);
  }
}

}  // namespace

std::string_view Rollout::status() const {
  if (is_halted) return "halted";
  return target != stable || !turns.empty() ? "rolling" : "done";
}

void Rollout::begin(std::uint64_t version) {
  *this = {.target = version,
           .stable = stable == 0 ? version : stable,
           .former = former,
           .outputs = outputs,
           .turns = turns};
}

void Rollout::change_outputs(std::string digest) {
  if (std::exchange(outputs, std::move(digest)) != outputs && !is_halted) failed.clear();
}

Result<std::optional<Turn>> Rollout::visit(const Visitor& visitor, const Pace& pace, const Roster& roster) {
  const bool has_moved = TRY(end_turns(*this, visitor, pace, roster));
  if (turns.contains(visitor.node)) return turns.at(visitor.node);
  if (target == 0) return std::nullopt;

  // A host with nothing to lose waits for nobody. If the stable version fails on it, it may try the next in its turn.
  Turn turn = visitor.offer;
  const bool may_roll = !is_halted && !failed.contains(visitor.node);
  if (visitor.said.applied.version == 0 && (target == stable || !may_roll || visitor.said.last.failure.empty())) {
    turn.configuration = {stable, outputs};
    return visitor.said.is_ready ? std::optional(turn) : std::nullopt;
  }

  turn.configuration = {target, outputs};
  const bool is_wanting = may_roll && visitor.said.is_ready && visitor.said.applied != turn.configuration;
  const bool is_due = has_moved || std::chrono::abs(visitor.now - counted) > 1min;
  if (!is_halted && is_due && (is_wanting || (target != stable && turns.empty()))) {
    const Census census = TRY(roster.count());
    width = std::max<std::size_t>(census.serving * static_cast<std::size_t>(pace.percent) / 100, 1);
    counted = visitor.now;
    if (target != stable && visitor.said.applied.version == target) promote_if_done(*this, census, visitor.now);
  }
  if (!is_wanting || turns.size() >= width) return std::nullopt;
  return turns[visitor.node] = turn;
}

}  // namespace tfkeep::server
