#pragma once

#include <string>

#include "json/from_yaml.h"
#include "os/files.h"

namespace tfkeep::collector {

inline constexpr std::size_t kMaxYaml = std::size_t{16} << 20;

// The first document of `yaml`, which may be JSON, as JSON in which every scalar is a string. An error quotes no value.
inline Result<std::string> yaml_to_json(std::string_view yaml, const Path& name) {
  return std::move(TRY(json::from_yaml(yaml, {.name = name.string(), .limit = kMaxYaml})).front());
}

}  // namespace tfkeep::collector
