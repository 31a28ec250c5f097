#pragma once

#include "review/report.h"
#include "secrets/masker.h"

namespace tfkeep::review {

// Masks what a review quotes from its plan. Its actions, verdicts and counts stay true, whatever word is a secret.
Report masked(Report report, const secrets::Masker& masker);

}  // namespace tfkeep::review
