#pragma once

#include <set>
#include <string>
#include <vector>

#include "review/diff/diff.h"
#include "review/plan/plan.h"

namespace tfkeep::review {

// What the engine says forces a resource to be replaced.
class Replacement {
 public:
  using Paths = std::set<std::string, std::less<>>;  // Plain, each with a dot at the end.

  Replacement(const Subject& subject, const Diff& changes);

  // None leads into a secret.
  const std::vector<Trail>& causes() const { return causes_; }

  // The engine's causes in which no difference means anything. They are not among `causes`.
  const std::vector<Trail>& needless_causes() const { return needless_causes_; }

  // Whether `edit` is at, above or below a cause. The engine's paths count slots, so positions are not compared.
  bool is_forced_by(const Edit& edit) const;

 private:
  std::vector<Trail> causes_;
  std::vector<Trail> needless_causes_;
  Paths paths_;
};

}  // namespace tfkeep::review
