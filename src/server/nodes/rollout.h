#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "protocol/api/nodes.h"

// Which of a role's nodes may change, and when. Nothing here touches the world.
namespace tfkeep::server {

struct Turn {
  std::string attempt;
  api::Configuration configuration;
  Time deadline;

  bool operator==(const Turn&) const = default;
};
TFKEEP_FIELDS(Turn, attempt, configuration, deadline)

struct Census {
  std::size_t serving = 0;  // Active, and configured.
  // Those that neither have the target version nor have failed on it.
  std::size_t active_behind = 0;
  std::size_t silent_behind = 0;
};

// What a rollout asks about its nodes, seldom.
struct Roster {
  std::function<Result<Census>()> count;
  std::function<Result<api::Attempt>(const std::string& node)> last_attempt_of;
};

struct Pace {
  int percent = 25;  // Of the nodes, at a time.
  int max_failures = 1;
};
TFKEEP_FIELDS(Pace, percent, max_failures)

struct Rollout {
  std::uint64_t target = 0;  // The version that all are to have.
  std::uint64_t stable = 0;  // The one that a new host starts with.
  std::uint64_t former = 0;  // The stable one before that.
  std::string outputs;
  std::map<std::string, Turn> turns;  // By node.
  std::set<std::string> failed;
  bool is_halted = false;
  std::size_t width = 1;
  Time counted;
  Time reached;  // Since when every active node has had the target.

  bool operator==(const Rollout&) const = default;

  // "halted", "rolling" or "done".
  std::string_view status() const;
  // The version to go back to. Zero if no earlier one is known to be good.
  std::uint64_t last_good() const { return target == stable ? former : stable; }
  // Turns for another version keep their places until they end, but their failures no longer count.
  void begin(std::uint64_t version);
  void change_outputs(std::string digest);

  struct Visitor {
    std::string node;
    api::CheckIn said;
    Time now;
    Turn offer;  // The attempt and the deadline of a turn that began now.
  };

  // Takes note of a node's news, and gives what it is to do.
  Result<std::optional<Turn>> visit(const Visitor& visitor, const Pace& pace, const Roster& roster);
};
TFKEEP_FIELDS(Rollout, target, stable, former, outputs, turns, failed, is_halted, width, counted, reached)

}  // namespace tfkeep::server
