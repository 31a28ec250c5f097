#include <format>
#include <map>

#include "base/base_testing.h"
#include "engine/command_line.h"
#include "engine/folder.h"
#include "os/platform.h"
#include "os/process.h"

namespace tfkeep::engine {
namespace {

using testing::ElementsAre;

TEST(CommandLine, TellsAFlagsValueFromAnOperand) {
  const CommandLine line({"-chdir=a b", "apply", "-var", "x=1", "--lock=false", "-no-color", "plan.bin"});
  EXPECT_EQ(line.chdir(), "a b");
  EXPECT_EQ(line.flag("var"), "x=1");
  EXPECT_TRUE(line.is_off("lock"));
  EXPECT_EQ(line.operand(), "plan.bin");
  EXPECT_FALSE(CommandLine({"apply", "-target", "a.b"}).operand());
}

TEST(CommandLine, LeavesUntouchedWordsAsTheyWereTyped) {
  CommandLine line({"plan", "--var", "x=1", "-out", "old", "", "-"});
  line.set_flag("out", "new");
  EXPECT_THAT(line.words(), ElementsAre("plan", "-out=new", "--var", "x=1", "", "-"));
}

TEST(CommandLine, AbsorbsVariablesSoThatTypedWordsWin) {
  CommandLine line({"plan", "-out=typed"});
  must(line.absorb({{"TF_CLI_ARGS", "-no-color"}, {"TF_CLI_ARGS_plan", R"( -out="a b" -var 'x=\"'  -var=y=\ z)"}}));
  EXPECT_THAT(line.words(), ElementsAre("plan", "-out=a b", "-var", R"(x=\")", "-var=y= z", "-no-color", "-out=typed"));
  EXPECT_EQ(line.flag("out"), "typed");
  EXPECT_THAT(line.absorb({{"TF_CLI_ARGS", "'open"}}), FailsSaying("TF_CLI_ARGS has an unfinished quote"));
}

// The type of the backend that takes effect, with "!" if it has settings.
std::string backend_in(const std::map<std::string, std::string>& files) {
  const TempDir folder;
  for (const auto& [name, text] : files) must(write_file(folder / name, text, {.durable = false}));
  const std::vector<Backend> found = must(declared_backends(folder.path()));
  return found.empty() ? "" : found.back().type + (found.back().has_settings ? "!" : "");
}

TEST(DeclaredBackends, AreFoundHoweverTheyAreWritten) {
  EXPECT_EQ(backend_in({{"a.tf", "\xEF\xBB\xBFterraform {\r\n  backend \"s3\" {\r\n bucket = \"b\"\r\n}\r\n}\r\n"}}),
            "s3!");
  EXPECT_EQ(backend_in({{"a.tofu", "terraform{\nrequired_providers{}\nbackend /* x */ gcs{ # y\n}\n}"}}), "gcs");
  EXPECT_EQ(backend_in({{"a.tf", "terraform {\n cloud {\n organization = \"o\"\n }\n}"}}), "cloud!");
  EXPECT_EQ(backend_in({{"a.tf.json", R"({"terraform": [{"backend": {"//": "x", "s3": {"a": 1}}}]})"}}), "s3!");
  EXPECT_EQ(backend_in({{"a_override.tf", R"(terraform { backend "local" {} })"},
                        {"z.tf", R"(terraform { backend "s3" {} })"}}),
            "local");
}

TEST(DeclaredBackends, AreNotImaginedInCommentsStringsOrOtherBlocks) {
  for (const char* text : {"# terraform { backend \"s3\" {} }", "/* terraform {\n backend \"s3\" {} } */",
                           "locals {\n a = <<-EOT\n }\n terraform {\n backend \"s3\" {} }\n  EOT\n}",
                           R"(resource "a" "terraform" { backend "s3" {} })", R"(module terraform { cloud {} })"}) {
    EXPECT_EQ(backend_in({{"a.tf", text}}), "") << text;
  }
  EXPECT_EQ(backend_in({{".hidden.tf", R"(terraform { backend "s3" {} })"}, {"a.tf.json", "backend ["}}), "");
}

TEST(DeclaredBackends, AreNotHiddenByBracesInStrings) {
  for (const char* value :
       {R"("{")", R"("\"{")", R"("${join("{", {a = "}"})}{")", R"("$${")", R"("\\")", R"("%{ if a }{%{ endif }")"}) {
    EXPECT_EQ(backend_in({{"a.tf", std::format("locals {{ a = {} }}\nterraform {{ backend \"s3\" {{}} }}", value)}}),
              "s3")
        << value;
  }
}

TEST(FindEngine, PrefersTheOneThatInitialisedTheFolder) {
  const TempDir folder;
  const Environment environment{{"PATH", folder.path()}};
  const auto found = [&] { return must(find_engine(std::nullopt, folder.path(), environment)).filename(); };
  EXPECT_THAT(find_engine(std::nullopt, folder.path(), environment), FailsSaying("tofu or terraform"));
  for (const char* name : {"terraform", "tofu"}) {
    must(write_file(folder / name, "", {.mode = 0700}));
    EXPECT_EQ(found(), name);
  }
  must(write_file(folder / ".terraform/terraform.tfstate", R"({"backend":{"type":"http","config":{"address":null}}})"));
  EXPECT_EQ(found(), "terraform");
}

TEST(FindProgram, SkipsThisProgramUnderAnotherName) {
  const TempDir folder;
  std::filesystem::create_symlink(std::filesystem::canonical(os::this_program()), folder / "terraform");
  EXPECT_FALSE(os::find_program("terraform", {{"PATH", folder.path()}}));
}

}  // namespace
}  // namespace tfkeep::engine
