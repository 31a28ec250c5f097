#pragma once

#include <string>
#include <string_view>

#include "server/agents/pools.h"
#include "server/jobs/job_token.h"
#include "server/runs/run_files.h"
#include "server/runs/run_store.h"
#include "server/storage/storage.h"
#include "server/workspaces/guarded_state.h"

namespace tfkeep::server {

// A job, as its token describes it. It may have been given up on since.
struct JobAccess {
  JobToken token;
  WorkspaceAccess access;  // With the role `read` for a plan, and `write` for an apply.
};

// A state that an agent could not hand over while its job lasted.
struct UnsavedState {
  JobAccess job;
  std::string bytes;
};

// What an agent does with one stage of a run. Every function may be repeated, and is safe to call from any thread.
class Jobs {
 public:
  Jobs(Storage& storage, const SignedTokens& signed_tokens, Audit& audit, Catalog& catalog, Workspaces& workspaces,
       Variables& variables, SetAsideStates& set_aside, Pools& pools, RunStore& run_store, RunFiles& run_files,
       QueueSignals& signals)
      : storage_(storage),
        signed_tokens_(signed_tokens),
        audit_(audit),
        catalog_(catalog),
        workspaces_(workspaces),
        variables_(variables),
        set_aside_(set_aside),
        pools_(pools),
        run_store_(run_store),
        run_files_(run_files),
        signals_(signals) {}

  // kNotFound if the workspace is gone.
  Result<JobAccess> access_for(JobToken token, std::string address);
  // kConflict if the job is not to be had. Once this succeeds, an apply has the state's lock under the run's id.
  Result<api::Job> claim(const Caller& agent, const api::Claim& claim);

  // Each of these five is kConflict if the job has been given up on.
  Result<Run> check_at_work(const JobToken& token);
  Result<std::string> read_file(const JobAccess& job, std::string_view name);
  Result<> write_file(const JobAccess& job, std::string_view name, std::string_view bytes);
  // A heartbeat, with the log from `offset` on.
  Result<api::Instruction> note_progress(const JobAccess& job, std::uint64_t offset, std::string_view log);
  // The version that the run was planned against. It is empty if the workspace had none.
  Result<GuardedState::Contents> read_state(const JobAccess& job);

  // What an apply sends is never refused. It becomes the current version if the run still has its lock, and is
  // otherwise set aside until an admin decides. Answers whether it is now among the workspace's versions.
  Result<bool> write_state(const JobAccess& job, std::string_view bytes);
  // Unless an apply was abandoned, this says that all its state has been handed over, and releases its lock.
  Result<> finish(const JobAccess& job, const api::Outcome& outcome);

  // `file` is what an agent encrypted, or a log that has it armoured.
  Result<UnsavedState> open_unsaved(std::string_view file, std::string address);
  // Writes the state, and ends its job. Answers as `write_state` does.
  Result<bool> hand_over(const UnsavedState& unsaved);
  // Makes a run's set-aside state the current one. Unless `force`, kConflict if anything else has been written since
  // the run began.
  Result<state::Version> recover_state(const WorkspaceAccess& access, const std::string& run_id, bool force);

 private:
  // kInvalid if the run must end.
  Result<> check_can_run(const Workspace& workspace, const Run& run, const api::Claim& claim);
  Result<> lock_for_apply(const JobAccess& job, const Run& run);
  Result<> release_lock(const JobAccess& job);
  Result<std::vector<api::Variable>> former_secrets_for(const Workspace& workspace, const Run& run);
  Result<api::Job> prepare_job(const JobAccess& job, const Run& run);

  Storage& storage_;
  const SignedTokens& signed_tokens_;
  Audit& audit_;
  Catalog& catalog_;
  Workspaces& workspaces_;
  Variables& variables_;
  SetAsideStates& set_aside_;
  Pools& pools_;
  RunStore& run_store_;
  RunFiles& run_files_;
  QueueSignals& signals_;
};

}  // namespace tfkeep::server
