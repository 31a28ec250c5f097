#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "crypto/age_key.h"

namespace tfkeep::api {

// A state that an agent could not hand over, encrypted so that only the server can read it. docs/design/formats.md
// specifies it.
struct UnsavedState {
  std::string token;  // The job's. Anyone can encrypt to a recipient, so this is what proves where the state is from.
  std::string bytes;

  std::string encrypt(const crypto::Recipient& recipient) const;
  // `plaintext` is what an encrypted one decrypts to.
  static Result<UnsavedState> parse(std::string_view plaintext);
};

}  // namespace tfkeep::api
