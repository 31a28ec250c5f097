#pragma once

#include <string>
#include <vector>

#include "engine/command_line.h"
#include "os/supervisor.h"
#include "wrapper/project/project.h"
#include "wrapper/run/session.h"

// Running a program against the project's state. Each function gives the exit code.
namespace tfkeep::wrapper {

// Does what `terraform ARGUMENTS` would, with tfkeep as the backend. It forks, or for a command that needs no state
// replaces this process, so it must be called before any thread exists.
Result<int> run_engine(Project& project, engine::CommandLine command_line);

// For a command whose standard output must not be seen. In a folder with no backend file the engine runs by itself.
Result<int> run_silently(Project& project, const engine::CommandLine& command_line);

// As `run_engine`, for any program, which finds the backend in the TF_HTTP_ variables.
Result<int> run_program(Project& project, std::vector<std::string> words);

// The engine as the project configures it, with our keys taken out of its environment.
Result<os::Command> engine_command(const Project& project, const engine::CommandLine& command_line);

// The engine, for an `init` of our own making. It keeps TF_CLI_ARGS_init, but for the options of the old backend.
Result<os::Command> init_command(const Project& project, engine::CommandLine command_line);

// Makes the engine ask for an `init` in `folder` before it does anything else there.
Result<> forget_initialised_backend(const Project& project, const Path& folder);

}  // namespace tfkeep::wrapper
