#pragma once

#include <functional>

#include "review/plan/node.h"

namespace tfkeep::review {

// Calls `visit` with `node` and, wherever it answers true, with the values inside, those in documents too.
// `trail` leads to `node`, is extended for each call, and is left as it was.
void walk(const Node& node, Trail& trail, const std::function<bool(const Node&)>& visit);

// The steps into each element of `list`.
std::vector<Step> steps_into(const Node& list);

}  // namespace tfkeep::review
