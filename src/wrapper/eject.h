#pragma once

#include "wrapper/project.h"

namespace tfkeep::wrapper {

// Writes each workspace's current version where the local backend looks for it, and removes the marker. The store keeps
// its copy. `base` is the default workspace's state.
Result<> eject(const Project& project, const state::State& base);

// How a state that is ejected to `file` says where it went.
std::string place_of(const Path& file);

}  // namespace tfkeep::wrapper
