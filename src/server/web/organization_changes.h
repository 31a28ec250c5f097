#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/web/call.h"

// Who may see and change projects, teams and variable sets, for both the API and the console. The call has entered the
// organization, and its {item} is an id without the prefix.
namespace tfkeep::server {

Result<Project> named_project(const Call& call);
Result<> check_administers(const Call& call, const std::string& project);
// Each `save` creates one if the path names none.
Result<Project> save_project_of(const Call& call, const std::function<Result<>(Project&)>& edit);
// kInvalid while it has workspaces or variable sets.
Result<> remove_named_project(const Call& call);

bool may_see(const Call& call, const Team& team);
// Those that the caller may see, in order of name.
std::vector<Team> visible_teams(const Call& call);
Result<Team> named_team(const Call& call);

bool may_change(const Call& call, const VariableSet& set);
// Those that the caller may change, or that reach a workspace which the caller may read.
Result<std::vector<VariableSet>> visible_sets(const Call& call);
Result<VariableSet> named_set(const Call& call);
// Its variables, for a caller who may change them.
Result<VariableOwner> set_to_change(const Call& call);
Result<VariableSet> save_set_of(const Call& call, const std::function<Result<>(VariableSet&)>& edit);

// Those of the set that the path names, or else of its workspace. With anything but a GET, they are to be changed.
Result<VariableOwner> named_variables(const Call& call);

}  // namespace tfkeep::server
