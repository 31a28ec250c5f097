#pragma once

#include <string>

#include "wrapper/migrate/old_backend.h"

// Moving states to a tfkeep server, given as https://HOST/ORGANIZATION. Each goes on where it was cut short.
namespace tfkeep::wrapper {

inline constexpr std::string_view kServerFileName = "zz_server_override.tf";

// The folder's states, from tfkeep's store or from its own backend. Then points the folder at the server.
Result<> migrate_to_server(Project& project, const engine::CommandLine& global, const std::string& address,
                           const MigrateOptions& options);

// Every state in `from`.
Result<> migrate_store_to_server(const Project& project, const store::Store& from, const std::string& address);

}  // namespace tfkeep::wrapper
