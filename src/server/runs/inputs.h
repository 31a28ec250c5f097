#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocol/api/jobs.h"
#include "server/runs/run.h"
#include "server/workspaces/variables.h"

// What a run takes from its workspace. It is fixed when the plan starts, so that the apply does what was approved.
namespace tfkeep::server {

struct RunInputs {
  static constexpr std::string_view kFile = "inputs";

  std::string working_directory;
  std::string engine;
  std::string version;
  std::vector<api::Variable> variables;
  std::vector<api::Variable> environment;
};
TFKEEP_FIELDS(RunInputs, working_directory, engine, version, variables, environment)

// Fixes the present ones for a plan that is starting, and gives the same for its apply. The apply of a plan that an
// earlier release began gets the present ones.
Result<RunInputs> fix_inputs(Artifacts& artifacts, Variables& variables, const Workspace& workspace, const Run& run);

// In words, and without any value. Empty unless the run has a plan that is yet to be applied.
Result<std::vector<std::string>> changes_since_plan(Artifacts& artifacts, Variables& variables,
                                                    const Workspace& workspace, const Run& run);

}  // namespace tfkeep::server
