#pragma once

#include <string_view>
#include <vector>

#include "secrets/scan/sieve.h"

namespace tfkeep::secrets {

// Text that it rules out has no such value in it.
const Sieve& shape_stems();

// The parts of `text` that have the form of a private key, a well-known kind of token, or the password in a URL.
std::vector<std::string_view> find_shaped_values(std::string_view text);

}  // namespace tfkeep::secrets
