#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "base/secret.h"

namespace tfkeep::aws {

struct Credentials {
  std::string key_id;
  Secret secret;
  Secret token;
  std::optional<Time> expires;
};

}  // namespace tfkeep::aws
