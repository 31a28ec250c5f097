#include "node/entry_point.h"

#include "base/base_testing.h"
#include "protocol/api/nodes.h"

namespace tfkeep::node {
namespace {

Ending run_script(const std::string& script, Duration timeout = 1min) {
  const os::Command command{
      .program = "/bin/sh", .arguments = {"-c", script}, .environment = Environment::of_this_process()};
  return must(run_entry_point(command, std::filesystem::current_path(), timeout, system_clock(), [] { return false; }));
}

TEST(EntryPoint, GivesItsOutputItsErrorsAndItsExitCode) {
  const Ending ending = run_script("echo one; echo two >&2; exit 3");
  EXPECT_EQ(ending.log, "one\ntwo\n");
  EXPECT_EQ(ending.failure, "exit code 3");
  EXPECT_EQ(run_script("true").failure, "");
}

TEST(EntryPoint, IsEndedAtItsTimeOut) {
  EXPECT_THAT(run_script("sleep 600", 1ms).failure, testing::HasSubstr("time-out"));
}

TEST(EntryPoint, ALongLogKeepsItsEndInWholeLines) {
  const std::string log = run_script("yes a-whole-line | head -n 100000; echo last").log;
  EXPECT_LE(log.size(), 2 * api::kMaxNodeLog);
  EXPECT_TRUE(log.starts_with("a-whole-line\n") && log.ends_with("\nlast\n"));
}

}  // namespace
}  // namespace tfkeep::node
