#include "base/base_testing.h"
#include "cloud/aws/identity_proof.h"
#include "cloud/aws/profile_text.h"

namespace tfkeep::aws {
namespace {

class FakeSts final : public net::Client {
 public:
  Result<net::Response> send(const net::Call& call) override {
    urls.push_back(call.url);
    return reply;
  }

  void vouch_for(std::string_view arn) {
    reply.body = std::format(
        "<GetCallerIdentityResponse><GetCallerIdentityResult><Arn>{}</Arn>"
        "</GetCallerIdentityResult></GetCallerIdentityResponse>",
        arn);
  }

  Result<AssumedRole> verify(const IdentityProof& proof = {"AKIA", "", "20260101T000000Z", "abc"}) {
    return verify_identity(proof, {"https://sts.invalid", "us-east-1"}, "a statement", *this);
  }

  net::Response reply;
  std::vector<std::string> urls;
};

TEST(IdentityProof, CountsOnlyForAnAssumedRole) {
  FakeSts sts;
  sts.vouch_for("arn:aws:sts::123456789012:assumed-role/web/i-1");
  EXPECT_EQ(must(sts.verify()).role, "arn:aws:iam::123456789012:role/web");
  EXPECT_EQ(must(sts.verify()).session, "i-1");
  for (const char* arn : {"arn:aws:iam::123456789012:user/web", "arn:aws:iam::123456789012:root", ""}) {
    sts.vouch_for(arn);
    EXPECT_THAT(sts.verify(), FailsWith(Code::kUnidentified)) << arn;
  }
}

TEST(IdentityProof, AnOutageOfStsIsNotARefusal) {
  FakeSts sts;
  for (const auto& [status, code] :
       {std::pair(403, Code::kUnidentified), std::pair(429, Code::kUnavailable), std::pair(503, Code::kUnavailable)}) {
    sts.reply.status = status;
    EXPECT_THAT(sts.verify(), FailsWith(code)) << status;
  }
}

TEST(IdentityProof, OneThatWouldAddAHeaderIsNeverSent) {
  FakeSts sts;
  EXPECT_THAT(sts.verify({"AKIA", "a\r\nhost: other", "20260101T000000Z", "abc"}), FailsWith(Code::kUnidentified));
  EXPECT_THAT(sts.urls, testing::IsEmpty());
}

TEST(IamRole, LosesItsPathAndMayHaveNoWildcard) {
  EXPECT_EQ(must(canonical_role("arn:aws:iam::123456789012:role/team/web")), "arn:aws:iam::123456789012:role/web");
  EXPECT_THAT(canonical_role("arn:aws:iam::123456789012:role/*"), FailsWith(Code::kInvalid));
}

TEST(ProfileText, IsPutInThePlainFormAndABadLineIsNamedButNotQuoted) {
  EXPECT_EQ(must(plain_profile_text("config", "# a note\r\n[default]\r\n  region: north\r\n")).expose(),
            "[default]\nregion= north\n");
  const Result<Secret> bad = plain_profile_text("config", "[default]\na pasted secret\n");
  ASSERT_FALSE(bad);
  EXPECT_EQ(bad.error().message, "line 2 of config is not valid");
}

}  // namespace
}  // namespace tfkeep::aws
