#pragma once

#include "review/diff/diff.h"
#include "review/report.h"
#include "review/value_text.h"

// The one way from a plan's or a state's values into a report.
namespace tfkeep::review {

Change shown(const Edit& edit, const ValueText& style);
PathPieces shown(const Trail& trail, const ValueText& style);

}  // namespace tfkeep::review
