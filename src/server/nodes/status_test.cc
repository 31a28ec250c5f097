#include "server/nodes/status.h"

#include <gtest/gtest.h>

namespace tfkeep::server {
namespace {

TEST(FleetStatus, ANodeThatIsCutOffInItsTurnIsNeverOk) {
  const Time deadline = Time() + 1h;
  NodeRole role{.id = "web", .rollout = {.target = 2, .stable = 1}};
  role.rollout.turns["one"] = {"second", {2}, deadline};
  Node node{.id = "one", .role_id = "web", .applied = {1}};
  node.last.id = "first";
  node.last.version = 1;
  const auto said_at = [&](Time now) {
    const FleetStatus status({role}, {node}, now);
    return std::pair<std::string, std::string>(status.describe(role).at("rollout"), status.describe(node).at("result"));
  };
  const std::string failure = "version 2 failed: it did not report within its turn";
  EXPECT_EQ(said_at(deadline), (std::pair<std::string, std::string>("rolling", "running version 2")));
  EXPECT_EQ(said_at(deadline + 1s), (std::pair<std::string, std::string>("failed", failure)));

  // Another node's check-in has ended the turn.
  role.rollout.turns.clear();
  role.rollout.failed = {"one"};
  role.rollout.is_halted = true;
  EXPECT_EQ(said_at(deadline + 1s), (std::pair<std::string, std::string>("halted", failure)));
}

}  // namespace
}  // namespace tfkeep::server
