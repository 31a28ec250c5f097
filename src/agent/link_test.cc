#include "agent/link.h"

#include <deque>

#include "base/base_testing.h"

namespace tfkeep::agent {
namespace {

// Answers with each of `statuses` in turn.
class FakeServers final : public net::Client {
 public:
  Result<net::Response> send(const net::Call& call) override {
    asked += call.url.at(call.url.find("://") + 3);
    const int status = statuses.front();
    if (statuses.size() > 1) statuses.pop_front();
    return net::Response{.status = status};
  }

  std::deque<int> statuses;
  std::string asked;  // The first letter of each host.
};

class LinkTest : public testing::Test {
 protected:
  Result<std::string> call(std::deque<int> statuses, const Link::GivesUp& gives_up = [] { return false; }) {
    servers->statuses = std::move(statuses);
    return link.call_with_retry("POST", "job/outcome", "{}", gives_up);
  }

  FakeClock clock;
  FakeConsole console;
  json::Log log{console, clock, json::Log::Level::kError};
  std::shared_ptr<FakeServers> servers = std::make_shared<FakeServers>();
  Link link{
      {.addresses = {"https://a.invalid", "https://b.invalid"}}, "a token", {.client = servers, .clock = &clock}, log};
};

TEST_F(LinkTest, GoesToTheNextServerAfterAFailureAndStaysWithOneThatAnswers) {
  EXPECT_THAT(call({503, 502, 424, 200}), Succeeds());
  EXPECT_THAT(call({200}), Succeeds());
  EXPECT_EQ(servers->asked, "ababb");
}

TEST_F(LinkTest, NeverRepeatsWhatAServerHasRefused) {
  for (const int status : {401, 403, 404, 409, 422}) EXPECT_FALSE(call({status, 200})) << status;
  EXPECT_EQ(servers->asked, "aaaaa");
}

TEST_F(LinkTest, GivesUpWhenToldTo) {
  EXPECT_FALSE(call({503}, [&] { return servers->asked.size() == 7; }));
  EXPECT_EQ(servers->asked.size(), 7);
}

}  // namespace
}  // namespace tfkeep::agent
