#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "review/plan/value.h"

namespace tfkeep::review {

// Writes values with their secrets masked. It decides nothing: a value already says whether it is a secret.
struct ValueText {
  std::string_view stand_in;
  bool exact = false;  // Otherwise `as_text` leaves out the members that are null or empty.

  std::string as_json(const Value& node) const;
  std::string as_json(Elements list) const;
  // Like HCL, on one line.
  std::string as_text(const Value& node) const;
  // A string's text. A document that holds a secret is written anew, which drops YAML's comments.
  // Absent if none of it may be shown.
  std::optional<std::string> contents_of(const Value& string) const;
  std::string_view key_of(const Value& node) const { return node.has_secret_key ? stand_in : node.key; }
};

// Whether `text` needs no quotes as a key.
bool is_identifier(std::string_view text);

}  // namespace tfkeep::review
