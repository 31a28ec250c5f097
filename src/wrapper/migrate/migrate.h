#pragma once

#include "wrapper/migrate/old_backend.h"

namespace tfkeep::wrapper {

// Moves every workspace's state into tfkeep, and deletes no old copy. It stores the bytes that the old backend holds,
// because the engine's own migration resets lineage and serial. May be repeated after a failure at any point.
// `global` carries the user's -chdir.
Result<> migrate(Project& project, const engine::CommandLine& global, MigrateOptions options);

}  // namespace tfkeep::wrapper
