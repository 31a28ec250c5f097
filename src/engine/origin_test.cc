#include "engine/origin.h"

#include "base/base_testing.h"

namespace tfkeep::engine {
namespace {

class OriginInFolder : public testing::Test {
 protected:
  void write(const Path& name, std::string_view text) const {
    must(make_directories((folder.path() / name).parent_path()));
    must(write_file(folder.path() / name, text));
  }

  TempDir folder;
};

TEST_F(OriginInFolder, HasVersionsAndNoCredentials) {
  write(".terraform.lock.hcl",
        "\xEF\xBB\xBF# provider \"x\" { version = \"0\" }\r\nprovider \"example.com/a/b\" {\r\n  version = "
        "\"1.2.3\"\r\n}\r\n");
  write(".terraform/modules/modules.json", R"({"Modules":[{"Key":"","Source":""},
      {"Key":"a","Source":"example.com/x/y/aws","Version":"5.0.0"},
      {"Key":"a.b","Source":"git::https://user:p@ss@example.com/m.git//sub?sshkey=AAAA&ref=v2"}]})");
  const Origin origin = origin_in(folder.path(), {});
  EXPECT_EQ(json::to_text(origin.providers), R"({"example.com/a/b":"1.2.3"})");
  EXPECT_EQ(json::to_text(origin.modules),
            R"([{"address":"module.a","source":"example.com/x/y/aws","version":"5.0.0"},)"
            R"({"address":"module.a.module.b","source":"git::https://example.com/m.git//sub?ref=v2","version":"v2"}])");
}

TEST_F(OriginInFolder, KnowsWhichOutputsAreNamed) {
  write("main.tf", R"(
data "terraform_remote_state" "unused" {}
data "terraform_remote_state" "net" {}
# data.terraform_remote_state.net.outputs.commented
locals {
  a = data.terraform_remote_state.net.outputs.vpc
  b = "x-${data.terraform_remote_state.net[each.key].outputs["zone"]}"
  c = [for one in data.tfe_outputs.all.values : one]
})");
  EXPECT_EQ(json::to_text(origin_in(folder.path(), {}).readers),
            R"([{"address":"data.terraform_remote_state.net","folder":"","outputs":["vpc","zone"]},)"
            R"({"address":"data.terraform_remote_state.unused","folder":"","outputs":[]},)"
            R"({"address":"data.tfe_outputs.all","folder":"","outputs":["*"]}])");
  write("terragrunt.hcl", R"(dependency "net" {
  mock_outputs = { id = "a" }
  config_path  = "../net"
}
inputs = { vpc = dependency.net.outputs.id })");
  EXPECT_EQ(json::to_text(dependencies_of_unit(folder.path())),
            R"([{"address":"dependency.net","folder":"../net","outputs":["id"]}])");
}

}  // namespace
}  // namespace tfkeep::engine
