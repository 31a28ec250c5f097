#pragma once

#include <optional>

#include "cluster/registry.h"
#include "cluster/settings.h"

namespace tfkeep::cluster {

// A host's hold on the registry. It remembers on disk which one that is and how far it had got, so that a store that
// was emptied, replaced or rolled back is an error, and never an invitation to found a cluster.
class Anchor {
 public:
  Anchor(const Settings& settings, state::Context context) : settings_(settings), context_(std::move(context)) {}

  // Reads the cluster record anew.
  Result<> refresh();
  // As of the last `refresh` that succeeded; null before that.
  Registry* registry() { return registry_ ? &*registry_ : nullptr; }

 private:
  const Settings& settings_;
  state::Context context_;
  std::optional<Registry> registry_;
};

}  // namespace tfkeep::cluster
