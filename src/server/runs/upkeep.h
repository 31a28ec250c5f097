#pragma once

#include <map>
#include <string>

#include "server/runs/run_actions.h"
#include "server/storage/storage.h"

// What a server does about runs without being asked.
namespace tfkeep::server {

// Starts the drift checks that are due. For one thread at a time.
class DriftSchedule {
 public:
  DriftSchedule(Organizations& organizations, Catalog& catalog, Pools& pools, RunActions& runs, Clock& clock,
                const json::Log& log)
      : organizations_(organizations), catalog_(catalog), pools_(pools), runs_(runs), clock_(clock), log_(log) {}

  Result<> start_checks();

 private:
  Organizations& organizations_;
  Catalog& catalog_;
  Pools& pools_;
  RunActions& runs_;
  Clock& clock_;
  const json::Log& log_;
  std::map<std::string, SteadyTime> ask_about_drift_at_;  // By workspace key.
};

// If the store has been restored since a server last started, ends every run that was under way in the backup.
Result<> end_restored_runs(Storage& storage, Catalog& catalog, RunStore& run_store, Audit& audit,
                           bool is_known_restored);

// Removes runs and their files after 90 days, and configurations that nothing needs after one.
Result<> sweep_runs(Storage& storage, Catalog& catalog, RunStore& run_store);

}  // namespace tfkeep::server
