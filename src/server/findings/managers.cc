#include "server/findings/managers.h"

#include <algorithm>
#include <set>

namespace tfkeep::server {

Managers::Managers(const AllManagedObjects& objects, std::span<const compliance::Item> inventory) {
  std::set<std::string_view> uids;
  for (const compliance::Item& item : inventory) uids.insert({item.uid, item.owner_uid});
  uids.erase("");
  const auto is_here = [&](const ManagedObject& managed) { return uids.contains(managed.uid); };
  const auto would_be_listed = [](const ManagedObject& managed) {
    return !managed.uid.empty() && compliance::kind_called(managed.object.kind) != nullptr;
  };
  for (const auto& [workspace, list] : objects) {
    const bool is_proven = std::ranges::any_of(list, is_here);
    const bool is_for_another_cluster = !is_proven && std::ranges::any_of(list, would_be_listed);
    for (const ManagedObject& managed : list) {
      const Candidate candidate{&workspace, &managed, is_proven};
      if (!managed.uid.empty()) {
        by_uid_.emplace(managed.uid, candidate);
      } else if (!is_for_another_cluster) {
        Candidate& best = by_name_.emplace(managed.object, candidate).first->second;
        if (is_proven && !best.is_proven) best = candidate;
      }
    }
  }
}

Message Managers::of(const compliance::Object& object, std::string_view uid) const {
  const auto describe = [](const Candidate& found, std::string_view how) -> Message {
    return {{"workspace", *found.workspace}, {"address", found.managed->address}, {"matched_by", how}};
  };
  if (const auto found = by_uid_.find(uid); found != by_uid_.end()) return describe(found->second, "uid");
  // An owner may be one that has no namespace.
  for (const compliance::Object& name : {object, {object.kind, "", object.name}}) {
    if (const auto found = by_name_.find(name); found != by_name_.end()) return describe(found->second, "name");
  }
  return nullptr;
}

Message Managers::of(const compliance::Item& item) const {
  Message manager = of(item.object, item.uid);
  if (manager.is_null()) manager = of(item.owner, item.owner_uid);
  if (manager.is_null()) manager = of(item.release, "");
  return manager;
}

}  // namespace tfkeep::server
