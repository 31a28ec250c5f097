#pragma once

#include <span>
#include <string>

#include "review/state_diff.h"

// What `tfkeep diff` prints.
namespace tfkeep::cli {

// Unless `exact`, a long value shows only the part that changed.
std::string diff_as_text(std::span<const review::ObjectChange> changes, bool exact);
std::string diff_as_json(std::span<const review::ObjectChange> changes);

}  // namespace tfkeep::cli
