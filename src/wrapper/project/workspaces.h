#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "wrapper/project/host.h"

// A folder's workspaces. The default one is the state that the backend file names, here `base`. Each other one is the
// state NAME@WORKSPACE, for which `base` vouches, so that making one does not change the backend file.
namespace tfkeep::wrapper {

std::string state_name_of(std::string_view base_name, std::string_view workspace);

// In order, without the default one. The store's word is taken for it.
enum class Deleted : std::uint8_t { kLeftOut, kIncluded };
Result<std::vector<std::string>> list_workspaces(const State& base, Deleted deleted = Deleted::kLeftOut);

// kNotFound unless it has been created: a mistyped name must not mean an empty state.
Result<State> open_workspace(const State& base, const std::string& workspace);
struct Workspace {
  std::string name;
  State state;
};
// The default one comes first.
Result<std::vector<Workspace>> open_every_workspace(const State& base);
// It has the keys and the view mode that `base` has. kConflict if it exists.
Result<State> create_workspace(State& base, const std::string& workspace);

}  // namespace tfkeep::wrapper
