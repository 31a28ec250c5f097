#pragma once

#include <string>

#include "wrapper/project/project.h"

namespace tfkeep::wrapper {

// Another stack's state with nothing in it but the outputs. `reference` is that stack's folder, starting with "./" or
// "../", or its name; "@WORKSPACE" may follow. A stack that has never been applied is an error.
Result<std::string> read_outputs(const Project& reader, const std::string& reference);

}  // namespace tfkeep::wrapper
