#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "review/text/lines.h"

namespace tfkeep::review::text {

// The lines of one speaker in a log.
struct Source {
  std::string unit;        // Terragrunt's unit or Atlantis's project; empty for the rest.
  bool is_engine = false;  // The unit was to be run, so it should have a plan.
  bool was_skipped = false;
  std::vector<Line> lines;
};

// Why a unit that was skipped has no plan.
Error skipped_unit();

// Undoes what terminals, CI systems and Markdown do to a program's output. Terragrunt interleaves the output of its
// units, and gives each several streams. The sources are in the order in which they first speak.
std::vector<Source> untangle_log(std::string_view log);

struct Origin {
  std::string unit;
  bool is_runner = false;  // The line is a message to or from a CI system.
};
// Whose a line is, by how it starts.
Origin origin_of(std::string_view line);

}  // namespace tfkeep::review::text
