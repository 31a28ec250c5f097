#pragma once

#include <string>

#include "os/environment.h"
#include "os/files.h"

namespace tfkeep::engine {

// The CLI configuration that `engine` would read, as the text of one file. Naming a file in TF_CLI_CONFIG_FILE hides
// all the others, so whoever adds a setting that way must bring these along. It may hold tokens.
Result<std::string> cli_config(const Path& engine, const Environment& environment);

}  // namespace tfkeep::engine
