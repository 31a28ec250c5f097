#pragma once

#include <map>
#include <string>

#include "server/runs/queues.h"

namespace tfkeep::server {

RunAuthors authors_of(const Run& run);

// Finds the people behind the versions that runs have written. A version may outlive its run's record, so they are
// kept apart from that. It remembers what it has read, and is for one request.
class AuthorsOfRuns {
 public:
  AuthorsOfRuns(Documents& documents, Queues& queues, Clock& clock)
      : documents_(documents), queues_(queues), clock_(clock) {}

  // Before the run may write.
  Result<> keep(const RunAuthors& authors);
  // Empty if no run wrote it.
  Result<RunAuthors> of(const state::Version& version);

 private:
  Documents& documents_;
  Queues& queues_;
  Clock& clock_;
  std::set<std::string> read_;  // The keys of workspaces.
  std::map<std::string, RunAuthors> by_run_;
};

}  // namespace tfkeep::server
