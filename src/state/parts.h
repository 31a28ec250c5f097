#pragma once

#include <string>
#include <vector>

#include "state/format/head.h"
#include "store/store.h"

namespace tfkeep::state {

// Where a store keeps what one head refers to. Finding that needs no key, and so authenticates nothing.
struct Parts {
  std::vector<store::Record> versions;  // Without the current one, which is in the head.
  std::vector<std::string> bodies;      // The keys of the blobs that the history needs.
  std::vector<std::string> orphans;     // The keys of the other bodies.
  std::vector<std::string> extras;      // The keys of the other blobs, but for the index. Any of them may vanish.
};

// kCorrupt if the history has a gap, or lacks a body. A prune since `head` was read has the same effect.
Result<Parts> parts_of(const store::Store& store, const Head& head);

std::unexpected<Error> fail_missing_part(const store::Store& store, const std::string& key);

}  // namespace tfkeep::state
