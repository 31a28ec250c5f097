#pragma once

#include "review/diff/diff.h"
#include "review/report.h"

// The one way from a plan's values into a report. It decides nothing: a value already says whether it is a secret.
namespace tfkeep::review {

// Unless `exact`, the text of a value leaves out members that are null or empty.
Change shown(const Edit& edit, bool exact);
PathPieces shown(const Trail& trail);

}  // namespace tfkeep::review
