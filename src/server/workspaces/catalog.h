#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "server/storage/documents.h"
#include "server/workspaces/workspace.h"

namespace tfkeep::server {

// The records of workspaces. Safe to call from any thread.
//
// Each name has a slot. A record stays for life in the slot of its first name, as its state does, and a later name's
// slot only leads to it. So a rename takes effect in one compare-and-set, that of the record.
class Catalog {
 public:
  Catalog(Documents& documents, Clock& clock) : documents_(documents), clock_(clock) {}

  Result<std::optional<Workspace>> find(const std::string& organization, const std::string& name);
  // The workspace that has this name, or else one that had it.
  Result<std::optional<Workspace>> follow(const std::string& organization, const std::string& name);
  Result<std::optional<Workspace>> find_by_stored_name(const std::string& organization, const std::string& name);
  Result<std::optional<Workspace>> find_by_key(std::string_view key);
  // Of every organization.
  Result<std::vector<std::string>> keys() { return documents_.names("workspace-keys/"); }

  // Gives `workspace` its key. kConflict unless the name's slot is vacant.
  Result<Workspace> add(Workspace workspace);
  Result<bool> is_vacant(const std::string& organization, const std::string& name);
  // kConflict if another workspace has the name, or if another rename gets in the way.
  Result<Workspace> rename(const Workspace& workspace, const std::string& name);
  // kNotFound if it has been deleted meanwhile.
  Result<Workspace> change(const Workspace& workspace, const std::function<Result<>(Workspace&)>& edit);
  Result<> remove(const Workspace& workspace);

  // In order of name. A page of a filtered list needs them all, so they are kept in memory. An organization's stamp
  // names its latest changes, and only those are read again. If a server dies before it has added its change to the
  // stamp, the list lags for a minute.
  using Entries = std::vector<std::shared_ptr<const Workspace>>;
  using Listing = std::shared_ptr<const Entries>;
  Result<Listing> list(const std::string& organization);

 private:
  struct Cached {
    Listing listing;
    Message stamp;
    SteadyTime read;
  };

  struct Slot;

  Result<Slot> slot_of(const std::string& organization, const std::string& name);
  // The workspace that has the slot's name, or that last laid claim to it.
  Result<std::optional<Workspace>> claimant_of(const Slot& slot);
  // Those that it was lent to, and that have or had its name. Only the first can have it now.
  Result<std::vector<Workspace>> bearers_of(const Slot& slot, const std::string& name);
  Result<bool> is_vacant(const Slot& slot, const std::string& name);
  Result<Slot> update(const std::string& organization, const std::string& name,
                      const std::function<Result<>(Slot&)>& edit);
  Result<Listing> read_all(const std::string& organization);
  Result<Listing> read_again(const std::string& organization, Entries entries, const std::set<std::string>& names);

  Documents& documents_;
  Clock& clock_;
  std::mutex mutex_;
  std::map<std::string, Cached> cached_;  // By organization. Guarded by mutex_.
};

}  // namespace tfkeep::server
