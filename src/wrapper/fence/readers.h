#pragma once

#include <string>
#include <vector>

#include "wrapper/fence/old_copy.h"

// The stacks that read a state with `terraform_remote_state`.
namespace tfkeep::wrapper {

struct RemoteRead {
  std::string name;  // Of the data source, after those of its modules.
  engine::Place place;
};

// What the configuration in `folder` reads. Its `state`, which may be empty, tells what modules read, and what
// expressions came to.
Result<std::vector<RemoteRead>> remote_reads(const Path& folder, std::string_view state);

// `root` and the folders below it, in order, but for hidden ones and caches.
std::vector<Path> folders_below(const Path& root);

// Warns of each frozen copy that the project reads.
Result<> warn_of_frozen_reads(const Project& project, State& state);

// Looks through the repository, and warns of the readers of `old` that do not get what they ask of `state`.
Result<> warn_of_readers(const Project& project, const OldCopy& old, std::string_view state);

}  // namespace tfkeep::wrapper
