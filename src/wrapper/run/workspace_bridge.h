#pragma once

#include <string_view>

#include "os/memory_file.h"
#include "os/process.h"
#include "wrapper/project/project.h"

namespace tfkeep::wrapper {

// The http backend has no workspaces, so `terraform.workspace` could only ever be "default" on it. This moves one run
// over to `backend "remote"`, served at `api_url`, and changes no file of the user's to do so.
//
// An engine takes its backend from the record that `init` left in its data folder, as long as the hash there is that of
// the configuration's block. So the run gets a data folder of its own: links to the real one, and a record with that
// hash and the other backend. The result is the run's CLI configuration, and must outlive it.
Result<os::MemoryFile> bridge_to_workspace(const Project& project, std::string_view api_url, os::Command& command);

}  // namespace tfkeep::wrapper
