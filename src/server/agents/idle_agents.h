#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "net/later.h"
#include "protocol/api/jobs.h"

namespace tfkeep::server {

// Brings this server's idle agents together with the jobs that wait. An offer promises nothing: agents on several
// servers may get the same one, and the claim decides. Safe to call from any thread.
class IdleAgents {
 public:
  struct Waiting {
    std::string pool;
    api::Offer offer;
  };

  // `answer` is given an offer as soon as there is one. False after `close`.
  bool enter(const std::string& pool, std::vector<std::string> accepts, std::shared_ptr<net::Later> answer);
  // Replaces the jobs of one workspace. Each is offered once, so one that is not claimed must be posted again.
  void post(const std::string& workspace_key, std::vector<Waiting> jobs);

  // Drops the agents that have gone, and counts the others.
  std::size_t count();
  // Sends every agent away, to another server if there is one.
  void close();

 private:
  struct Idle {
    std::vector<std::string> accepts;
    std::shared_ptr<net::Later> answer;
  };

  bool hand_out(const Waiting& job);

  std::mutex mutex_;                                   // Guards all below.
  std::map<std::string, std::vector<Idle>> idle_;      // By pool, the latest last.
  std::vector<std::pair<std::string, Waiting>> jobs_;  // With their workspaces' keys, the oldest first.
  bool is_closed_ = false;
};

}  // namespace tfkeep::server
