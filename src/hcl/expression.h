#pragma once

#include <string_view>

#include "base/result.h"

namespace tfkeep::hcl {

// kInvalid if `text` certainly cannot be a value in a .tfvars file. It passes some faults that only an engine would
// find. The error never quotes the text.
Result<> check_value(std::string_view text);

}  // namespace tfkeep::hcl
