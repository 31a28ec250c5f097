#pragma once

#include "state/state.h"

namespace tfkeep::server {

// Encrypts all that servers have encrypted, apart from states, to the current identity of `root`, their own state. It
// works while they run, and may be repeated. `progress` is told of each folder.
Result<> reencrypt_data(const state::State& root, const state::State::Progress& progress);

}  // namespace tfkeep::server
