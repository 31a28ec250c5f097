#pragma once

#include <any>
#include <cstdint>
#include <exception>
#include <expected>
#include <string>
#include <string_view>
#include <utility>

namespace tfkeep {

// Each code is one that some caller acts on.
enum class Code : std::uint8_t {
  kFailed,          // Nothing more specific is known.
  kInvalid,         // The user's input or configuration is wrong.
  kNotFound,        // The place was reached, and the thing is certainly not there.
  kConflict,        // Another writer won. Nothing was changed.
  kLocked,          // Someone else holds the state's lock, or ours was broken.
  kUnidentified,    // The caller has shown no valid credential.
  kDenied,          // The caller is known, and may not do this.
  kWrongKey,        // This key is not one that opens the data. Another might.
  kCorrupt,         // Stored data fails its checks.
  kGone,            // The state was ejected, or has moved to another store. The message says where it went.
  kNoSpace,         // The disk is full, or the store has reached its quota. Removing things still works.
  kUnavailable,     // Nothing was changed, and trying again may work.
  kOutcomeUnknown,  // A write may or may not have happened: read back before trying again.
};

// Neither text may hold a secret or a value from a state.
struct Error {
  Code code = Code::kFailed;
  std::string message;  // What failed, and on which object.
  std::string hint;     // What to try next; may be empty, or several lines.
  std::any detail;      // What happened, as data, from a part that leaves the hint to its front end.
};

template <typename T = void>
using Result = std::expected<T, Error>;

inline std::unexpected<Error> fail(Code code, std::string message, std::string hint = {}) {
  return std::unexpected(Error{.code = code, .message = std::move(message), .hint = std::move(hint)});
}

// Passes `cause` on, with what we were doing in front of its message.
inline std::unexpected<Error> fail(std::string_view doing, Error cause) {
  cause.message = std::string(doing) + ": " + cause.message;
  return std::unexpected(std::move(cause));
}

template <typename T>
bool failed_with(const Result<T>& result, Code code) {
  return !result && result.error().code == code;
}

// For an exception that nothing nearer could handle.
Error error_from(const std::exception& exception);

// Marks a failure as deliberately ignored. The call site says why that is safe.
template <typename T>
void best_effort(const Result<T>& /*result*/) {}

}  // namespace tfkeep

// Yields the value of a Result, or returns its error from the enclosing function. In a braced list, use it only in the
// first element: GCC would not destroy the elements before it. `./dev lint` checks that.
#define TRY(...) TFKEEP_TRY(TFKEEP_JOIN(tried_, __COUNTER__), __VA_ARGS__)
#define TFKEEP_JOIN(a, b) TFKEEP_PASTE(a, b)
#define TFKEEP_PASTE(a, b) a##b
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TFKEEP_TRY(name, ...)                                   \
  ({                                                            \
    auto name = (__VA_ARGS__);                                  \
    if (!name) return std::unexpected(std::move(name).error()); \
    *std::move(name);                                           \
  })
// NOLINTEND(bugprone-macro-parentheses)
