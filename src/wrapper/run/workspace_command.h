#pragma once

#include "engine/command_line.h"
#include "wrapper/project/project.h"

namespace tfkeep::wrapper {

// `workspace list`, `new`, `select` and `delete`, which the engine cannot do on the backend that the backend file
// selects.
Result<> run_workspace_command(Project& project, const engine::CommandLine& command_line);

}  // namespace tfkeep::wrapper
