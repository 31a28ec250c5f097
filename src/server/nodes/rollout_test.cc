#include "server/nodes/rollout.h"

#include <random>

#include "base/base_testing.h"

namespace tfkeep::server {
namespace {

// Eight nodes that have version 1.
class Rolling : public testing::Test {
 protected:
  Rolling() {
    rollout.begin(1);
    for (const char* name : {"a", "b", "c", "d", "e", "f", "g", "h"}) nodes[name].applied.version = 1;
  }

  std::optional<Turn> visit(const std::string& node) {
    const Turn offer{.attempt = std::to_string(++attempts), .deadline = clock.now() + 10min};
    const auto count = [&]() -> Result<Census> {
      Census census;
      for (const auto& [name, said] : nodes) {
        const bool is_behind = said.applied.version != rollout.target && !rollout.failed.contains(name);
        if (said.applied.version != 0) ++census.serving;
        if (is_behind) ++(are_silent ? census.silent_behind : census.active_behind);
      }
      return census;
    };
    const auto last_attempt_of = [&](const std::string& name) -> Result<api::Attempt> { return nodes[name].last; };
    return must(rollout.visit({node, nodes[node], clock.now(), offer}, pace, {count, last_attempt_of}));
  }

  // Gives what the node is told when it reports.
  std::optional<Turn> finish(const std::string& node, const std::optional<Turn>& turn,
                             const std::string& failure = "") {
    nodes[node].last = {turn.value().attempt, turn->configuration.version, failure};
    if (failure.empty()) nodes[node].applied = turn->configuration;
    return visit(node);
  }

  FakeClock clock;
  Pace pace;
  Rollout rollout;
  std::map<std::string, api::CheckIn> nodes;
  bool are_silent = false;
  int attempts = 0;
};

TEST_F(Rolling, InAnyOrderOfVisitsAllGetThereAndOnlyAShareChangesAtOnce) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    rollout.begin(seed + 2);
    std::map<std::string, Turn> running;
    std::size_t most = 0;
    for (int step = 0; step < 1000 && rollout.status() != "done"; ++step) {
      const std::string node(1, static_cast<char>('a' + (random() % 8)));
      if (const auto turn = running.extract(node)) {
        EXPECT_FALSE(finish(node, turn.mapped()));
      } else if (const std::optional<Turn> given = visit(node)) {
        running[node] = *given;
      }
      most = std::max(most, running.size());
    }
    EXPECT_LE(most, 2U);
    EXPECT_EQ(rollout.status(), "done");
    for (const auto& [name, said] : nodes) EXPECT_EQ(said.applied.version, seed + 2) << name;
  }
}

TEST_F(Rolling, AFailureHaltsItAndNewHostsGetTheStableVersion) {
  rollout.begin(2);
  EXPECT_FALSE(finish("a", visit("a"), "exit code 1"));
  EXPECT_EQ(rollout.status(), "halted");
  EXPECT_FALSE(visit("b"));
  EXPECT_EQ(visit("new").value().configuration.version, 1U);
}

TEST_F(Rolling, ANodeThatNeverReportsCountsAsAFailure) {
  rollout.begin(2);
  const std::optional<Turn> turn = visit("a");
  EXPECT_EQ(visit("a"), turn) << "an order that was lost is given again";
  clock.sleep(11min);
  EXPECT_FALSE(visit("b"));
  EXPECT_EQ(rollout.status(), "halted");
}

TEST_F(Rolling, BelowTheLimitAFailedNodeIsPassedOver) {
  pace.max_failures = 2;
  rollout.begin(2);
  EXPECT_FALSE(finish("a", visit("a"), "exit code 1"));
  for (const char* node : {"b", "c", "d", "e", "f", "g", "h"}) finish(node, visit(node));
  EXPECT_EQ(rollout.stable, 2U);
  EXPECT_FALSE(visit("a"));
}

TEST_F(Rolling, AVersionThatFailedEverywhereDoesNotBecomeStable) {
  pace.max_failures = 100;
  rollout.begin(2);
  for (const std::string& node : nodes | std::views::keys) finish(node, visit(node), "exit code 1");
  EXPECT_EQ(rollout.stable, 1U);
}

TEST_F(Rolling, HostsOnWhichTheFirstVersionFailsTakeTheNext) {
  nodes = {{"a", {}}};
  EXPECT_EQ(finish("a", visit("a"), "exit code 1").value().configuration.version, 1U);
  rollout.begin(2);
  finish("a", visit("a"));
  EXPECT_EQ(nodes["a"].applied.version, 2U);
  EXPECT_EQ(rollout.status(), "done");
}

TEST_F(Rolling, ASuccessThatTheRolloutMissedIsNoFailure) {
  rollout.begin(2);
  nodes["a"].last = {visit("a").value().attempt, 2};
  clock.sleep(11min);
  EXPECT_TRUE(visit("b"));
}

TEST_F(Rolling, ATurnThatHasNotBegunIsTakenBackAfterAHalt) {
  rollout.begin(2);
  visit("b");
  finish("a", visit("a"), "exit code 1");
  EXPECT_FALSE(visit("b"));
  EXPECT_THAT(rollout.failed, testing::ElementsAre("a"));
}

TEST_F(Rolling, ANodeThatIsNotReadyGetsNoTurn) {
  rollout.begin(2);
  nodes["a"].is_ready = false;
  EXPECT_FALSE(visit("a"));
  EXPECT_TRUE(rollout.turns.empty());
}

TEST_F(Rolling, AnotherPushDoesNotWidenIt) {
  rollout.begin(2);
  const std::optional<Turn> turn = visit("a");
  visit("b");
  rollout.begin(3);
  EXPECT_FALSE(visit("c"));
  EXPECT_EQ(finish("a", turn, "exit code 1").value().configuration.version, 3U);
}

TEST_F(Rolling, SilentNodesGetAWhileBeforeAVersionIsStable) {
  rollout.begin(2);
  const std::optional<Turn> turn = visit("a");
  are_silent = true;
  finish("a", turn);
  EXPECT_EQ(rollout.stable, 1U);
  clock.sleep(11min);
  visit("a");
  EXPECT_EQ(rollout.stable, 2U);
  EXPECT_EQ(rollout.former, 1U);
}

TEST_F(Rolling, NewOutputsTakeTurnsToo) {
  rollout.change_outputs("new");
  EXPECT_EQ(visit("a").value().configuration, (api::Configuration{1, "new"}));
  EXPECT_TRUE(visit("b"));
  EXPECT_FALSE(visit("c"));
}

}  // namespace
}  // namespace tfkeep::server
