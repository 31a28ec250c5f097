#pragma once

#include <map>
#include <mutex>
#include <stop_token>
#include <string>

#include "index/estate.h"
#include "review/report.h"
#include "server/runs/run_store.h"
#include "server/storage/root.h"
#include "server/workspaces/workspaces.h"

namespace tfkeep::server {

// Safe to call from any thread.
class Indexes {
 public:
  Indexes(Root& root, Catalog& catalog, Workspaces& workspaces, Variables& variables, RunStore& run_store, Audit& audit,
          Budget& reading, Clock& clock)
      : root_(root),
        catalog_(catalog),
        workspaces_(workspaces),
        variables_(variables),
        run_store_(run_store),
        audit_(audit),
        reading_(reading),
        clock_(clock) {}

  // It masks the workspace's sensitive variables too. This checks no role.
  Result<index::StateIndex> open(const Workspace& workspace, std::uint64_t first_version = 0);

  struct Asker {
    const Caller& caller;
    const std::string& organization;
    const Rights& rights;
  };
  // With `may_pause`, a long answer comes in parts.
  Result<index::Answer> ask(const Asker& asker, const index::Question& question, bool may_pause = false);

  // Adds to the review of `run` what other workspaces would lose, as long as its plan is for the current version.
  void add_uses_elsewhere(const Asker& asker, const Workspace& workspace, const Run& run, review::Report& report);

  // A question never needs these two, and is only quicker for them. The second indexes the workspaces that have been
  // noted, once they have been left alone for a moment.
  void note_changed(const Workspace& workspace);
  Result<> catch_up(const std::stop_token& stop);

 private:
  Result<std::vector<index::Source>> sources_for(const Asker& asker, const index::Question& question);
  Result<std::vector<index::Source>> deleted_workspaces_of(const std::string& organization);

  Root& root_;
  Catalog& catalog_;
  Workspaces& workspaces_;
  Variables& variables_;
  RunStore& run_store_;
  Audit& audit_;
  Budget& reading_;
  Clock& clock_;
  Budget questions_{2};
  std::mutex mutex_;
  std::map<std::string, std::pair<Workspace, SteadyTime>> changed_;  // By key. Guarded by mutex_.
};

}  // namespace tfkeep::server
