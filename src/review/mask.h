#pragma once

#include <string>
#include <string_view>

#include "review/diff/diff.h"
#include "review/plan/sensitivity.h"
#include "review/report.h"

// The one way from a plan's values into a report.
namespace tfkeep::review {

// Unless `exact`, the text of a value leaves out members that are null or empty.
Change mask(const Edit& edit, bool exact);
PathPieces mask(const Trail& trail);

std::string mask_text(std::string_view text, Sensitivity& sensitivity);

}  // namespace tfkeep::review
