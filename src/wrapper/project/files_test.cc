// The two files that users keep: tfkeep.toml and the backend file.
#include "base/base_testing.h"
#include "base/text.h"
#include "wrapper/project/checkout.h"
#include "wrapper/project/settings.h"

namespace tfkeep::wrapper {
namespace {

class SettingsFile : public testing::Test {
 protected:
  Result<Settings> load(std::string_view text, const Environment& environment = {}) {
    must(write_file(root / "tfkeep.toml", text, {.durable = false}));
    return load_settings(root / "envs/prod", environment);
  }
  TempDir root;
};

TEST_F(SettingsFile, IsFoundUpwardAndReadAsPeopleSaveIt) {
  const Settings settings =
      must(load("\xEF\xBB\xBF\r\nengine = \"Terraform\"\r\nview = 'Redacted'\r\nstore = \"file://state\"\r\n"));
  EXPECT_EQ(settings.engine, "terraform");
  EXPECT_EQ(settings.view, tfstate::ViewMode::kRedacted);
  EXPECT_EQ(settings.store, "file://" + (root / "state").string());
}

TEST_F(SettingsFile, VariablesWin) {
  const Settings settings =
      must(load("port = 1\nkeys = []", {{"TFKEEP_PORT", "2"}, {"TFKEEP_KEYS", "passphrase, Passphrase,"}}));
  EXPECT_EQ(settings.port, 2);
  EXPECT_THAT(settings.keys, testing::ElementsAre("passphrase"));
}

TEST_F(SettingsFile, AMistakeIsNamedWithItsLine) {
  EXPECT_THAT(load("\nstor = \"file://a\""), FailsSaying("tfkeep.toml:2: stor: not a setting"));
  EXPECT_THAT(load("view = everything"), FailsSaying("tfkeep.toml:1:"));
  EXPECT_THAT(load("port = 65536"), FailsSaying("0 to 65535"));
  EXPECT_THAT(load("name = [\"a\"]"), FailsSaying("wrong type"));
  EXPECT_THAT(load(std::string("\xFF\xFEv\0", 4)), FailsSaying("not UTF-8"));
  EXPECT_THAT(load("", {{"TFKEEP_VIEW", "all"}}), FailsSaying("TFKEEP_VIEW: not a view mode"));
}

BackendFile sample_backend_file() {
  return {.folder = {.base = "git", .path = "envs/a b\n}"},
          .store_id = "0123456789abcdef",
          .replaces = "s3",
          .fingerprints = {{"a: b", std::string(64, 'a')}, {"Other", std::string(64, 'b')}}};
}

TEST(BackendFileText, SurvivesCrlfAByteOrderMarkAndBlankLines) {
  const std::string clean = sample_backend_file().to_text();
  std::string saved = "\xEF\xBB\xBF";
  for (const std::string_view line : lines(clean)) saved.append(line).append(" \r\n\r\n");
  EXPECT_EQ(must(BackendFile::parse(saved)), sample_backend_file());
}

TEST(BackendFileText, IsRefusedWhenItIsAmbiguous) {
  const std::string text = sample_backend_file().to_text();
  EXPECT_THAT(BackendFile::parse("<<<<<<< HEAD\n" + text), FailsSaying("merge conflict"));
  EXPECT_THAT(BackendFile::parse(text + "# state: " + std::string(64, 'c') + " Other\n"),
              FailsSaying("two fingerprints"));
  EXPECT_THAT(BackendFile::parse(text + "# store: ../../etc\n"), FailsSaying("store id"));
  EXPECT_THAT(BackendFile::parse(text + "# tfkeep-marker: 3\n"), FailsSaying("Upgrade"));
  EXPECT_THAT(BackendFile::parse("terraform {\n backend \"http\" {}\n}\n"), FailsSaying("missing"));
}

TEST(BackendFileText, HasTheNewerFormatOnlyIfItSaysWhichBackendSettingsChooseAState) {
  BackendFile backend_file = sample_backend_file();
  EXPECT_THAT(backend_file.to_text(), testing::HasSubstr("# tfkeep-marker: 1\n"));
  backend_file.backends.emplace("Other", BackendId("a", "b", "c"));
  EXPECT_THAT(backend_file.to_text(), testing::HasSubstr("# tfkeep-marker: 2\n"));
  EXPECT_EQ(must(BackendFile::parse(backend_file.to_text())), backend_file);
  EXPECT_THAT(BackendFile::parse(backend_file.to_text() + "# backend: a-b-c Third\n"), FailsSaying("names a state"));
}

class Checkouts : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* path : {"repo/.git", "clone/.git"}) must(make_directories(top / path));
    backend_file.folder = FolderId::of(top / "repo/envs/prod", std::nullopt);
  }
  bool is_doubted(const Path& folder, bool has_shared_store = true) {
    return Checkout(backend_file, top / folder, std::nullopt, has_shared_store, environment).doubt().has_value();
  }

  TempDir top;
  Environment environment{{"HOME", top / "home"}};
  BackendFile backend_file = sample_backend_file();
};

TEST_F(Checkouts, ACloneOrAnExportIsInItsPlaceButACopyInTheRepositoryIsNot) {
  EXPECT_FALSE(is_doubted("clone/envs/prod"));
  EXPECT_FALSE(is_doubted("export/envs/prod"));
  EXPECT_TRUE(is_doubted("repo/envs/stage"));
  EXPECT_TRUE(is_doubted("repo/new/envs/prod"));
}

TEST_F(Checkouts, OneFolderCopiedIntoAnImageIsInItsPlaceIfTheStoreIsShared) {
  EXPECT_FALSE(is_doubted("image/app"));
  EXPECT_TRUE(is_doubted("image/app", /*has_shared_store=*/false));
}

TEST_F(Checkouts, ACopyBesideItsOriginalIsDoubtedEvenInAnExport) {
  must(write_file(top / "export/envs/prod" / kBackendFileName, backend_file.to_text(), {.durable = false}));
  EXPECT_TRUE(is_doubted("export/envs/stage"));
}

}  // namespace
}  // namespace tfkeep::wrapper
