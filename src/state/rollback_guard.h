#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "os/files.h"
#include "state/format/head.h"

namespace tfkeep::state {

// What this machine has seen of each state, by fingerprint, and which locks its commands hold. An old head is
// authentic, so only memory can tell that it was put back. A machine that cannot write simply does not remember. Safe
// across threads and processes.
class RollbackGuard {
 public:
  struct Seen {
    std::uint64_t generation = 0;
    VersionId version;
    std::string mac;  // The head's.
  };

  // Remembers nothing.
  RollbackGuard() = default;
  explicit RollbackGuard(Path folder) : folder_(std::move(folder)) {}

  std::optional<Seen> recall(std::string_view fingerprint) const;
  // Keeps the later of `head` and what is remembered.
  void remember(std::string_view fingerprint, const Head& head) const;
  Result<> forget(std::string_view fingerprint) const;

  // Shows, for as long as the result is open, that the holder of a lock is alive.
  Fd note_holder(std::string_view lock_id) const;
  // True only for a holder that ran on this machine, and ended without releasing the lock.
  bool has_holder_died(std::string_view lock_id) const;
  void forget_holder(std::string_view lock_id) const;

 private:
  Path holder_file(std::string_view lock_id) const;

  std::optional<Path> folder_;
};

}  // namespace tfkeep::state
