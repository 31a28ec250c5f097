#pragma once

#include <toml++/toml.h>

#include <string>
#include <vector>

#include "review/pattern/pattern.h"

namespace tfkeep::review {

// Its message starts with the line of `node`.
std::unexpected<Error> fail_at(const toml::node& node, std::string_view message, std::string_view hint);

Result<std::string> text_of(const toml::node& node);
// The elements of a list, or else `node` alone.
std::vector<const toml::node*> entries_of(const toml::node& node);

struct PatternReader {
  // The built-in files are checked by their tests, and not on every run.
  bool checks = true;

  // A list stands for any one of its patterns.
  Result<Pattern> pattern_of(const toml::node& node) const;
  Result<Conditions> conditions_of(const toml::table& table) const;
};

}  // namespace tfkeep::review
