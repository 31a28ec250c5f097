#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/command_line.h"
#include "wrapper/project/project.h"

// Getting `show -json` from the engine. The plan stays in memory, and the engine's own text of it is never printed.
namespace tfkeep::wrapper {

// `saved` is a plan file's content, encrypted or not. The engine needs the folder that it was made in.
Result<std::string> show_plan(Project& project, const engine::CommandLine& global, std::string_view saved);

// Plans now, with `arguments` for `plan`. A folder with no backend file is planned by the engine alone, on its own
// backend. It forks, as `run_engine` does.
Result<std::string> plan_now(Project& project, const engine::CommandLine& global, std::vector<std::string> arguments);

}  // namespace tfkeep::wrapper
