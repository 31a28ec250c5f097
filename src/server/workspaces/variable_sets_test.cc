#include <algorithm>

#include "server/web/services_testing.h"

namespace tfkeep::server {
namespace {

TEST(VariableSets, HaveTheOrderOfHcpTerraformsManual) {
  const Workspace workspace{.key = "1", .organization = "org", .project = "prj"};
  const std::set<std::string> project = {"prj"};
  const std::set<std::string> named = {"ws-1"};
  const auto ranks = [&](const std::vector<VariableSet>& sets) {
    return sets | std::views::transform([&](const VariableSet& one) { return one.rank_in(workspace).value(); }) |
           std::ranges::to<std::vector>();
  };
  EXPECT_THAT(ranks({{.has_priority = true, .is_global = true},
                     {.has_priority = true, .projects = project},
                     {.has_priority = true, .workspaces = named},
                     {.owner = "prj", .has_priority = true, .projects = project},
                     {.owner = "prj", .has_priority = true, .workspaces = named}}),
              testing::ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(ranks({{.owner = "prj", .workspaces = named},
                     {.owner = "prj", .projects = project},
                     {.workspaces = named},
                     {.projects = project},
                     {.is_global = true}}),
              testing::ElementsAre(6, 7, 8, 9, 10));
  EXPECT_EQ((VariableSet{.owner = "another", .workspaces = named}.rank_in(workspace)), std::nullopt);
}

using SetsSecrets = ServerTest;

TEST_F(SetsSecrets, StayMaskedThoughTheSetCameAndWentSinceTheLastLook) {
  const Organization organization = must(services.organizations.create({}, "org"));
  const Workspace workspace = new_workspace("app");
  const auto give_to = [&](const std::string& id, const std::set<std::string>& workspaces) {
    return must(services.variables.save_set({}, organization, id, [&](VariableSet& one) {
      one.name = "keys";
      one.workspaces = workspaces;
      return Result<>{};
    }));
  };
  const auto is_masked = [&] {
    return must(services.variables.masker(workspace))->mask("a-long-secret") != "a-long-secret";
  };
  const VariableSet set = give_to("", {});
  must(services.variables.set({{}, set}, "", {{"key", "password"}, {"value", "a-long-secret"}, {"sensitive", true}}));
  const std::string revision = must(services.variables.revision(workspace));
  EXPECT_FALSE(is_masked());
  give_to(set.id, {workspace.id()});
  give_to(set.id, {});
  EXPECT_TRUE(is_masked());
  EXPECT_NE(must(services.variables.revision(workspace)), revision);
}

}  // namespace
}  // namespace tfkeep::server
