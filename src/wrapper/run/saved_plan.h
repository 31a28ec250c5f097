#pragma once

#include <optional>
#include <string>

#include "engine/command_line.h"
#include "os/memory_file.h"
#include "state/state.h"

// Plan files: encrypted on disk, and in the clear only in memory.
namespace tfkeep::wrapper {

// The file that `apply`, `show` or `graph` is to read, if any.
std::optional<Path> plan_to_read(const engine::CommandLine& command_line, const Path& working_directory);
bool is_encrypted(const Path& file);

struct OpenPlan {
  os::MemoryFile file;
  state::VersionId base;  // The version that it was planned against.
};
// `name` is what to call `encrypted` in an error.
Result<OpenPlan> open_plan(const State& state, std::string_view encrypted, std::string_view name);

// Catches the plan that `plan -out` writes.
class PlanCatcher {
 public:
  // For the length of the run the destination is a link into memory, so the engine's own hint names the right file.
  // Where that cannot be, `command_line` is changed instead.
  static Result<PlanCatcher> prepare(engine::CommandLine& command_line, const Path& working_directory);

  // Writes the encrypted plan or, if the engine wrote none, puts back what was there.
  Result<> finish(const State& state, const state::VersionId& base);

 private:
  PlanCatcher(os::MemoryFile file, Path destination) : file_(std::move(file)), destination_(std::move(destination)) {}

  os::MemoryFile file_;
  Path destination_;
  bool is_device_ = false;
  std::optional<std::string> displaced_;
};

}  // namespace tfkeep::wrapper
