#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "review/plan/value.h"

// What tells the objects in a list apart, inferred from the data alone.
namespace tfkeep::review {

// Names of members, or a manifest's `metadata.name`. Empty if there is no such thing.
using Key = std::vector<std::string_view>;

// A key that is known and unique on both sides: one member if one will do, else a combination.
Key infer_key(Elements before, Elements after);

// Equal for elements with equal keys.
std::uint64_t hash_key(const Value& element, const Key& key);

// The step into an element of `list`, without its positions. `is_alone`: no side has a second element.
Step step_into(const Value& list, const Value& element, const Key& key, bool is_alone);

}  // namespace tfkeep::review
