// A clock that steps, and steps back, destroys nothing on a server.
#include "server/certificate_source.h"
#include "server/web/services_testing.h"

namespace tfkeep::server {
namespace {

constexpr Duration kFarAhead = std::chrono::days(400);

using SteppingClock = ServerTest;

TEST_F(SteppingClock, IsNotBelievedForAnHourAfterTheStartNorForADayAfterAStep) {
  EXPECT_FALSE(services.clock_watch.is_settled());
  clock.sleep(1h);
  EXPECT_TRUE(services.clock_watch.is_settled());
  for (const Duration step : {kFarAhead, -kFarAhead}) {
    clock.step(step);
    EXPECT_FALSE(services.clock_watch.is_settled());
    clock.sleep(23h);
    EXPECT_FALSE(services.clock_watch.is_settled());
    clock.sleep(1h);
    EXPECT_TRUE(services.clock_watch.is_settled());
  }
}

TEST_F(SteppingClock, LeavesTheAuditChainWholeAndLaterEntriesAtTheRightTime) {
  for (const Duration step : {0ms, kFarAhead, -kFarAhead, Duration(-10min), Duration(10min)}) {
    clock.step(step);
    must(services.audit.require({}, {"step"}));
  }
  const std::vector<Audit::Chain> chains = must(services.audit.verify());
  ASSERT_EQ(chains.size(), 1);
  EXPECT_EQ(chains[0].fault, "");
  EXPECT_EQ(chains[0].entries, 5);
  std::vector<int> sequences;
  for (const Message& entry : must(services.audit.entries("2026-01-01T00"))) sequences.push_back(entry["sequence"]);
  EXPECT_THAT(sequences, testing::ElementsAre(1, 3, 5));
}

TEST_F(SteppingClock, EndsNoRunThatIsWaitingOrAtWork) {
  const Workspace workspace = must(services.workspaces.create({}, {.organization = "org", .name = "app"}));
  const auto statuses = [&] {
    const Queue queue = must(services.run_store.change(workspace, [](Queue&, const Facts&) { return Result<>{}; }));
    return queue.runs | std::views::transform(&server::Run::status) | std::ranges::to<std::vector>();
  };
  clock.sleep(2h);
  must(services.run_store.change(workspace, [](Queue& queue, const Facts& facts) -> Result<> {
    queue.runs = {{.id = "a", .status = Status::kApplying, .changed = facts.now, .attempt = {.seen = facts.now}},
                  {.id = "b", .status = Status::kPending, .changed = facts.now}};
    return {};
  }));
  for (const Duration step : {kFarAhead, -kFarAhead}) {
    clock.step(step);
    EXPECT_THAT(statuses(), testing::ElementsAre(Status::kApplying, Status::kPending));
  }
  clock.step(-1h);
  statuses();
  clock.sleep(options.agent_timeout + 1s);
  EXPECT_EQ(statuses().front(), Status::kErrored) << "a silent agent is still given up on";
}

TEST_F(SteppingClock, GetsOneCertificateThatCoversBothTimes) {
  CertificateSource source(std::nullopt, root.authority(), {"localhost"});
  EXPECT_TRUE(must(source.next(clock)));
  clock.step(kFarAhead);
  EXPECT_TRUE(must(source.next(clock)));
  clock.step(-kFarAhead);
  EXPECT_FALSE(must(source.next(clock)));
}

}  // namespace
}  // namespace tfkeep::server
