#pragma once

#include <string>
#include <vector>

#include "server/runs/run_actions.h"
#include "server/workspaces/catalog.h"

namespace tfkeep::server {

// A workspace follows its source. Both are keys.
struct Trigger {
  std::string workspace;
  std::string source;
  Time created;
};
TFKEEP_FIELDS(Trigger, workspace, source, created)

// An organization's triggers are one record, so that two people cannot each add half of a cycle. Checks no permission.
// Safe to call from any thread.
class Triggers {
 public:
  static constexpr std::size_t kMostSources = 20;

  Triggers(Documents& documents, Organizations& organizations, Catalog& catalog, RunActions& runs, Audit& audit,
           Clock& clock)
      : documents_(documents),
        organizations_(organizations),
        catalog_(catalog),
        runs_(runs),
        audit_(audit),
        clock_(clock) {}

  struct Pair {
    Workspace workspace;
    Workspace source;
    Time created;
  };
  // Each leaves out the triggers of workspaces that have been deleted.
  Result<std::vector<Pair>> sources_of(const Workspace& workspace) {
    return pairs_with(workspace, &Trigger::workspace);
  }
  Result<std::vector<Pair>> followers_of(const Workspace& source) { return pairs_with(source, &Trigger::source); }

  // kInvalid if it is there already, or would close a cycle.
  Result<Pair> add(const WorkspaceAccess& access, const Workspace& source);
  Result<> remove(const WorkspaceAccess& access, const Workspace& source);

  // Starts a run in each follower, once, however often this is called. One that cannot run gets an audit entry instead.
  Result<> fire(const Workspace& source, const Run& applied);

 private:
  Result<std::vector<Pair>> pairs_with(const Workspace& one, std::string Trigger::* side);
  Result<> change(const std::string& organization, const std::function<Result<>(std::vector<Trigger>&)>& edit);

  Documents& documents_;
  Organizations& organizations_;
  Catalog& catalog_;
  RunActions& runs_;
  Audit& audit_;
  Clock& clock_;
};

}  // namespace tfkeep::server
