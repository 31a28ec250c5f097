#pragma once

#include <map>
#include <string>

#include "server/runs/run_store.h"

namespace tfkeep::server {

RunAuthors authors_of(const Run& run);

// Finds the people behind the versions that runs have written. A version may outlive its run's record, so they are
// kept apart from that. It remembers what it has read, and is for one request.
class AuthorsOfRuns {
 public:
  AuthorsOfRuns(RunStore& run_store, Clock& clock) : run_store_(run_store), clock_(clock) {}

  // Empty if no run wrote it.
  Result<RunAuthors> of(const state::Version& version);

 private:
  RunStore& run_store_;
  Clock& clock_;
  std::set<std::string> read_;  // The keys of workspaces.
  std::map<std::string, RunAuthors> by_run_;
};

}  // namespace tfkeep::server
