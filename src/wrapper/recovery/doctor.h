#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "wrapper/project/project.h"

namespace tfkeep::wrapper {

enum class Health : std::uint8_t { kOk, kWarning, kProblem };
std::string_view to_string(Health health);

struct Finding {
  Health health = Health::kOk;
  std::string subject;
  std::string message;
  std::string remedy;
};

// Checks the engine, the store, and the folder's state or `all` of the store's: every key, every version, the view and
// the lock. Writes only below probes/, and goes on past a problem wherever it can.
void examine(Project& project, bool all, const std::function<void(const Finding&)>& report);

}  // namespace tfkeep::wrapper
