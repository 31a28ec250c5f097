#pragma once

#include "cli/ask/respondent.h"
#include "engine/command_line.h"
#include "review/report.h"

namespace tfkeep::cli {

// `secrets --all`.
Result<int> list_all_secrets(const Asking& given);

// Terraform has a `query` too, which takes only flags.
bool is_engines_query(const engine::CommandLine& command_line);

// Adds to a review what other states would lose, for each of its plans whose folder has a state in tfkeep.
// A report of one plan does not say which file that was.
void add_uses_elsewhere(review::Report& report, const Invocation& given, const std::string& lone_file);

}  // namespace tfkeep::cli
