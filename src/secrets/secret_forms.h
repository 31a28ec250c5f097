#pragma once

#include <array>
#include <optional>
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

// The bytes that all of `text` spells in hex or base64.
std::optional<std::string> decode_whole(std::string_view text);
// Of each hash that providers use, as much as is enough to know it by.
std::array<std::string, 4> telling_hashes_of(std::string_view bytes);

// As a URL's query writes its spaces.
std::string with_pluses(std::string_view text);

}  // namespace tfkeep::secrets
