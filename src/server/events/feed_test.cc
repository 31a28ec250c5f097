#include "server/web/services_testing.h"

namespace tfkeep::server {
namespace {

using testing::ElementsAre;
using Kind = Event::Kind;

class FeedTest : public ServerTest {
 protected:
  // As a server that has just started would.
  std::vector<Kind> catch_up(const std::string& subscriber, bool fails = false) {
    Services fresh(storage, {.clock = &clock}, log, options);
    std::vector<Kind> seen;
    fresh.feed.subscribe(subscriber, [&](const Event& event) -> Result<bool> {
      seen.push_back(event.kind);
      if (fails) return fail(Code::kFailed, "injected");
      return true;
    });
    must(fresh.feed.catch_up({}));
    return seen;
  }

  void write(int serial) { must(must(services.workspaces.state_for(access)).write(state::state_file(serial), {})); }

  WorkspaceAccess access{.workspace = new_workspace("app"), .role = Role::kAdmin};
};

TEST_F(FeedTest, AChangeOutlivesItsServerAndReachesEachSubscriberUntilItSucceeds) {
  EXPECT_THAT(catch_up("one"), ElementsAre());
  write(1);
  write(2);
  EXPECT_THAT(catch_up("one", /*fails=*/true), ElementsAre(Kind::kState));
  EXPECT_THAT(catch_up("one"), ElementsAre(Kind::kState));
  EXPECT_THAT(catch_up("one"), ElementsAre());
  must(services.variables.set(access, "", {{"key", "a"}}));
  EXPECT_THAT(catch_up("one"), ElementsAre(Kind::kVariables));
  EXPECT_THAT(catch_up("another"), ElementsAre(Kind::kState, Kind::kVariables));
}

TEST_F(FeedTest, AViewThatMayShowAVariableIsMadeAgainAtEachStart) {
  write(1);
  must(services.variables.set(access, "", {{"key", "a"}}));
  catch_up("one");
  must(must(services.workspaces.open(access.workspace))->set_view_mode(tfstate::ViewMode::kRedacted));
  EXPECT_THAT(catch_up("one"), ElementsAre(Kind::kState, Kind::kVariables));
  EXPECT_THAT(catch_up("one"), ElementsAre(Kind::kVariables));
}

TEST_F(FeedTest, ARunIsReportedOnceForEachStatusAndItsCursorGoesAfterIt) {
  std::vector<Status> seen;
  services.feed.subscribe("one", [&](const Event& event) -> Result<bool> {
    seen.push_back(event.run->status);
    return true;
  });
  for (const Status status : {Status::kPlanned, Status::kPlanned, Status::kApplied}) {
    must(services.feed.deliver_runs(access.workspace, std::array{server::Run{.id = "run-a", .status = status}}));
  }
  EXPECT_THAT(seen, ElementsAre(Status::kPlanned, Status::kApplied));
  must(services.feed.deliver_runs(access.workspace, std::array{server::Run{.id = "run-b"}}));
  EXPECT_EQ(must(storage.documents.get("cursors/" + access.workspace.key)).at("one").size(), 1);
}

TEST_F(FeedTest, ACursorAsItWasFirstStoredStillCounts) {
  constexpr std::string_view kFrozen = R"({"webhooks":{"run-a":"planned 1970-01-01T00:00:00.000Z"}})";
  must(storage.documents.set("cursors/" + access.workspace.key, json::parse_message(kFrozen)));
  std::vector<std::string> seen;
  services.feed.subscribe("webhooks", [&](const Event& event) -> Result<bool> {
    seen.push_back(event.run->id);
    return true;
  });
  must(
      services.feed.deliver_runs(access.workspace, std::array{server::Run{.id = "run-a", .status = Status::kPlanned},
                                                              server::Run{.id = "run-b", .status = Status::kPlanned}}));
  EXPECT_THAT(seen, ElementsAre("run-b"));
}

TEST_F(FeedTest, TheCursorsOfADeletedWorkspaceAreRemoved) {
  write(1);
  catch_up("one");
  must(services.workspaces.remove(access, /*force=*/true));
  EXPECT_THAT(catch_up("one"), ElementsAre());
  EXPECT_THAT(must(storage.documents.names("cursors/")), ElementsAre());
}

TEST_F(FeedTest, AStoredRecordOfTheWrongShapeIsDamageAndNotTheClientsFault) {
  must(storage.documents.set("queues/" + access.workspace.key, {{"runs", "not a list"}}));
  EXPECT_THAT(services.run_store.get(access.workspace.key), FailsWith(Code::kCorrupt));
}

}  // namespace
}  // namespace tfkeep::server
