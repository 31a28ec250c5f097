#pragma once

#include <cstddef>
#include <string>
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
  std::vector<Step> moved;                  // All that changed order in this list.
  std::pair<Elements, Elements> reordered;  // That list, before and after.
  bool is_only_formatting = false;

  // Null against "", 0, false, [] or {}, outside any document.
  bool is_null_against_blank() const;
  // It changes only how a value is written. Unlike false and 0, "" and [] hardly ever mean something other than null.
  bool is_cosmetic() const;
};

struct DiffOptions {
  bool exact = false;         // Set nothing aside.
  bool partial = false;       // The trees were read from plan text, which leaves out nulls and unchanged values.
  bool is_of_states = false;  // Any refresh may have turned a null into an empty value.
};

struct Diff {
  std::vector<Edit> edits;
  std::vector<std::string> set_aside;  // The plain path of each difference that means nothing.
  std::size_t uncompared = 0;          // Shown on one side, and hidden on the other.
};

// With `exact`, applying the edits to `before` gives `after`. No trail leads into a secret.
Diff diff(const Value& before, const Value& after, DiffOptions options);

// The attributes of an object that is created (`kind` is kAdd) or destroyed (kRemove), one edit each.
Diff diff_whole(const Value& object, ChangeKind kind, DiffOptions options);

}  // namespace tfkeep::review
