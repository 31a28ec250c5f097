#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

#include "os/files.h"

namespace tfkeep::collector {

// A host's files, mounted below a folder. Paths are the host's own, and its links never lead out of the folder.
class HostFiles {
 public:
  explicit HostFiles(Path root) : root_(std::move(root)) {}

  // These are kNotFound if there is no such file. Only a regular file is read.
  Result<struct stat> status(const Path& path) const;
  Result<std::string> read(const Path& path, std::size_t limit) const;
  // Sorted. A folder that does not exist has no entries.
  Result<std::vector<Path>> list(const Path& folder) const;
  // False for a link to a folder.
  bool is_real_folder(const Path& path) const;

 private:
  Result<Path> locate(const Path& path) const;

  Path root_;
};

}  // namespace tfkeep::collector
