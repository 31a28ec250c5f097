#pragma once

#include <functional>

#include "review/plan/value.h"

namespace tfkeep::review {

// Calls `visit` with `node` and, wherever it answers true, with the values inside, those in documents too.
// `trail` leads to `node`, is extended for each call, and is left as it was.
void walk(const Value& node, Trail& trail, const std::function<bool(const Value&)>& visit);

// The steps into each element of `list`.
std::vector<Step> steps_into(const Value& list);

}  // namespace tfkeep::review
