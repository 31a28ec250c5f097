#pragma once

#include <string_view>

#include "secrets/masker.h"

namespace tfkeep::tfstate {

// Teaches `masker` the strings that a state, its providers or their names call sensitive. An engine prints copies of
// them. A state that cannot be read adds nothing.
void add_secrets_of(std::string_view state, secrets::Masker& masker);

}  // namespace tfkeep::tfstate
