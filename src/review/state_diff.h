#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "review/report.h"
#include "secrets/masker.h"

// Compares two states as a review compares the two sides of a plan.
namespace tfkeep::review {

struct ValueChange {
  // Never kMove: a reordered list is a change of the whole list, with `moves`.
  ChangeKind kind;
  // Below the attributes or the output's value, and empty for the whole. An instance's taint reads "(status)".
  // It gives an element's position, as in `ingress[1].to_port`.
  std::string path;
  // Compact JSON, absent where there is no such value. A secret is "(sealed)", and so is what it replaces.
  std::optional<std::string> before, after;
  std::string label;               // The path as a review names it: `ingress[from_port=443].to_port`.
  std::vector<std::string> lines;  // As in `Change`.
  std::string moves;               // In words.

  bool operator==(const ValueChange&) const = default;
};

struct ObjectChange {
  ChangeKind kind;
  std::string address;
  // For an instance that is added or removed, each attribute that is not null.
  std::vector<ValueChange> values;
  std::size_t set_aside = 0;
  std::string previous_address;  // If it has been moved.

  bool operator==(const ObjectChange&) const = default;
};

// How the resource instances and outputs differ, in the order of their addresses. What is a secret in one state is
// hidden in both. `exact` sets nothing aside. kInvalid if either cannot be interpreted.
Result<std::vector<ObjectChange>> diff_states(std::string_view before, std::string_view after, bool exact = false);

// Does what `diff_states` does, but a resource that is gone and a new one of the same type and id are one that has
// moved.
Result<std::vector<ObjectChange>> diff_states_with_moves(std::string_view before, std::string_view after);

// Also masks the secrets that `masker` knows.
ObjectChange masked(ObjectChange change, const secrets::Masker& masker);

}  // namespace tfkeep::review
