#include "cluster/rules/observation.h"

#include <algorithm>

namespace tfkeep::cluster {

const Member* View::find(const std::string& host) const {
  const auto found = std::ranges::find(members, host, &Member::host);
  return found == members.end() ? nullptr : &*found;
}

std::size_t View::voters() const {
  return static_cast<std::size_t>(std::ranges::count(members, false, &Member::is_learner));
}

}  // namespace tfkeep::cluster
