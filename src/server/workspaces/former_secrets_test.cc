#include "server/web/services_testing.h"

namespace tfkeep::server {
namespace {

class FormerValues : public ServerTest {
 protected:
  std::string set(const std::string& id, const std::string& value, bool is_sensitive = true) {
    return must(
               services.variables.set(access, id, {{"key", "password"}, {"value", value}, {"sensitive", is_sensitive}}))
        .id;
  }

  void write(int serial, std::string_view holding) {
    must(must(services.workspaces.state_for(access)).write(state::state_file(serial, holding), {}));
  }

  // Through a server that has just started.
  bool is_masked(const std::string& value) {
    Services another(storage, {.clock = &clock}, log, options);
    return must(another.variables.masker(access.workspace))->mask(value) != value;
  }

  void search() {
    clock.sleep(FormerSecrets::kBetweenSearches);
    must(services.former_secrets.sweep({}));
  }

  WorkspaceAccess access{.workspace = new_workspace("app"), .role = Role::kAdmin};
};

TEST_F(FormerValues, StayMaskedAfterAChangeARemovalOrTheWorkspacesDeletion) {
  const std::string id = set("", "plain-at-first", /*is_sensitive=*/false);
  EXPECT_FALSE(is_masked("plain-at-first"));
  set(id, "changed-later");
  set(id, "removed-later");
  must(services.variables.remove(access, id));
  set("", "deleted-later");
  must(services.workspaces.remove(access, /*force=*/false));
  access.workspace = new_workspace("app");
  for (const char* value : {"plain-at-first", "changed-later", "removed-later", "deleted-later"})
    EXPECT_TRUE(is_masked(value)) << value;
}

TEST_F(FormerValues, AreForgottenOnlyOnceNoVersionAndNoRunCanHoldThem) {
  const std::string id = set("", "deployed-value");
  write(1, "deployed-value");
  set(id, "unused-value");
  set(id, "present-value");
  write(2, "present-value");
  search();
  EXPECT_FALSE(is_masked("unused-value"));
  EXPECT_TRUE(is_masked("deployed-value"));

  const std::string run = new_id("run", access.workspace.key, clock.now());
  must(storage.artifacts.add_folder(run));
  must(storage.artifacts.put(run, "log-1", "- deployed"));
  must(storage.artifacts.put(run, "log-2", "-value"));
  must(must(services.workspaces.state_for(access)).prune({.newest = 1}));
  search();
  EXPECT_TRUE(is_masked("deployed-value"));
  must(storage.artifacts.remove_folder(run));
  search();
  EXPECT_FALSE(is_masked("deployed-value"));
}

TEST_F(FormerValues, ReachAJobOnlyAsFarAsItsStateHasThem) {
  const std::string id = set("", "BEGIN KEY\nthe old key");
  set(id, "BEGIN KEY\nthe new key");
  const auto given =
      must(services.variables.former_values_in(access.workspace, [] { return R"({"key":"BEGIN KEY\nthe new key"})"; }));
  EXPECT_THAT(given | std::views::transform(&api::Variable::value) | std::ranges::to<std::vector>(),
              testing::ElementsAre("BEGIN KEY", "the new key"));
}

}  // namespace
}  // namespace tfkeep::server
