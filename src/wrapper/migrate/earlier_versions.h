#pragma once

#include <functional>
#include <string>
#include <vector>

#include "wrapper/migrate/old_backend.h"

namespace tfkeep::wrapper {

// A version that is to be brought along. Only one at a time is in memory.
struct EarlierVersion {
  Time created;
  std::string origin;  // What wrote it, if that is known.
  // Empty for what is to be passed over.
  std::function<Result<std::string>()> read;
  engine::Origin recorded;  // For a version from a store.
};

bool keeps_history(std::string_view backend_type);
// kInvalid unless `old` has come from such a backend.
Result<> check_keeps_history(const OldStates& old);

// The versions that came before `current`, oldest first. Fences and whatever is not a state are passed over.
Result<std::vector<EarlierVersion>> earlier_versions(const Project& project, const BackendSettings& backend,
                                                     const OldState& current);

// Stores them in a state that has no other versions, and gives how many it now has. It goes on where it was cut short.
Result<std::uint64_t> store_earlier_versions(State& state, std::span<const EarlierVersion> versions);

}  // namespace tfkeep::wrapper
