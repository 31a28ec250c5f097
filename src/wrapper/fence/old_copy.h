#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tfstate/fence.h"
#include "wrapper/fence/backend_client.h"

namespace tfkeep::wrapper {

// What a migration has left in the old backend. It is stored with the state, encrypted and authenticated, because it
// says where outputs are sent.
struct OldCopy {
  enum class Status : std::uint8_t {
    kFrozen,    // It is as it was when the state moved.
    kFenced,    // It is a fence, or is to become one.
    kReturned,  // The state has been ejected to it.
  };

  BackendSettings backend;  // Stored without credentials.
  std::string workspace;    // As that backend knows it.
  tfstate::Stamp stamp;     // Of the state that moved. Empty if the workspace had none.
  Status status = Status::kFrozen;
  tfstate::Outputs sends = tfstate::Outputs::kNotSensitive;

  static Result<std::optional<OldCopy>> of(const State& state);
  Result<> save(const State& state) const;
  static Result<> forget(const State& state);

  // Whether `pulled`, from that backend, holds nothing that someone has written there since the move.
  bool is_untouched(std::string_view pulled) const;
};

// A frozen copy is noted under its place, where a stack that reads it and a branch that would write it can look it up.
// A note serves only to warn and to refuse, so these never fail.
void note_frozen_copy(const Project& project, const State& state, const OldCopy& old);
// The name of the state whose frozen copy is at `place`.
std::optional<std::string> owner_of_frozen_copy(const Project& project, const engine::Place& place);

}  // namespace tfkeep::wrapper
