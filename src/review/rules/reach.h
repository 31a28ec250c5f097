#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "review/plan/value.h"
#include "review/rules/rules.h"

namespace tfkeep::review {

// One thing that a risky value opens or grants, such as one port for one target. A plan adds a risk if it adds a reach.
struct Reach {
  // What must be the same for two to be compared: the names of the blocks around it, or with no extent its whole block.
  std::uint64_t place = 0;
  // The value, and then one for each entry of the rule's extent. Ports are a range, and "*" is everything.
  std::vector<std::string> parts;
  std::uint64_t condition = 0;  // Of a policy's statement, or 0.

  bool covers(const Reach& other) const;
  // An edit of the condition alone is for other rules to judge.
  auto operator<=>(const Reach& other) const { return std::tie(place, parts) <=> std::tie(other.place, other.parts); }
};

// The reaches of the scalar at the end of `trail`, which `rule` has matched.
std::vector<Reach> reaches_of(const Rule& rule, const Value& root, const Trail& trail);

}  // namespace tfkeep::review
