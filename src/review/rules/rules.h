#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "compliance/checks.h"
#include "review/report.h"

namespace re2 {
class RE2;
}

namespace tfkeep::review {

// A regular expression that must match a whole text. One that was not given matches anything.
class Pattern {
 public:
  static Result<Pattern> compile(std::string_view expression);

  explicit operator bool() const { return compiled_ != nullptr; }
  bool matches(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

// docs/reference/review.md gives the meaning of each part.
struct Rule {
  std::string id;
  Pattern type;
  std::vector<Action> actions;  // Empty for all.
  Pattern path;
  Pattern value;
  std::vector<std::pair<std::string, Pattern>> where;
  std::optional<Verdict> verdict;
  std::optional<compliance::Standard> standard;
  bool is_risk = false;
  std::string reason;

  bool applies_to(std::string_view resource_type, Action action) const;
};

// The rules under [review] in `settings`, the text of the file `name`, and then the built-in ones.
Result<std::vector<Rule>> load_rules(std::string_view settings = {}, std::string_view name = {});

}  // namespace tfkeep::review
