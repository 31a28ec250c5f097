#pragma once

#include <map>
#include <string>
#include <vector>

#include "json/fields.h"

namespace tfkeep::api {

// Something that an import did not bring over as it was.
struct LeftOver {
  std::string what;
  std::string why;
  std::string remedy;       // A command, or a sentence.
  bool is_failure = false;  // It should have come, and may on another pass.
};
TFKEEP_FIELDS(LeftOver, what, why, remedy, is_failure)

inline constexpr std::string_view kValueIsSensitive = "its value is sensitive, and cannot be read";

struct ImportReport {
  std::string source;  // The URL of the organization.
  bool is_source_locked = false;
  std::map<std::string, std::size_t> brought;  // What was new or changed, by its kind.
  std::vector<std::string> overwritten;        // What the server had otherwise, in words.
  std::vector<LeftOver> left_over;
};
TFKEEP_FIELDS(ImportReport, source, is_source_locked, brought, overwritten, left_over)

}  // namespace tfkeep::api
