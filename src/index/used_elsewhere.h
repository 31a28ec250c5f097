#pragma once

#include <functional>
#include <string_view>

#include "index/question.h"
#include "review/report.h"

namespace tfkeep::index {

// Adds a risk to `report` for each resource that the plan of `unit` destroys or replaces, and each output that it
// removes, if another state uses that. `ask` is called only if there is such a change, with a question that lacks its
// state. If it fails, the report gets a note.
void add_uses_elsewhere(review::Report& report, std::string_view unit,
                        const std::function<Result<Answer>(Question)>& ask);

}  // namespace tfkeep::index
