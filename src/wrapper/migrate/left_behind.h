#pragma once

#include "wrapper/migrate/old_backend.h"

// What a migration leaves where the state was.
namespace tfkeep::wrapper {

// Renames the local backend's files, so that nothing takes them for the state.
Result<> set_local_states_aside(const Project& project);
// Names the places where the state is still not encrypted.
Result<> list_plaintext(const Project& project, const OldStates& old, bool is_fenced);
// Names the variables that the workspaces of a `cloud` or a `remote` backend have. Answers whether there may be any.
bool list_variables_left_behind(const Project& project, const OldStates& old);

}  // namespace tfkeep::wrapper
