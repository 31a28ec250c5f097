#pragma once

#include <set>
#include <string>
#include <string_view>

#include "review/diff/diff.h"

namespace tfkeep::review {

// What a provider computes an attribute from: another one, or the whole resource if `attribute` is empty.
struct Original {
  std::string_view attribute;
  const Value* before = nullptr;
  const Value* after = nullptr;
  bool has_changed = false;
  std::set<std::string> reordered;  // The lists in it, by `path_within`.
};

// The plain path of `edit`, below its attribute.
std::string path_within(const Edit& edit);

// Whether `edit`, which is in the computed attribute, only repeats a change to the original, or follows from one.
bool is_echo(const Edit& edit, const Original& original);

// Whether `edit`, which is in the original, leaves a value of the mirror as it was: a tag that was a default already.
bool has_no_effect(const Edit& edit, const Value& mirror_before, const Value* mirror_after);

}  // namespace tfkeep::review
