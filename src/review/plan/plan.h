#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "review/plan/sensitivity.h"
#include "review/plan/value.h"
#include "review/report.h"

namespace tfkeep::review {

// What a plan does to one resource instance or output. Nothing in it is masked.
struct Subject {
  std::string_view address;
  std::string_view type;  // Empty for an output.
  std::string_view provider;
  bool is_data = false;
  Action action = Action::kNothing;
  bool creates_first = false;  // A replacement.
  bool also_forgets = false;   // A creation that leaves the old object behind.
  std::string_view action_reason;
  std::string_view previous_address;
  std::string_view deposed;
  std::optional<std::string_view> import_id;  // Empty for an import by identity.
  bool is_relevant = false;                   // Drift that the engine prints.

  Value before;
  Value after;
  Value replace_paths;
  Value type_before;  // An output's, if the plan gives them.
  Value type_after;
  bool becomes_sensitive = false;
};

// A check or a condition that does not hold.
struct FailedCheck {
  std::string_view address;
  std::string_view message;  // Empty if the plan gives none.
};

// A change that the engine has put off.
struct Deferral {
  std::string_view address;
  std::string_view reason;  // The engine's code.
};

// The parts of `show -json` that a review is made of. The document and its text must outlive it.
struct Plan {
  std::vector<Subject> resources;  // Without those that nothing happens to.
  std::vector<Subject> drift;
  std::vector<Subject> outputs;
  std::vector<std::string_view> invoked_actions;
  std::vector<FailedCheck> failed_checks;
  std::vector<Deferral> deferred;
  std::vector<std::string> unplanned;  // Left out by -target or by `enabled = false`; the plan does not say which.
  bool errored = false;
  bool is_targeted = false;  // It covers only a part of the configuration.
};

// kInvalid, saying what it is instead, if `text` is not a plan.
Result<json::Document> parse_plan(std::string_view text);
// `sensitivity` has found the secrets of `root`.
Result<Plan> read_plan(json::Value root, Sensitivity& sensitivity);

}  // namespace tfkeep::review
