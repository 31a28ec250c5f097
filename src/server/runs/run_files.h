#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocol/api/jobs.h"
#include "server/runs/logs.h"
#include "server/runs/run.h"
#include "server/workspaces/variables.h"

namespace tfkeep::server {

// What a run takes from its workspace. It is fixed when the plan starts, so that the apply does what was approved.
struct RunInputs {
  static constexpr std::string_view kFile = "inputs";

  std::string working_directory;
  std::string engine;
  std::string version;
  std::vector<api::Variable> variables;
  std::vector<api::Variable> environment;
};
TFKEEP_FIELDS(RunInputs, working_directory, engine, version, variables, environment)

// The encrypted files that belong to runs. Nothing here checks a permission. Safe to call from any thread.
class RunFiles {
 public:
  RunFiles(Artifacts& artifacts, Variables& variables) : artifacts_(artifacts), variables_(variables) {}

  // Fixes the workspace's present inputs for a plan that is starting, and gives the same ones for its apply. The apply
  // of a plan that an earlier release began gets the present ones.
  Result<RunInputs> fix_inputs(const Workspace& workspace, const Run& run);
  // Says what has changed in words, and without any value. Empty unless the run has a plan that is yet to be applied.
  Result<std::vector<std::string>> changes_since_plan(const Workspace& workspace, const Run& run);

  // A file that the latest attempt at the plan has made.
  Result<std::optional<std::string>> find(const Run& run, std::string_view name) {
    return artifacts_.find(run.id, run.file_of_plan(name));
  }
  Result<std::string> get(const Run& run, std::string_view name) {
    return artifacts_.get(run.id, run.file_of_plan(name));
  }
  // What its creator asked for. Absent once its configuration has been removed.
  Result<std::optional<api::Request>> request_of(const Run& run);
  // `masker` must outlive the result.
  LogReader log_reader(const secrets::Masker& masker) { return {artifacts_, masker}; }
  // Removes what only an apply could need.
  Result<> clean_up_after(const Run& run);

 private:
  Artifacts& artifacts_;
  Variables& variables_;
};

}  // namespace tfkeep::server
