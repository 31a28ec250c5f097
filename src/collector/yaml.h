#pragma once

#include <string>

#include "os/files.h"

namespace tfkeep::collector {

inline constexpr std::size_t kMaxYaml = std::size_t{16} << 20;

// The first document of `yaml`, which may be JSON, as JSON in which every scalar is a string. An error quotes no value.
Result<std::string> yaml_to_json(const std::string& yaml, const Path& name);

}  // namespace tfkeep::collector
