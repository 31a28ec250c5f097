#include "engine/ignore_file.h"

#include "base/base_testing.h"

namespace tfkeep::engine {
namespace {

TEST(IgnoreFiles, FollowTheRulesOfGit) {
  const IgnoreFile file("# a comment\r\n*.log\r\n!kept.log\n/top\nbuild/\ndocs/**/draft.md\n");
  for (const char* path : {"a.log", "deep/a.log", "top", "docs/draft.md", "docs/a/b/draft.md"})
    EXPECT_TRUE(file.ignores(path, false)) << path;
  for (const char* path : {"kept.log", "deep/top", "build", "draft.md", "# a comment"})
    EXPECT_FALSE(file.ignores(path, false)) << path;
  EXPECT_TRUE(file.ignores("deep/build", true));
}

}  // namespace
}  // namespace tfkeep::engine
