#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "compliance/findings.h"
#include "compliance/kinds.h"
#include "compliance/pod_security.h"

namespace tfkeep::compliance {

// An object, with all that may lead to a state that manages it.
struct Item {
  Object object;
  std::string uid;
  Object owner;  // The topmost, if it has any. An owner's namespace is not known, and is given as the object's.
  std::string owner_uid;
  Object release;  // Of Helm.

  bool operator==(const Item&) const = default;
};
TFKEEP_FIELDS(Item, object, uid, owner, owner_uid, release)

inline constexpr std::string_view kReleaseKind = "helm";

// Checks a cluster's objects one at a time, and keeps none of them. Seeing one twice does no harm.
class Survey {
 public:
  // The cluster runs Kubernetes 1.`minor`.
  explicit Survey(Standard standard, std::uint64_t minor = kLatestKubernetes) : standard_(standard), minor_(minor) {}

  // In the order of `all_kinds`. What a controller has made and will replace is counted as its owner.
  void add(const Kind& kind, json::Field object);

  std::vector<Finding> findings(std::span<const Exemption> exemptions) const;
  std::vector<Item> inventory() const;

 private:
  Item item_for(const Kind& kind, json::Field metadata) const;

  Standard standard_;
  std::uint64_t minor_;
  Findings findings_;
  std::map<Object, Item> items_;
  std::map<std::string, Object, std::less<>> counted_as_;  // By uid.
  std::set<std::string> without_policy_;                   // Namespaces.
};

}  // namespace tfkeep::compliance
