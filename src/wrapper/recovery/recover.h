#pragma once

#include <cstdint>
#include <optional>

#include "protocol/backend/journal.h"
#include "wrapper/project/project.h"

// Finishing a save that a run could not: from the journal, errored.tfstate.age, errored.tfstate, or a CI log.
namespace tfkeep::wrapper {

// The file that a run leaves beside the configuration when it gives up on the store.
inline constexpr std::string_view kRescueFile = "errored.tfstate.age";

// This machine's journal of `state`, for a new run.
backend::Journal journal_of(const Project& project, const State& state);

Result<> check_nothing_unsaved(const Project& project, const State& state);

enum class Recovery : std::uint8_t {
  kSaveIfNewer,  // Stops if the store may have something newer.
  kSaveAnyway,   // The store's version stays in the history.
  kDiscard,      // An encrypted copy stays on this machine.
};

// With no `file`, takes whatever this folder and this machine have. Releases the lock that the failed run kept.
Result<> recover(const Project& project, State& state, Recovery recovery, const std::optional<Path>& file);

}  // namespace tfkeep::wrapper
