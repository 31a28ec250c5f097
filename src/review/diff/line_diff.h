#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tfkeep::review {

struct Text {
  std::string_view real;
  std::string_view shown;  // Line for line the same, but for its secrets.
};

// The changed lines with a little context, in the form of `Change::lines`. Where a line has `stand_in`, so has the line
// that it replaces or that replaces it: the old password is one too.
std::vector<std::string> diff_lines(Text before, Text after, std::string_view stand_in);

// `line`, with `stand_in` from where `masked` has its first. All of it is hidden unless they agree up to there.
std::string mask_like(std::string_view masked, std::string_view line, std::string_view stand_in);

}  // namespace tfkeep::review
