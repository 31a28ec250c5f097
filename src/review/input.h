#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "review/meaning/sets.h"

namespace tfkeep::review {

// One plan to review.
struct Input {
  std::string json;  // In the shape of `show -json`.
  bool is_partial = false;
  bool errored = false;  // Its text says that planning failed.
  std::vector<std::string> notes;
  std::string unit;  // Its name, if it is one of several.
  std::string file;
  std::optional<Error> failure;  // Why a unit has no `json`.
  AskForSets ask_for_sets;       // If the engine that made it is at hand.
};

// Whether `bytes` are a plan as the engine saves it, which only the engine can read.
bool is_saved_plan(std::string_view bytes);

// Finds the plans in what someone saved or pasted: `show -json` output or plan text, with anything around it.
// There is at least one, and if there are more, each has a unit.
Result<std::vector<Input>> read_inputs(std::string bytes);

}  // namespace tfkeep::review
