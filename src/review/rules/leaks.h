#pragma once

#include <vector>

#include "review/plan/plan.h"

namespace tfkeep::review {

struct Leak {
  Trail trail;
  secrets::Reason reason;
};

// The secrets that the engine prints when it shows this change, or with `is_printed` those that it did print.
// The same path may come twice.
std::vector<Leak> find_leaks(const Subject& subject, bool is_printed);

}  // namespace tfkeep::review
