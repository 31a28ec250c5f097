#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/command_line.h"
#include "engine/folder.h"
#include "os/process.h"
#include "wrapper/project/project.h"

// Reading a folder's states from wherever they are before a migration.
namespace tfkeep::wrapper {

struct MigrateOptions {
  std::optional<Path> file;                 // A state file to take in place of the configuration's backend.
  std::vector<std::string> backend_config;  // For the old backend's `init`.
  bool force = false;                       // Store it even if that could bury what tfkeep has.
};

struct OldState {
  std::string workspace;
  std::string bytes;  // Empty if the workspace has never been written.
  std::string description;

  bool operator==(const OldState&) const = default;
};

struct OldStates {
  enum class Origin : std::uint8_t { kBackend, kLocalBackend, kFile };

  Origin origin = Origin::kFile;
  std::vector<OldState> states;  // Each is whole or empty, and at least one is whole.
};

// `backend` is the one that the configuration declares. `global` carries the user's -chdir.
Result<OldStates> read_old_states(const Project& project, const engine::CommandLine& global,
                                  const std::optional<engine::Backend>& backend, const MigrateOptions& options);

// Runs the engine for its standard output, after `adjust` has had its say. Its errors go to the user.
Result<std::string> ask_engine(const Project& project, const engine::CommandLine& command_line,
                               const std::function<void(os::Command&)>& adjust = {});

}  // namespace tfkeep::wrapper
