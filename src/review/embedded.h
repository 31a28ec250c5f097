#pragma once

#include <string_view>

// Files that are compiled in. ccache never reuses a unit that embeds a file, or that so much as spells the directive in
// a comment. So embedded.cc is a small unit of its own.
namespace tfkeep::review {

std::string_view built_in_rules();
std::string_view built_in_equivalences_file();
std::string_view built_in_sets();
std::string_view report_style();

}  // namespace tfkeep::review
