#include "cloud/bearer.h"

#include "base/base_testing.h"

namespace tfkeep::cloud {
namespace {

class Echo final : public net::Client {
 public:
  Result<net::Response> send(const net::Call& call) override {
    return net::Response{.body = call.headers.at("authorization")};
  }
};

TEST(Bearers, RenewEarlyAndKeepATokenWhileItLastsIfThatFails) {
  FakeClock clock;
  int issued = 0;
  bool is_down = false;
  Bearer bearer({std::make_shared<Echo>(), &clock}, [&]() -> Result<AccessToken> {
    if (is_down) return fail(Code::kFailed, "down");
    return AccessToken{Secret(std::to_string(++issued)), 1h};
  });
  const auto sent_after = [&](Duration time) {
    clock.sleep(time);
    return bearer.send({}).value_or(net::Response{.body = "nothing"}).body;
  };
  EXPECT_EQ(sent_after(0s), "Bearer 1");
  EXPECT_EQ(sent_after(54min), "Bearer 1");
  EXPECT_EQ(sent_after(2min), "Bearer 2");
  is_down = true;
  EXPECT_EQ(sent_after(59min), "Bearer 2");
  EXPECT_EQ(sent_after(1min), "nothing");
}

}  // namespace
}  // namespace tfkeep::cloud
