#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace tfkeep::review {

struct TextPlan {
  std::string json;                // The plan in the shape of `show -json`; see also review/plan/placeholders.h.
  std::vector<std::string> notes;  // Sentences for the reader. They never quote a value.
  bool errored = false;
};

struct TextUnit {
  std::string name;  // Empty if there is only one.
  Result<TextPlan> plan;
};

// Reads what `plan` prints for people, as it reaches them: coloured, in a CI log, or pasted into a comment. The units
// of Terragrunt and the projects of Atlantis are kept apart, and any other plans in one text become one. A sensitive
// value becomes a filler that starts with a NUL, and that differs between the sides only if the value does.
//
// kInvalid rather than a partial answer: if there is no plan, a resource is cut off or has a line that is not
// understood, or a "Plan:" line counts other changes than were read. Of several units, only the one concerned fails.
// Time and memory are linear in `text`.
Result<std::vector<TextUnit>> read_units(std::string_view text);

}  // namespace tfkeep::review
