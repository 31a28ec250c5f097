#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace tfkeep::tfstate {

enum class ChangeKind : std::uint8_t { kAdd, kRemove, kChange };

std::string_view to_string(ChangeKind kind);

struct ValueChange {
  ChangeKind kind;
  // Below the attributes or the output's value, and empty for the whole. An instance's taint reads "(status)".
  std::string path;
  // Compact JSON, absent where there is no such value. If either is a secret, each but null is "(sealed)".
  std::optional<std::string> before, after;

  bool operator==(const ValueChange&) const = default;
};

struct ObjectChange {
  ChangeKind kind;
  std::string address;
  // For an instance that is added or removed, each attribute that is not null.
  std::vector<ValueChange> values;

  bool operator==(const ObjectChange&) const = default;
};

// How the resource instances and outputs differ, in the order of their addresses. Hides what a redacted view would,
// and what is a secret in one state is hidden in both. kInvalid if either cannot be interpreted.
Result<std::vector<ObjectChange>> diff_states(std::string_view before, std::string_view after);

}  // namespace tfkeep::tfstate
