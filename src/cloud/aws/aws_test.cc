#include "base/base_testing.h"
#include "cloud/aws/endpoints.h"
#include "cloud/aws/identity_proof.h"
#include "cloud/aws/profiles.h"
#include "json/message.h"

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

// An end-to-end test sets TFKEEP_TEST_ENDPOINTS to a file of what botocore answers.
TEST(Endpoints, AreThoseOfAws) {
  const std::optional<std::string> file = Environment::of_this_process().get("TFKEEP_TEST_ENDPOINTS");
  const std::string table = file ? must(read_file(*file))
                                 : R"([["kms", "cn-north-1", false, false, "https://kms.cn-north-1.amazonaws.com.cn"],
                                    ["s3", "us-east-2", true, true, "https://s3-fips.dualstack.us-east-2.amazonaws.com"]])";
  const Message rows = json::parse_message(table);
  ASSERT_TRUE(rows.is_array() && !rows.empty());
  for (const Message& row : rows) {
    EXPECT_EQ(standard_endpoint(row[0].get<std::string>(), row[1].get<std::string>(), {row[2], row[3]}),
              row[4].get<std::string>())
        << row;
  }
}

TEST(Profiles, AreReadAsPeopleWriteThem) {
  const Profiles profiles =
      must(Profiles::parse({"config",
                            "# a note\r\n[ profile 'my prod' ] ; why\r\n  Region: \"north\" # near\r\n  s3 =\r\n    "
                            "Addressing_Style = path\r\n"
                            "[profile tool]\ncredential_process = \"a b\"\n  --name=\"c\"\n[work]\nregion = lost\n"},
                           {"credentials", "[my prod]\nAWS_ACCESS_KEY_ID=a#b\n"}));
  EXPECT_EQ(profiles.get("my prod", "region"), "north");
  EXPECT_EQ(profiles.get("my prod", "s3.addressing_style"), "path");
  EXPECT_EQ(profiles.get("my prod", "aws_access_key_id"), "a#b");
  EXPECT_EQ(profiles.get("tool", "credential_process"), R"("a b" --name="c")");
  EXPECT_FALSE(profiles.has("work"));
}

TEST(Profiles, ABadLineIsNamedButNotQuoted) {
  EXPECT_EQ(Profiles::parse({"config", "[default]\na pasted secret\n"}, {}).error().message,
            "line 2 of config is not valid");
}

TEST(Profiles, OnlyTheProfileThatToolsReadDifferentlyIsInDoubt) {
  for (const char* text : {"[default]\nregion = a\n  role_arn = b\n", "[default]\nrole_arn = b\n[profile default]\n",
                           "[profile default]\n[default]\nrole_arn = b\n"}) {
    const Profiles profiles = must(Profiles::parse({"config", text}, {"credentials", "[other]\nrole_arn = c\n"}));
    EXPECT_THAT(profiles.check_is_unambiguous("default"), FailsWith(Code::kInvalid)) << text;
    EXPECT_TRUE(profiles.check_is_unambiguous("other")) << text;
  }
  const Profiles harmless =
      must(Profiles::parse({"config", "[default]\nregion = a\n[profile default]\noutput = b\n"}, {}));
  EXPECT_TRUE(harmless.check_is_unambiguous("default"));
}

}  // namespace
}  // namespace tfkeep::aws
