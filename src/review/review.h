#pragma once

#include <span>

#include "base/result.h"
#include "review/input.h"
#include "review/report.h"
#include "review/rules/rules.h"

namespace tfkeep::review {

// Plan in, report out. `exact` sets nothing aside.
Result<Report> review(const Input& input, std::span<const Rule> rules, bool exact = false);

}  // namespace tfkeep::review
