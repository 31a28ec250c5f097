#pragma once

#include <string>

#include "base/secret.h"
#include "os/environment.h"
#include "os/files.h"

namespace tfkeep::engine {

// The CLI configuration that `engine` would read, as the text of one file. Naming a file in TF_CLI_CONFIG_FILE hides
// all the others, so whoever adds a setting that way must bring these along. It may hold tokens.
Result<std::string> cli_config(const Path& engine, const Environment& environment);

// The token that `engine` would send to `host`, from a TF_TOKEN_ variable or that configuration. Empty if there is
// none. A credentials helper is not asked.
Result<Secret> token_for(const std::string& host, const Path& engine, const Environment& environment);

}  // namespace tfkeep::engine
