#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/jobs/job_pass.h"
#include "server/runs/run.h"

// What an agent does with a run. Every function may be repeated, and is safe to call from any thread.
namespace tfkeep::server {

struct Services;

// A job, as its token describes it. It may have been given up on since.
struct JobVisit {
  JobPass pass;
  Visit visit;  // With the role `read` for a plan, and `write` for an apply.
};
// kNotFound if the workspace is gone.
Result<JobVisit> visit_job(Services& services, JobPass pass, std::string address);

// kConflict if it is not to be had. An apply has the state's lock, under the run's id, once this succeeds.
Result<api::Job> claim_job(Services& services, const Caller& agent, const api::Claim& claim);

// Each of these is kConflict if the job has been given up on.
Result<Run> check_at_work(Services& services, const JobPass& pass);
Result<std::string> read_job_file(Services& services, const JobVisit& job, std::string_view name);
Result<> write_job_file(Services& services, const JobVisit& job, std::string_view name, std::string_view bytes);
// A heartbeat, with the log from `offset` on.
Result<api::Instruction> note_progress(Services& services, const JobVisit& job, std::uint64_t offset,
                                       std::string_view log);

// Unless an apply was abandoned, this says that all its state has been handed over, and releases its lock.
Result<> finish_job(Services& services, const JobVisit& job, const api::Outcome& outcome);

}  // namespace tfkeep::server
