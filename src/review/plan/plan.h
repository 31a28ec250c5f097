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

// The parts of `show -json` that a review is made of. The text must outlive it.
struct Plan {
  std::vector<Subject> resources;  // Without those that nothing happens to.
  std::vector<Subject> drift;
  std::vector<Subject> outputs;
  std::vector<std::string_view> invoked_actions;
  std::size_t deferred = 0;
  bool errored = false;

  std::unique_ptr<json::Document> document;
  std::unique_ptr<Sensitivity> sensitivity;
};

// kInvalid, saying what it is instead, if `text` is not a plan.
Result<Plan> read_plan(std::string_view text);

}  // namespace tfkeep::review
