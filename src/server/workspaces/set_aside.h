#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/storage/artifacts.h"
#include "server/workspaces/workspace.h"

namespace tfkeep::server {

// A state that the server would not make the current version. It may be the only record of what an apply created.
struct SetAsideState {
  std::string id;  // A run's id, or else one that follows from the bytes.
  Time created;
  std::string who;
  std::string reason;
  std::uint64_t serial = 0;
  std::uint64_t size = 0;
};
TFKEEP_FIELDS(SetAsideState, id, created, who, reason, serial, size)

std::unexpected<Error> fail_not_set_aside(std::string_view id);

// Keeps such states, encrypted, until an admin recovers or discards them. Nothing else ever removes one.
// Safe to call from any thread.
class SetAsideStates {
 public:
  static constexpr std::size_t kMostInWorkspace = 1000;

  SetAsideStates(Documents& documents, Artifacts& artifacts) : documents_(documents), artifacts_(artifacts) {}

  // An id may be given several states. The one with the highest serial counts.
  Result<> add(const Workspace& workspace, const SetAsideState& about, std::string_view bytes);
  // Oldest first.
  Result<std::vector<SetAsideState>> list(const Workspace& workspace);

  // These take an id that is known to be the workspace's.
  Result<bool> has(std::string_view id);
  Result<std::string> read(std::string_view id);
  Result<> remove(const Workspace& workspace, std::string_view id);

 private:
  Documents& documents_;
  Artifacts& artifacts_;
};

}  // namespace tfkeep::server
