#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tfkeep::review {

// The changed lines with a little context, in the form of `Change::lines`.
std::vector<std::string> diff_lines(std::string_view before, std::string_view after);

}  // namespace tfkeep::review
