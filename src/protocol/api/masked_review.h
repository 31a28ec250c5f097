#pragma once

#include "protocol/api/masker.h"
#include "review/report.h"

namespace tfkeep::api {

// Masks what a review quotes from its plan. Its actions, verdicts and counts stay true, whatever word is a secret.
review::Report masked(review::Report report, const Masker& masker);

}  // namespace tfkeep::api
