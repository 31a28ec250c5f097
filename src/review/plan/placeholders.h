#pragma once

#include <string_view>

// What stands in the JSON made from plan text for things that the text does not show.
namespace tfkeep::review {

// As a key: its object has more members, which did not change. At the start of a list's element: a run of elements
// that did not change, numbered so that no two runs are equal.
inline constexpr std::string_view kHidden{"\0hidden", 7};

}  // namespace tfkeep::review
