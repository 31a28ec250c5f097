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
  explicit Replacement(const Subject& subject);

  // None leads into a secret.
  const std::vector<Trail>& causes() const { return causes_; }

  // Whether `edit` is at, above or below a cause. The engine's paths count slots, so positions are not compared.
  bool is_forced_by(const Edit& edit) const;

 private:
  std::vector<Trail> causes_;
  std::set<std::string, std::less<>> paths_;  // Plain, each with a dot at the end.
};

}  // namespace tfkeep::review
