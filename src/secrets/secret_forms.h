#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tfkeep::secrets {

// What a secret may look like in a log, a plan or a state. None has a line break in it.
struct SecretForms {
  std::vector<std::string> whole;    // As it is, line by line, escaped, encoded or hashed.
  std::vector<std::string> encoded;  // Its part of a longer text in base64, which programs often wrap.
};

SecretForms forms_of(std::string_view secret);

}  // namespace tfkeep::secrets
