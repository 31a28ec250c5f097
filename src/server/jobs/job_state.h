#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/jobs/jobs.h"
#include "server/workspaces/guarded_state.h"

// The state that a job reads and writes. What an apply sends is never refused: it becomes the current version if the
// run still has its lock, and is otherwise kept as the run's late state, until an admin decides.
namespace tfkeep::server {

// Empty if the workspace has none yet.
Result<GuardedState::Contents> read_job_state(Services& services, const JobAccess& job);

// Answers whether it is now among the workspace's versions.
Result<bool> write_job_state(Services& services, const JobAccess& job, std::string_view bytes);

// `file` is what an agent encrypted, or a log that has it armoured. Its job has ended.
struct Unsaved {
  JobAccess job;
  std::string bytes;
};
Result<Unsaved> open_unsaved(Services& services, std::string_view file, std::string address);
Result<bool> hand_over(Services& services, const Unsaved& unsaved);

// Unless `force`, kConflict if anything else has been written since the run began.
Result<state::Version> recover_late_state(Services& services, const WorkspaceAccess& access, const std::string& run_id,
                                          bool force);

}  // namespace tfkeep::server
