#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace tfkeep::tfstate {

// No member holds a secret: a key that is one reads "(sealed)".
struct SecretLocation {
  // Of a resource instance or an output; otherwise a top-level member of the state, such as "check_results".
  std::string address;
  // Below the attributes or the output's value, and empty for the whole. The engine's own fields read "(private)".
  std::string path;
  std::string reason;

  bool operator==(const SecretLocation&) const = default;
};

// What a redacted view of `state` hides, and why. A collection that is secret as a whole is listed once.
// kInvalid if the state cannot be interpreted.
Result<std::vector<SecretLocation>> list_secrets(std::string_view state);

}  // namespace tfkeep::tfstate
