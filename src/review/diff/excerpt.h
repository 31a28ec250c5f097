#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Shortening what is shown. Mask first: a secret that has been cut is no longer recognised.
namespace tfkeep::review {

// Two long lines, with … for most of what they have in common. Short ones are left whole.
std::pair<std::string, std::string> excerpts(std::string_view before, std::string_view after);
// A diff of lines, with excerpts wherever one long line has replaced another.
std::vector<std::string> with_excerpts(std::vector<std::string> lines);
// The start of `text`, if it is long.
std::string shortened(std::string_view text);

}  // namespace tfkeep::review
