#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "state/state.h"

namespace tfkeep::server {

struct Restored {
  std::size_t states = 0;
  std::string time;                 // Of the backup.
  std::vector<std::string> damage;  // Empty unless the restore was forced.
  std::optional<Error> not_opened;  // Why the versions could not be opened, to check them.
};

// Fills `to.store`, which must have no server's data, from the last finished backup in `place`. It may be repeated
// after a failure.
//
// First it checks every value against the backup's manifest and, if a key is at hand, opens every version. Damage is
// kCorrupt, with nothing written. With `force`, whatever is sound is restored instead.
Result<Restored> restore(const store::Store& place, const state::Context& to, bool force);

}  // namespace tfkeep::server
