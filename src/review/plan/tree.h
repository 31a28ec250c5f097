#pragma once

#include <cstdint>

#include "review/plan/members.h"
#include "review/plan/sensitivity.h"
#include "review/plan/value.h"

namespace tfkeep::review {

// Where an object stands, which says whether its keys are a schema's or may be someone's data.
enum class Level : std::uint8_t { kResource, kElement, kValue };

// Joins `value` with its mirror in `after_unknown` and with what is secret. An absent value is null.
Value build_tree(json::Field value, json::Field unknown, Level level, Sensitivity& sensitivity);

}  // namespace tfkeep::review
