#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/jobs/job_token.h"
#include "server/runs/run.h"

// What an agent does with a run. Every function may be repeated, and is safe to call from any thread.
namespace tfkeep::server {

struct Services;

// A job, as its token describes it. It may have been given up on since.
struct JobAccess {
  JobToken token;
  WorkspaceAccess access;  // With the role `read` for a plan, and `write` for an apply.
};
// kNotFound if the workspace is gone.
Result<JobAccess> access_for_job(Services& services, JobToken token, std::string address);

// kConflict if it is not to be had. An apply has the state's lock, under the run's id, once this succeeds.
Result<api::Job> claim_job(Services& services, const Caller& agent, const api::Claim& claim);

// Each of these is kConflict if the job has been given up on.
Result<Run> check_at_work(Services& services, const JobToken& token);
Result<std::string> read_job_file(Services& services, const JobAccess& job, std::string_view name);
Result<> write_job_file(Services& services, const JobAccess& job, std::string_view name, std::string_view bytes);
// A heartbeat, with the log from `offset` on.
Result<api::Instruction> note_progress(Services& services, const JobAccess& job, std::uint64_t offset,
                                       std::string_view log);

// Unless an apply was abandoned, this says that all its state has been handed over, and releases its lock.
Result<> finish_job(Services& services, const JobAccess& job, const api::Outcome& outcome);

}  // namespace tfkeep::server
