#pragma once

#include <string>
#include <string_view>

namespace tfkeep::engine {

// A quoted string, on one line, that stands for exactly `text`.
std::string hcl_string(std::string_view text);

}  // namespace tfkeep::engine
