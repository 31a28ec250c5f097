#pragma once

#include <map>
#include <stop_token>
#include <string>

#include "json/log.h"
#include "protocol/api/jobs.h"
#include "server/storage/artifacts.h"
#include "server/workspaces/catalog.h"
#include "server/workspaces/set_aside.h"

namespace tfkeep::server {

// The values that sensitive variables had before they were changed or removed. Such a value is often still deployed,
// so it stays masked. They are filed by the state's name, because a history outlives its workspace.
// Safe to call from any thread.
class FormerSecrets {
 public:
  static constexpr std::chrono::days kBetweenSearches{7};

  FormerSecrets(Root& root, Artifacts& artifacts, Catalog& catalog, SetAsideStates& set_aside, const json::Log& log)
      : root_(root), artifacts_(artifacts), catalog_(catalog), set_aside_(set_aside), log_(log) {}

  Result<> add(const std::string& state_name, const api::Variable& variable);

  using Values = std::map<std::string, api::Variable>;  // By a name that is never used again.
  // Those that are `known` are not read again. One that is damaged is logged and passed over.
  Result<Values> list(const std::string& state_name, const Values& known);

  // Forgets the values that no kept version, state or run holds. It may have to read all of those.
  Result<> sweep(const std::stop_token& stop);

 private:
  struct Entry;
  class Search;

  Result<std::optional<Entry>> read(const std::string& folder, const std::string& name);
  Result<> sweep_folder(const Artifacts::Folder& folder, const std::stop_token& stop);
  Result<> search_runs(const Workspace& workspace, Search& search);

  Root& root_;
  Artifacts& artifacts_;
  Catalog& catalog_;
  SetAsideStates& set_aside_;
  const json::Log& log_;
};

}  // namespace tfkeep::server
