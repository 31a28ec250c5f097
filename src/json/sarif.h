#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace tfkeep::json {

struct SarifResult {
  enum class Level : std::uint8_t { kNote, kWarning, kError };

  std::string rule;
  std::string title;  // Of the rule.
  Level level = Level::kWarning;
  std::string message;
  std::string file;
  std::string object;  // What it is about. With the rule, it identifies the result from run to run.
};

// A SARIF 2.1.0 log of one run of tfkeep. No text in it is read as a link.
std::string to_sarif(std::span<const SarifResult> results, std::span<const std::string> notes,
                     bool is_successful = true);

}  // namespace tfkeep::json
