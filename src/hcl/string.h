#pragma once

#include <string>
#include <string_view>

namespace tfkeep::hcl {

// A quoted string, on one line, that stands for exactly `text`.
std::string quote(std::string_view text);

}  // namespace tfkeep::hcl
