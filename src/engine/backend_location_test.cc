#include "engine/backend_location.h"

#include "base/base_testing.h"

namespace tfkeep::engine {
namespace {

using testing::ElementsAre;
using testing::Key;

hcl::Attributes attributes_of(std::string_view text) {
  hcl::Tokens tokens(text);
  return hcl::read_attributes(tokens);
}

Location place_in(std::string_view type, std::string_view text) {
  return location_in(type, attributes_of(text), "/app");
}

TEST(Attributes, AreTheSameInEitherSyntax) {
  const hcl::Attributes expected = {
      {"key", "a \"b\""}, {"port", "5"}, {"workspaces.name", "c"}, {"workspaces.tags", "x,y"}};
  EXPECT_EQ(attributes_of(R"(key = "a \"b\"" # note
                             port = 5
                             gone = null
                             workspaces {
                               name = "c"
                               tags = ["y", "x",]
                             })"),
            expected);
  EXPECT_EQ(hcl::attributes_in(json::parse_message(
                R"({"key": "a \"b\"", "port": 5, "gone": null, "workspaces": [{"name": "c", "tags": ["y", "x"]}]})")),
            expected);
}

TEST(Attributes, HaveNoValueWhereOnlyTheEngineKnowsIt) {
  for (const std::string expression :
       {"var.key", R"("${var.env}/a")", R"(var.a == "b" ? "c" : "d")", R"(lower("A"))", "<<END\na\nEND"}) {
    EXPECT_EQ(attributes_of("key = " + expression + "\nbucket = \"b\""),
              (hcl::Attributes{{"bucket", "b"}, {"key", {}}}))
        << expression;
  }
}

TEST(BackendLocation, HasWhatSaysWhereAndNotWhatSaysHow) {
  EXPECT_THAT(place_in("s3", R"(bucket = "b", key = "k", profile = "p", secret_key = "s", endpoints = { s3 = "e" })"),
              ElementsAre(Key("bucket"), Key("endpoints.s3"), Key("key")));
  EXPECT_NE(place_in("s3", R"(key = "prod")"), place_in("s3", R"(key = "dev")"));
  EXPECT_EQ(place_in("local", R"(path = "/app/a/b")"), place_in("local", R"(path = "./a/b")"));
}

TEST(BackendLocation, TellsClustersAndEndpointsApart) {
  EXPECT_NE(place_in("kubernetes", R"(config_path = "prod")"), place_in("kubernetes", R"(config_path = "dev")"));
  Environment environment{{"AWS_ENDPOINT_URL", "for all"}};
  EXPECT_EQ(settings_in("s3", environment), (hcl::Attributes{{"endpoints.s3", "for all"}}));
  environment.set("AWS_ENDPOINT_URL_S3", "for S3");
  EXPECT_EQ(settings_in("s3", environment), (hcl::Attributes{{"endpoints.s3", "for S3"}}));
}

TEST(BackendLocation, DoesNotDependOnACredentialInsideAnAddress) {
  EXPECT_EQ(place_in("pg", R"(conn_str = "postgres://me:secret@db/prod")"),
            place_in("pg", R"(conn_str = "postgres://db/prod")"));
  EXPECT_EQ(place_in("pg", R"(conn_str = "host=db password='a b' dbname=prod")"),
            place_in("pg", R"(conn_str = "host=db dbname=prod")"));
  EXPECT_EQ(place_in("http", R"(address = "https://host/prod?access_token=a")"),
            place_in("http", R"(address = "https://host/prod")"));
  EXPECT_NE(place_in("http", R"(address = "https://host/?env=prod")"),
            place_in("http", R"(address = "https://host/?env=dev")"));
}

TEST(BackendConfig, ALaterOptionWinsAndAFileMayBeSavedOnWindows) {
  const TempDir folder;
  must(write_file(folder / "a.hcl", "\xEF\xBB\xBF\r\nbucket = \"b\"\r\nkey = \"first\"\r\n", {.durable = false}));
  EXPECT_EQ(must(read_backend_config(std::vector<std::string>{"a.hcl", "key=x=y"}, folder.path())),
            (hcl::Attributes{{"bucket", "b"}, {"key", "x=y"}}));
  EXPECT_THAT(read_backend_config(std::vector<std::string>{"missing.hcl"}, folder.path()), FailsSaying("missing.hcl"));
}

}  // namespace
}  // namespace tfkeep::engine
