#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"

namespace tfkeep::state {

// The `detail` of an error whose remedy depends on who is asking. The command line and the server each word their own.
struct Trouble {
  enum class Kind : std::uint8_t {
    kLocked,  // `subject` is the lock's id.
    kHasMoved,
    kWasEjected,
    kMissing,
    kBadName,
    kDamaged,
    kLacksPart,
    kRolledBack,
    kNoSuchVersion,
    kNoSuchOrphan,
    kOtherLineage,
    kMayBury,
    kMoveInDoubt,  // `subject` is the id of the old copy's lock.
    kFormerKey,    // `subject` is the key.
    kKeysChanged,
    kRotationUnfinished,
  };
  Kind kind;
  std::string subject;

  // Null if `error` has none.
  static const Trouble* of(const Error& error) { return std::any_cast<Trouble>(&error.detail); }
};

inline std::unexpected<Error> fail_with(Trouble::Kind kind, Code code, std::string message, std::string subject = {}) {
  return std::unexpected(
      Error{.code = code, .message = std::move(message), .detail = Trouble{kind, std::move(subject)}});
}

}  // namespace tfkeep::state
