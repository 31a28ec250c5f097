#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "base/secret.h"

namespace tfkeep::aws {

// Temporary credentials are renewed when they have less than this left.
inline constexpr Duration kRenewalMargin = std::chrono::minutes(5);

struct Credentials {
  std::string key_id;
  Secret secret;
  Secret token;
  std::optional<Time> expires;
};

}  // namespace tfkeep::aws
