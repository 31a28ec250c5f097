#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/options.h"
#include "review/input.h"

namespace tfkeep::cli {

// The plans in `bytes`, which may be a saved plan. That is shown by the engine in `given`'s folder.
Result<std::vector<review::Input>> plans_in(std::string bytes, const Invocation& given);

// The plans that these operands name: files, folders, - for standard input, and any of them as NAME=FILE.
// Unless there is one plain file, each has a unit, and one that cannot be read has its failure.
Result<std::vector<review::Input>> plans_named(std::span<const std::string> operands, const Invocation& given);

}  // namespace tfkeep::cli
