#pragma once

#include <optional>

#include "wrapper/fence/old_copy.h"
#include "wrapper/recovery/doctor.h"

// Keeping a fence in a state's old backend. tfstate/fence.h says what one is.
namespace tfkeep::wrapper {

// Replaces the old copy with a fence, or brings the fence up to date. From then on `send_outputs` keeps it so. Unless
// `force`, kConflict if someone has written to the old backend since the move.
Result<> raise_fence(const Project& project, State& state, OldCopy old, bool force = false);

// Brings the fence up to date, if there is one. It calls the old backend only if the outputs have changed since they
// were last sent, so whoever calls it next makes up for a failure. Any number of processes may call it at once.
Result<> send_outputs(const Project& project, State& state);

// Whether there is a fence and nothing is left to send, as far as the store knows.
Result<bool> is_fence_current(State& state, const OldCopy& old);

// Compares the old backend with what should be there. None if no old copy is known.
Result<std::optional<Finding>> examine_old_copy(const Project& project, State& state);

// A fence stands only in the workspaces that there were. kConflict if the old backend has a state for a workspace that
// has been made there since, or only for the one `named`.
Result<> check_no_stray_workspace(const Project& project, const State& base, std::string_view named = {});

// kConflict, for an old copy that is not untouched.
std::unexpected<Error> fail_written_after_move(const Project& project, const State& state, const OldCopy& old,
                                               std::string_view forcing);

}  // namespace tfkeep::wrapper
