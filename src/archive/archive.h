#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "os/files.h"

namespace tfkeep {

struct ArchiveLimits {
  std::uint64_t bytes = std::uint64_t{2} << 30;  // Once expanded.
  std::size_t entries = 200'000;
};

// Unpacks a gzipped tar or a zip into `folder`, which is empty or absent, and writes nowhere else. It takes files,
// folders, and symbolic links that stay inside; of a file's mode, only whether it is executable. After a failure,
// remove `folder`.
Result<> unpack(std::string_view archive, const Path& folder, ArchiveLimits limits = {});

struct ArchivedFile {
  std::string contents;  // Of a symbolic link, where it leads.
  bool is_executable = false;
  bool is_link = false;
};
// The files and links of an archive, in memory and by their paths.
Result<std::map<std::string, ArchivedFile>> files_in(std::string_view archive, ArchiveLimits limits);

// A gzipped tar of what `unpack` would take from `folder`. `leaves_out` is asked about each path below it.
Result<std::string> pack(const Path& folder, const std::function<bool(const Path&)>& leaves_out = {});

}  // namespace tfkeep
