#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compliance/findings.h"
#include "os/files.h"

namespace tfkeep::collector {

struct Settings {
  compliance::Standard standard = compliance::Standard::kRestricted;
  std::optional<std::vector<std::string>> watch;
  std::vector<compliance::Exemption> exemptions;

  static Result<Settings> read(const Path& file);
};

}  // namespace tfkeep::collector
