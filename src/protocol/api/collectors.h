#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compliance/survey.h"
#include "compliance/watched_files.h"

// What a collector tells a server.
namespace tfkeep::api {

inline constexpr std::string_view kReportsPath = "/api/tfkeep/v1/collector/reports";
inline constexpr std::size_t kMaxReport = std::size_t{64} << 20;

// All that is so now, so a report that is lost or repeated does no harm. The token says which cluster it is of.
struct Report {
  std::string node;                   // Empty for the cluster itself.
  std::int64_t interval_seconds = 0;  // Zero if no further report is promised.
  std::vector<compliance::Finding> findings;
  std::vector<compliance::Item> inventory;
  compliance::FileDigests files;
  std::vector<compliance::Exemption> exemptions;  // For changes to files, which only the server can notice.
};
TFKEEP_FIELDS(Report, node, interval_seconds, findings, inventory, files, exemptions)

}  // namespace tfkeep::api
