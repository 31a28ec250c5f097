#pragma once

#include <cstddef>
#include <vector>

#include "review/diff/identity.h"
#include "review/plan/value.h"

namespace tfkeep::review {

// Which element of a list became which.
struct Matching {
  struct Row {
    std::size_t before = kNowhere;  // kNowhere for an addition.
    std::size_t after = kNowhere;   // kNowhere for a removal.
    bool has_moved = false;         // It has changed order with others, and was not just pushed along by them.
  };

  Key key;
  std::vector<Row> rows;  // Every element of both sides once, in the order of reading.
};

// By key; if there is none, by equal content, then by similarity, then by place. A set has no places.
Matching match(Elements before, Elements after, bool is_set);

}  // namespace tfkeep::review
