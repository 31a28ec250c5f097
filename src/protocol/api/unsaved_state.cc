#include "protocol/api/unsaved_state.h"

#include <format>

#include "archive/compress.h"
#include "crypto/age.h"
#include "os/files.h"

namespace tfkeep::api {

constexpr std::string_view kHeading = "tfkeep-unsaved-1 ";

std::string UnsavedState::encrypt(const crypto::Recipient& recipient) const {
  return crypto::encrypt(compress(std::format("{}{}\n{}", kHeading, token, bytes)), {&recipient, 1});
}

Result<UnsavedState> UnsavedState::parse(std::string_view plaintext) {
  const std::string text = decompress(plaintext, kMaxFileSize).value_or("");
  const std::size_t end = text.find('\n');
  if (!text.starts_with(kHeading) || end == std::string::npos) {
    return fail(Code::kInvalid, "that is not a state that an agent of this release has encrypted");
  }
  return UnsavedState{.token = text.substr(kHeading.size(), end - kHeading.size()), .bytes = text.substr(end + 1)};
}

}  // namespace tfkeep::api
