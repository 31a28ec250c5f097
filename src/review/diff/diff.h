#pragma once

#include <cstddef>
#include <vector>

#include "review/plan/value.h"
#include "review/report.h"

namespace tfkeep::review {

// One difference between two trees, which must outlive it.
struct Edit {
  ChangeKind kind = ChangeKind::kChange;
  Trail trail;                    // To the value; for a move, to its list.
  const Value* before = nullptr;  // Null if it was not there.
  const Value* after = nullptr;
  std::vector<Step> moved;  // All that changed order in this list.
  bool is_only_formatting = false;
};

struct DiffOptions {
  bool exact = false;    // Set nothing aside.
  bool partial = false;  // The trees were read from plan text, which leaves out nulls and unchanged values.
};

struct Diff {
  std::vector<Edit> edits;
  std::size_t set_aside = 0;   // Null against a blank value, in a block that has another slot.
  std::size_t uncompared = 0;  // Shown on one side, and hidden on the other.
};

// With `exact`, applying the edits to `before` gives `after`. No trail leads into a secret.
Diff diff(const Value& before, const Value& after, DiffOptions options);

// The attributes of an object that is created (`kind` is kAdd) or destroyed (kRemove), one edit each.
Diff diff_whole(const Value& object, ChangeKind kind, DiffOptions options);

}  // namespace tfkeep::review
