#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace tfkeep::json {

inline constexpr std::size_t kMaxYamlDepth = 100;

struct YamlOptions {
  std::string name;       // For errors.
  std::size_t limit = 0;  // On the size of the JSON, because aliases can make a small document huge.
  // Numbers and booleans keep their types, and a tag stays with its value. Otherwise every scalar is a string.
  bool is_typed = false;
};

// Each document of `yaml` as JSON; at least one, which may be null. An error quotes no value.
Result<std::vector<std::string>> from_yaml(std::string_view yaml, const YamlOptions& options);

}  // namespace tfkeep::json
