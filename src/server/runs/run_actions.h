#pragma once

#include <string>

#include "server/agents/pools.h"
#include "server/runs/run_files.h"
#include "server/runs/run_store.h"
#include "server/storage/artifacts.h"

namespace tfkeep::server {

// An uploaded archive, and what the client said that it is for.
struct Configuration {
  static constexpr std::size_t kMaxSize = std::size_t{256} << 20;

  std::string id;
  bool is_speculative = false;
  bool queues_run = false;  // Its upload starts one.
  bool is_uploaded = false;
};

struct NewRun {
  std::string configuration;  // If empty, the one that was last applied.
  api::Request request;
  bool is_plan_only = false;
  bool is_saved = false;
  bool auto_apply = false;
  std::string message;
  RunStore::Edit check;  // May refuse it, in the light of the queue that it would join.
};

// Whoever may only plan may still stop their own plan.
Result<> check_may_stop(const WorkspaceAccess& access, const Run& run);

// What people do with runs, and which role each thing takes. Safe to call from any thread.
class RunActions {
 public:
  RunActions(RunStore& run_store, RunFiles& run_files, Artifacts& artifacts, Pools& pools, Audit& audit, Clock& clock)
      : run_store_(run_store),
        run_files_(run_files),
        artifacts_(artifacts),
        pools_(pools),
        audit_(audit),
        clock_(clock) {}

  Result<Configuration> add_configuration(const WorkspaceAccess& access, bool is_speculative, bool queues_run = false);
  Result<Configuration> find_configuration(const WorkspaceAccess& access, const std::string& id);
  // Only once: a run must not change under whoever reviews it.
  Result<> upload(const WorkspaceAccess& access, const std::string& id, std::string_view archive);

  Result<Run> create(const WorkspaceAccess& access, NewRun wanted);
  // Plans all of the configuration that was last applied, with the variables that it was given then.
  Result<Run> plan_again(const WorkspaceAccess& access, bool is_plan_only);
  // Starts the run that the apply `source`, of another workspace, triggers. Doing it again changes nothing. kInvalid
  // as for the function below, or if the queue is full.
  Result<> trigger(const Workspace& workspace, const Run& source, const std::string& source_name);
  // kInvalid, with the reason, if a run that nobody uploads files for could not start.
  Result<> check_can_be_triggered(const Workspace& workspace);
  Result<Run> check_for_drift_now(const WorkspaceAccess& access);
  // Starts a check if the workspace has applied something, and none has started within `interval`.
  Result<> check_for_drift(const Workspace& workspace, Duration interval);

  Result<> confirm(const WorkspaceAccess& access, const std::string& id);
  Result<> discard(const WorkspaceAccess& access, const std::string& id);
  enum class Urgency : std::uint8_t { kUnlessApplying, kInterrupt, kForce };
  Result<> cancel(const WorkspaceAccess& access, const std::string& id, Urgency urgency);

 private:
  Result<Run> blank_run(const Workspace& workspace, const Caller& creator);
  // kConflict if none is due.
  Result<Run> start_drift_check(const Workspace& workspace, Duration interval, const Caller& creator);
  Result<> act(const WorkspaceAccess& access, const std::string& id, std::string action,
               const std::function<Result<>(Run&, const Facts&)>& edit);

  RunStore& run_store_;
  RunFiles& run_files_;
  Artifacts& artifacts_;
  Pools& pools_;
  Audit& audit_;
  Clock& clock_;
};

}  // namespace tfkeep::server
