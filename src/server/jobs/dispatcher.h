#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <thread>

#include "server/web/services.h"

namespace tfkeep::server {

// Keeps runs moving for as long as it exists: offers jobs to agents, notices lost ones, starts drift checks, reports to
// webhooks and archives. Every server has one. They need no leader, because each step is safe to take twice.
class Dispatcher {
 public:
  explicit Dispatcher(Services& services);

 private:
  void dispatch(const std::stop_token& stop);
  Result<> reconcile(const std::string& workspace_key);
  Result<> archive(const Workspace& workspace, const Run& run);

  void keep_schedule(const std::stop_token& stop);
  Result<> start_drift_checks();

  Services& services_;
  std::map<std::string, SteadyTime> offer_again_;         // By workspace key. Belongs to the first thread.
  std::map<std::string, SteadyTime> ask_about_drift_at_;  // The same, of the second.
  std::jthread dispatching_;
  std::jthread scheduling_;  // Apart, because a webhook may be slow.
};

// If the store has been restored since a server last started, ends every run that was under way in the backup.
Result<> end_restored_runs(Services& services, bool is_known_restored);

// Removes runs and their files after 90 days, and configurations that nothing needs after one.
Result<> sweep_runs(Services& services);

}  // namespace tfkeep::server
