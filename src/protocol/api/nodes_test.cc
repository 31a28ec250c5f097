#include "protocol/api/nodes.h"

#include "base/base_testing.h"
#include "crypto/x509.h"

namespace tfkeep::api {
namespace {

TEST(NodeToken, IsGoodOnlyForItsKeyRouteTimeAndAuthority) {
  const Time now = FakeClock().now();
  const auto authority = [&] { return crypto::make_authority("ca", now); };
  const crypto::Certified ours = authority();
  const auto issue = [&](const crypto::Certified& issuer, crypto::Usage usage) {
    return must(issue_certificate(issuer, {.name = "node-1", .from = now - 1h, .until = now + 1h, .usage = usage}));
  };
  const auto check = [&](const crypto::Certified& shown, Time signed_at, Time at, std::string_view path = "/a") {
    return verify_node_token(must(node_token(shown.certificate, shown.key, "/a", signed_at)), ours.certificate, path,
                             at);
  };
  const crypto::Certified node = issue(ours, crypto::Usage::kClient);

  const crypto::Holder holder = must(check(node, now, now + 4min));
  EXPECT_EQ(holder.name, "node-1");
  EXPECT_EQ(holder.public_key, must(crypto::public_key_of(node.key)));
  EXPECT_EQ(holder.until, now + 1h);

  EXPECT_THAT(check(node, now, now, "/b"), FailsSaying("signature"));
  EXPECT_THAT(check({node.certificate, crypto::new_private_key()}, now, now), FailsSaying("signature"));
  EXPECT_THAT(check(node, now, now + 6min), FailsSaying("clock"));
  EXPECT_THAT(check(node, now + 2h, now + 2h), FailsSaying("expired"));
  EXPECT_THAT(check(issue(authority(), crypto::Usage::kClient), now, now), FailsSaying("not accepted"));
  EXPECT_THAT(check(issue(ours, crypto::Usage::kServer), now, now), FailsSaying("not accepted"));
}

}  // namespace
}  // namespace tfkeep::api
