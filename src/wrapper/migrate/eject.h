#pragma once

#include <span>

#include "wrapper/project/project.h"

namespace tfkeep::wrapper {

// Writes each workspace's current version where the local backend looks for it, and removes the backend file. The store
// keeps its copy. `bases` has the default workspace's state for each name in the backend file.
Result<> eject(const Project& project, std::span<const State> bases);

// How a state that is ejected to `file` says where it went.
std::string place_of(const Path& file);

}  // namespace tfkeep::wrapper
