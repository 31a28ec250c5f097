#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/command_line.h"
#include "engine/folder.h"
#include "wrapper/project/project.h"

// Signs that a folder's real state is somewhere other than in tfkeep, so that a run would plan from nothing.
namespace tfkeep::wrapper {

// State files of the local backend that hold something, the default workspace's first.
Result<std::vector<Path>> local_state_files(const Project& project);

// The backend that the configuration would use without the backend file.
Result<std::optional<engine::Backend>> other_backend(const Project& project, bool has_backend_config = false);

// That backend, with what variables and `init` add to its settings. `backend_config` stands in for the last `init`.
struct OwnBackend {
  std::string type;
  hcl::Attributes settings;
  bool is_in_doubt = false;  // The block names another state than the last `init` did.
};
Result<std::optional<OwnBackend>> own_backend(const Project& project, std::span<const std::string> backend_config = {});

// Whether the folder has no backend file, and keeps its state in a local file or in a backend of its own.
Result<bool> is_unmigrated(const Project& project, const engine::CommandLine& command_line);

// Whether the command names a state file of its own to work on, and leaves ours alone.
bool works_on_a_file(const engine::CommandLine& command_line);

// Why an `init` in this folder should not start a state, if it should not.
enum class NoState : std::uint8_t { kIsModule, kInCi };
std::optional<NoState> reason_to_start_no_state(const Project& project);
// For a command that would otherwise give a folder with no backend file a state.
Result<> check_starts_no_state_in_ci(const Project& project);

Result<> check_state_is_nowhere_else(const Project& project, const engine::CommandLine& command_line);

}  // namespace tfkeep::wrapper
