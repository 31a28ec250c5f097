#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

namespace tfkeep::secrets {

// Why a value counts as a secret.
enum class Reason : std::uint8_t {
  kLabelled,
  kDeclared,
  kProviderPrivate,
  kForeignOutput,
  kNamed,
  kEmbedded,
  kShaped,
  kCopy,
  kShared,
  kHash,
  kTooDeeplyEncoded,
};

constexpr std::string_view to_string(Reason reason) {
  switch (reason) {
    case Reason::kLabelled: return "marked sensitive";
    case Reason::kDeclared: return "declared sensitive by its provider";
    case Reason::kProviderPrivate: return "the provider's private data";
    case Reason::kForeignOutput: return "another stack's output, which arrives without its label";
    case Reason::kNamed: return "named like a secret";
    case Reason::kEmbedded: return "contains a value named like a secret";
    case Reason::kShaped: return "contains something shaped like a key, token or password";
    case Reason::kCopy: return "contains a copy of a secret";
    case Reason::kShared: return "contains ordinary text that a secret shares";
    case Reason::kHash: return "contains an unsalted hash of a secret";
    case Reason::kTooDeeplyEncoded: return "expands too far to be examined";
  }
  std::unreachable();
}

}  // namespace tfkeep::secrets
