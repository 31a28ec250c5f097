#pragma once

#include <string>
#include <string_view>

#include "server/runs/run_store.h"
#include "server/storage/signed_tokens.h"

namespace tfkeep::server {

// What a job's tokens stand for. They are signed tokens, stored nowhere: the run's record says whether the job still
// counts.
struct JobToken {
  static constexpr std::string_view kAgentPrefix = "tfj_";
  static constexpr std::string_view kEnginePrefix = "tfr_";

  std::string run;
  std::string phase;
  std::string attempt;
  std::string started_by;  // A state that comes late may outlast the run's record.
  std::string approved_by;
  std::vector<std::string> audiences;  // Of the workload identity tokens that the agent may ask for.

  std::string sign(const SignedTokens& signed_tokens, std::string_view prefix) const;
  // kUnidentified unless `token` was made with `prefix`.
  static Result<JobToken> open(const SignedTokens& signed_tokens, std::string_view prefix, std::string_view token);

  // The run, as it appears in locks, history and the audit log. Grants to workspace:NAME are its own.
  Caller caller(const Workspace& workspace, std::string address) const;
};
TFKEEP_FIELDS(JobToken, run, phase, attempt, started_by, approved_by, audiences)

}  // namespace tfkeep::server
