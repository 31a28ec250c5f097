#include "engine/place.h"

#include <gtest/gtest.h>

namespace tfkeep::engine {
namespace {

Place place(std::string_view type, const hcl::Attributes& settings, const char* workspace = "default") {
  return Place::of(type, settings, workspace, "/repository/app");
}

TEST(Place, IsTheSameHoweverAReaderSpellsIt) {
  EXPECT_EQ(place("s3", {{"bucket", "b"}, {"key", "k"}, {"endpoints.s3", "http://s3"}}, "prod").id(),
            place("s3", {{"bucket", "b"}, {"key", "env:/prod/k"}}).id());
  EXPECT_EQ(
      place("cloud", {{"organization", "o"}, {"workspaces.name", "app-prod"}}, "app-prod").id(),
      place("remote", {{"hostname", "App.Terraform.io"}, {"organization", "o"}, {"workspaces.prefix", "app-"}}, "prod")
          .id());
  EXPECT_EQ(place("local", {}).id(), place("local", {{"path", "../app/terraform.tfstate"}}).id());
}

TEST(Place, DiffersByWorkspaceAndByKey) {
  EXPECT_NE(place("gcs", {{"bucket", "b"}}).id(), place("gcs", {{"bucket", "b"}}, "prod").id());
  EXPECT_NE(place("s3", {{"bucket", "b"}, {"key", "k"}}).id(), place("s3", {{"bucket", "b"}, {"key", "l"}}).id());
}

TEST(Place, WithAComputedSettingMayBeAnyThatAgreesOnTheRest) {
  const Place computed = place("s3", {{"bucket", "b"}, {"key", std::nullopt}});
  EXPECT_FALSE(computed.is_known());
  EXPECT_TRUE(computed.may_be(place("s3", {{"bucket", "b"}, {"key", "k"}})));
  EXPECT_FALSE(computed.may_be(place("s3", {{"bucket", "c"}, {"key", "k"}})));
}

TEST(BackendCredentials, AreLeftOutAndComeBackOnlyForTheSameAddress) {
  Message kept =
      without_credentials({{"key", "app"},
                           {"secret_key", "s"},
                           {"sas_token", "s"},
                           {"sse_customer_key", "s"},
                           {"client_private_key_pem", "s"},
                           {"region", nullptr},
                           {"assume_role_with_web_identity", {{"web_identity_token", "s"}, {"role_arn", "r"}}},
                           {"conn_str", "postgres://me:s@db/states"}});
  EXPECT_EQ(json::to_text(kept),
            R"({"key":"app","assume_role_with_web_identity":{"role_arn":"r"},"conn_str":"postgres://db/states"})");
  restore_credentials(kept, {{"key", "other"}, {"secret_key", "t"}, {"conn_str", "postgres://me:t@other/states"}});
  EXPECT_EQ(kept["key"], "app");
  EXPECT_EQ(kept["secret_key"], "t");
  EXPECT_EQ(kept["conn_str"], "postgres://db/states");
}

}  // namespace
}  // namespace tfkeep::engine
