#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "base/result.h"

namespace tfkeep::server {

// What one backup consists of. docs/design/formats.md specifies its text.
struct Manifest {
  struct Part {
    std::map<std::string, std::string, std::less<>> digests;  // The SHA-256 of each value, by its key.
    std::set<std::string> folders;  // All that this backup or the one before uses. Other keys in them are to go.
  };
  Part records;
  Part blobs;

  // A key becomes a path, which must not lead out of the store. Every key that tfkeep makes will do.
  static bool can_hold(std::string_view key);

  std::string to_text() const;
  static Result<Manifest> parse(std::string_view text);
};

}  // namespace tfkeep::server
