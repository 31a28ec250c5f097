#pragma once

#include <cstdint>
#include <optional>

#include "wrapper/project/project.h"

// Finishing a save that a run could not: from the journal, errored.tfstate.age, errored.tfstate, or a CI log.
namespace tfkeep::wrapper {

Result<> check_nothing_unsaved(const Project& project, const state::State& state);

enum class Recovery : std::uint8_t {
  kSaveIfNewer,  // Stops if the store may have something newer.
  kSaveAnyway,   // The store's version stays in the history.
  kDiscard,      // An encrypted copy stays on this machine.
};

// With no `file`, takes whatever this folder and this machine have. Releases the lock that the failed run kept.
Result<> recover(const Project& project, state::State& state, Recovery recovery, const std::optional<Path>& file);

}  // namespace tfkeep::wrapper
