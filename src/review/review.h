#pragma once

#include <span>

#include "base/result.h"
#include "review/input.h"
#include "review/report.h"
#include "review/rules/rules.h"

namespace tfkeep::review {

// Plans in, one report out. `exact` sets nothing aside.
// A lone plan with no unit fails if it cannot be read. A unit that cannot be read has a `problem` in the report.
Result<Report> review(std::span<const Input> inputs, std::span<const Rule> rules, bool exact = false);
inline Result<Report> review(const Input& input, std::span<const Rule> rules, bool exact = false) {
  return review(std::span(&input, 1), rules, exact);
}

}  // namespace tfkeep::review
