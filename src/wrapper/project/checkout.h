#pragma once

#include <optional>
#include <string>

#include "os/environment.h"
#include "wrapper/project/backend_file.h"

namespace tfkeep::wrapper {

// A folder that holds a backend file. It may be the one that the backend file was written for, or a clone or an export
// of that one. Or it may have been moved, or copied to start another project, and then only its user can say whose the
// state is.
struct Checkout {
  const BackendFile& backend_file;
  Path folder;
  std::optional<Path> settings_root;
  bool has_shared_store = false;  // One is configured. The default store exists only on this machine.
  const Environment& environment;

  // Why the folder seems to have been moved or copied, as the start of a sentence. None if it does not.
  std::optional<std::string> doubt() const;

  // Notes that this folder is one of those that use the backend file's states on this machine.
  void accept() const;
  // Whether tfkeep wrote a backend file for these states in this very folder.
  bool is_origin() const;
};

// Where this machine keeps a copy of the backend file that it wrote for `folder`, out of the reach of `git clean`.
Result<Path> backend_file_copy_path(const Path& folder, const Environment& environment);

}  // namespace tfkeep::wrapper
