#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "server/auth/audit.h"
#include "server/auth/organizations.h"
#include "server/storage/root.h"
#include "server/workspaces/catalog.h"
#include "server/workspaces/variables.h"

namespace tfkeep::server {

// Keeps a workspace's record and its state in step. The state is made first and deleted first, so that no record lacks
// one and nobody writes to one that is going.
class Workspaces {
 public:
  Workspaces(Root& root, Catalog& catalog, Organizations& organizations, Variables& variables, Audit& audit,
             tfstate::ViewMode view)
      : root_(root),
        catalog_(catalog),
        organizations_(organizations),
        variables_(variables),
        audit_(audit),
        view_(view) {}

  Result<Workspace> create(const Caller& caller, Workspace workspace);
  Result<Workspace> change(const WorkspaceAccess& access, const std::function<Result<>(Workspace&)>& edit);
  // Deleting one that manages resources takes `force`, and an admin. Its variables and its runs' grants go with
  // it. The history stays.
  Result<> remove(const WorkspaceAccess& access, bool force);

  // The caller's alone until it is dropped, which must be before this is. It is then kept for the next, because opening
  // a keyring costs more than most requests. Never kNotFound, which a client could take for an empty state.
  using Lease = std::shared_ptr<state::State>;
  Result<Lease> open(const Workspace& workspace);
  // Without the key, and so not authenticated. None if there is no state of that name, or it is deleted.
  Result<std::optional<state::Head>> peek(const Workspace& workspace) const;

  // Views are made off the path of a write, and only of the latest version. One that fails stays stale, and says
  // so. If the store was away, it is tried again.
  void note_written(const Workspace& workspace);
  void publish_views(const json::Log& log);
  // An earlier release did not take sensitive variables out of views.
  Result<> note_views_with_variables();

 private:
  Result<Lease> lease(const std::string& state_name);
  Result<> publish_view(const Workspace& workspace);

  Root& root_;
  Catalog& catalog_;
  Organizations& organizations_;
  Variables& variables_;
  Audit& audit_;
  tfstate::ViewMode view_;

  std::mutex mutex_;  // Guards these two, which are by the name of the state.
  std::map<std::string, std::unique_ptr<state::State>> idle_;
  std::map<std::string, Workspace> written_;
};

}  // namespace tfkeep::server
