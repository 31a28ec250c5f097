#include "server/agents/pools.h"

#include <gtest/gtest.h>

namespace tfkeep::server {
namespace {

TEST(AgentCondition, IsSilentSoonAfterItsWordIsDue) {
  Agent agent;
  agent.status.within_seconds = 25;
  EXPECT_EQ(agent.condition(agent.seen + 40s), "idle");
  EXPECT_EQ(agent.condition(agent.seen + 41s), "silent");
  EXPECT_EQ(count_live({agent}, agent.seen + 41s), 0);
}

TEST(AgentCondition, OneOfTheFirstReleaseHasLonger) {
  const auto agent = json::parse_message(R"({"status": {"name": "old", "run": "run-1"}})").get<Agent>();
  EXPECT_EQ(agent.condition(agent.seen + 75s), "busy");
  EXPECT_EQ(agent.condition(agent.seen + 76s), "silent");
}

}  // namespace
}  // namespace tfkeep::server
