#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "server/storage/documents.h"

namespace tfkeep::server {

// Tells every server which workspaces' queues have just moved. It only saves time: what it misses, the next scan finds.
class QueueSignals {
 public:
  explicit QueueSignals(Documents& documents) : documents_(documents) {}

  // From any thread. The first is for this server alone.
  void note(const std::string& workspace_key);
  void announce(const std::string& workspace_key);

  // These are for one thread. The first gives what this server has noted, and waits up to `patience` for that.
  std::set<std::string> wait(Duration patience);
  // Passes this server's announcements on, and with `listen` notes those of the others.
  Result<> exchange(bool listen);

 private:
  Documents& documents_;
  std::vector<std::string> known_;  // Announcements that need no noting.

  std::mutex mutex_;  // Guards all below.
  std::condition_variable noted_one_;
  std::set<std::string> noted_;
  std::set<std::string> to_announce_;
};

}  // namespace tfkeep::server
