#pragma once

#include <map>
#include <stop_token>
#include <string>

#include "server/agents/idle_agents.h"
#include "server/events/feed.h"
#include "server/runs/run_files.h"
#include "server/runs/run_store.h"

namespace tfkeep::server {

// Keeps runs moving: offers jobs to agents, notices lost ones, tells the feed, and archives the runs that are over.
// Every server has one. They need no leader, because each step is safe to take twice. For one thread at a time.
class Dispatcher {
 public:
  Dispatcher(Catalog& catalog, RunStore& run_store, RunFiles& run_files, QueueSignals& signals, IdleAgents& idle_agents,
             Feed& feed, Clock& clock, const json::Log& log)
      : catalog_(catalog),
        run_store_(run_store),
        run_files_(run_files),
        signals_(signals),
        idle_agents_(idle_agents),
        feed_(feed),
        clock_(clock),
        log_(log) {}

  void run(const std::stop_token& stop);

 private:
  Result<> reconcile(const std::string& workspace_key);

  Catalog& catalog_;
  RunStore& run_store_;
  RunFiles& run_files_;
  QueueSignals& signals_;
  IdleAgents& idle_agents_;
  Feed& feed_;
  Clock& clock_;
  const json::Log& log_;
  std::map<std::string, SteadyTime> offer_again_;  // By workspace key.
};

}  // namespace tfkeep::server
