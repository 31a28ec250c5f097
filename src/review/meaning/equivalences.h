#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "review/pattern/pattern.h"

namespace tfkeep::review {

// One entry of equivalences.toml, whose heading gives the meaning of each part.
struct Equivalence {
  std::string id;
  Pattern type;
  Pattern path;
  Pattern value;
  Conditions where;

  bool is_set = false;
  bool is_one_or_many = false;
  Pattern default_value;
  std::string default_from;
  bool ignores_case = false;
  bool ignores_type = false;
  bool ignores_indentation = false;
  bool ignores_formatting = false;
  bool is_duration = false;
  std::vector<std::pair<std::string, Pattern>> spellings;  // What each pattern is rewritten as.
  std::string mirror_of;
  bool is_effective = false;
  bool is_recomputed = false;
};

// Also checks every pattern.
Result<std::vector<Equivalence>> read_equivalences(std::string_view toml);
std::span<const Equivalence> built_in_equivalences();

}  // namespace tfkeep::review
