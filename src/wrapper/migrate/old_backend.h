#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/command_line.h"
#include "engine/folder.h"
#include "os/process.h"
#include "wrapper/fence/backend_client.h"

// Reading a folder's states from wherever they are before a migration.
namespace tfkeep::wrapper {

struct MigrateOptions {
  std::optional<Path> file;                 // A state file to take in place of the configuration's backend.
  std::vector<std::string> backend_config;  // For the old backend's `init`.
  bool force = false;                       // Store it even if that could bury what tfkeep has.
  bool fence = false;
  bool sends_sensitive_outputs = false;
  bool history = false;
};

struct OldState {
  std::string workspace;
  std::string bytes;  // Empty if the workspace has never been written. It may be a fence.
  std::string description;
  std::string old_workspace;  // As the old backend knows it.

  bool operator==(const OldState&) const = default;
};

struct OldStates {
  enum class Origin : std::uint8_t { kBackend, kLocalBackend, kFile };

  Origin origin = Origin::kFile;
  std::vector<OldState> states;            // Each is whole or empty, and at least one is whole.
  std::optional<BackendSettings> backend;  // For kBackend.
  bool has_failed_init = false;            // A fence has made it fail.
};

// `backend` is the one that the configuration declares. `global` carries the user's -chdir.
Result<OldStates> read_old_states(const Project& project, const engine::CommandLine& global,
                                  const std::optional<engine::Backend>& backend, const MigrateOptions& options);

// kConflict if the old backend no longer has `old`, which came from `read_old_states` with the same arguments.
Result<> check_unchanged(const Project& project, const engine::CommandLine& global,
                         const std::optional<engine::Backend>& backend, const MigrateOptions& options,
                         const OldStates& old);

// Initialises the folder for its own backend, to learn that backend's settings.
Result<BackendSettings> settings_of_own_backend(const Project& project, const engine::CommandLine& global,
                                                const engine::Backend& backend, const MigrateOptions& options);

// Runs `work` while the engine can see the configuration's own backend. A crash leaves a folder that stops every run.
Result<> without_backend_file(const Project& project, const std::function<Result<>()>& work);
// Runs `work`, which may initialise the folder for the old backend. If it fails, that is undone.
Result<> undoing_init_on_failure(const Project& project, const std::function<Result<>()>& work);

// Runs the engine for its standard output, after `adjust` has had its say. Its errors go to the user.
Result<std::string> ask_engine(const Project& project, const engine::CommandLine& command_line,
                               const std::function<void(os::Command&)>& adjust = {});

}  // namespace tfkeep::wrapper
