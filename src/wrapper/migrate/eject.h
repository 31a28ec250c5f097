#pragma once

#include <span>

#include "wrapper/migrate/old_backend.h"

namespace tfkeep::wrapper {

// Writes each workspace's current version where the local backend looks for it, and removes the backend file. The store
// keeps its copy. `bases` has the default workspace's state for each name in the backend file.
Result<> eject(const Project& project, std::span<const State> bases);

// As `eject`, but each state goes back to the configuration's own backend, in place of the fence or the frozen copy.
// Unless `options.force`, kConflict if that backend holds anything else. May be repeated.
Result<> eject_to_backend(const Project& project, const engine::CommandLine& global, std::span<const State> bases,
                          const MigrateOptions& options);

// Takes the backend file out of the folder and of Terragrunt's copies, and makes the engine ask for an `init`.
Result<> remove_backend_files(const Project& project);

// How a state that is ejected to `file` says where it went.
std::string place_of(const Path& file);

}  // namespace tfkeep::wrapper
