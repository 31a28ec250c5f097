// What the server stores and hands out, under faults and a clock that end-to-end tests cannot arrange.
#include "server/storage/documents.h"

#include "server/auth/audit.h"
#include "server/storage/signed_tokens.h"
#include "server/workspaces/catalog.h"
#include "state/state_testing.h"

namespace tfkeep::server {
namespace {

using testing::ElementsAre;

Result<> add_one(Message& count) {
  count = count.is_null() ? 1 : count.get<int>() + 1;
  return {};
}

class ServerData : public state::StateTest {
 protected:
  // Makes the next write to `documents` end as `fault` says.
  void on_next_put(store::Interceptor next) { fault = std::move(next); }

  void lose_next_reply(const std::function<void()>& meanwhile = [] {}) {
    on_next_put([meanwhile](std::string_view, const std::function<void()>& proceed) -> Result<> {
      proceed();
      meanwhile();
      return fail(Code::kOutcomeUnknown, "timed out");
    });
  }

  store::Interceptor fault;
  Documents another_servers{store, state.keyring(), clock};
  Documents documents{store::intercepted(store,
                                         [this](std::string_view call, const std::function<void()>& proceed) {
                                           if (fault && call == "records.put")
                                             return std::exchange(fault, {})(call, proceed);
                                           proceed();
                                           return Result<>{};
                                         }),
                      state.keyring(), clock};
  json::Log log{console, clock, json::Log::Level::kInfo};
};

TEST_F(ServerData, AnEditWhoseReplyIsLostIsMadeOnceThoughAnotherFollowsIt) {
  must(documents.update("a/count", add_one));
  lose_next_reply([&] { must(another_servers.update("a/count", add_one)); });
  EXPECT_EQ(must(documents.update("a/count", add_one)).get<int>(), 2);
  EXPECT_EQ(must(documents.get("a/count")).get<int>(), 3);
}

TEST_F(ServerData, AnEditWhoseRequestIsLostIsMadeAgainOnWhatIsThereThen) {
  must(documents.update("a/count", add_one));
  on_next_put([&](std::string_view, const std::function<void()>&) -> Result<> {
    must(another_servers.update("a/count", add_one));
    return fail(Code::kOutcomeUnknown, "timed out");
  });
  EXPECT_EQ(must(documents.update("a/count", add_one)).get<int>(), 3);
}

TEST_F(ServerData, ADocumentIsNotBelievedUnderAnotherKey) {
  must(documents.update("a/one", add_one));
  overwrite("server/a/two", must(store.records->get("server/a/one")).value().value);
  EXPECT_EQ(documents.get("a/two").error().code, Code::kCorrupt);
  EXPECT_THAT(must(documents.survey("a/")).damaged, ElementsAre("server/a/two"));
}

TEST_F(ServerData, EntriesThatCouldNotBeStoredShareTheNextRecordAndKeepTheirChainAcrossHours) {
  Audit audit(documents, clock, log);
  must(audit.require({}, {"first"}));
  for (const char* action : {"second", "third"}) {
    on_next_put([](std::string_view, const std::function<void()>&) -> Result<> { return fail(Code::kFailed, "full"); });
    EXPECT_THAT(audit.require({}, {action}), FailsSaying("full"));
  }
  clock.sleep(1h);
  lose_next_reply();
  must(audit.require({}, {"fourth"}));

  EXPECT_THAT(must(audit.hours()), ElementsAre("2026-01-01T00", "2026-01-01T01"));
  EXPECT_EQ(must(store.records->keys("server/audit/2026-01-01T00/")).size(), 2);
  const std::vector<Audit::Chain> chains = must(audit.verify());
  ASSERT_EQ(chains.size(), 1);
  EXPECT_EQ(chains[0].entries, 4);
  EXPECT_EQ(chains[0].fault, "");
}

TEST_F(ServerData, ASignedTokenServesOnePurposeUntilItsTimeIsUp) {
  const SignedTokens signed_tokens(state.keyring(), clock);
  const std::string ticket = signed_tokens.issue("upload", {{"id", "a"}}, 15min);
  clock.sleep(15min - 1ms);
  EXPECT_EQ(must(signed_tokens.open("upload", ticket)).value("id", ""), "a");
  EXPECT_FALSE(signed_tokens.open("download", ticket).has_value());
  EXPECT_FALSE(SignedTokens(create("another").keyring(), clock).open("upload", ticket).has_value());
  clock.sleep(1ms);
  EXPECT_FALSE(signed_tokens.open("upload", ticket).has_value());
}

TEST_F(ServerData, AWorkspaceWhoseServerDiedBeforeTheStampIsListedWithinAMinute) {
  Catalog catalog(documents, clock);
  must(catalog.add({.organization = "org", .name = "one"}));
  EXPECT_EQ(must(catalog.list("org"))->size(), 1);
  must(another_servers.insert("workspaces/org/two", [](Message& stored) -> Result<> {
    stored = Workspace{.key = "2", .organization = "org", .name = "two"};
    return {};
  }));
  clock.sleep(30s);
  must(catalog.add({.organization = "org", .name = "three"}));
  EXPECT_EQ(must(catalog.list("org"))->size(), 2);
  clock.sleep(30s);
  EXPECT_EQ(must(catalog.list("org"))->size(), 3);
}

}  // namespace
}  // namespace tfkeep::server
