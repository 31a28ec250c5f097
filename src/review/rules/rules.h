#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "compliance/checks.h"
#include "review/pattern/pattern.h"
#include "review/report.h"

namespace tfkeep::review {

// docs/reference/review.md gives the meaning of each part.
struct Rule {
  std::string id;
  Pattern type;
  std::vector<Action> actions;  // Empty for all.
  Pattern path;
  Pattern value;
  Pattern was;
  std::optional<std::vector<std::string>> extent;
  std::vector<std::string> per;
  Conditions where;
  std::optional<Verdict> verdict;
  std::optional<compliance::Standard> standard;
  bool is_risk = false;
  std::string reason;

  bool applies_to(std::string_view resource_type, Action action) const;
};

// The rules under [review] in `settings`, the text of the file `name`, and then the built-in ones.
Result<std::vector<Rule>> load_rules(std::string_view settings = {}, std::string_view name = {});

}  // namespace tfkeep::review
