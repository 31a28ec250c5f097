#include "compliance/survey.h"

#include <format>
#include <ranges>

namespace tfkeep::compliance {
namespace {

using json::Field;

Field owner_reference_in(Field metadata) {
  for (const Field reference : metadata["ownerReferences"]) {
    if (reference["controller"].is_true()) return reference;
  }
  return metadata["ownerReferences"].first();
}

// The API server makes these, and puts back what is taken from them.
bool is_built_in(const Kind& kind, Field metadata) {
  const std::string_view name = metadata["name"].text();
  return kind.name.contains("Role") && metadata["labels"]["kubernetes.io/bootstrapping"].text() == "rbac-defaults" &&
         (name.starts_with("system:") || name == "cluster-admin" || name == "admin" || name == "edit" ||
          name == "view" || name == "extension-apiserver-authentication-reader");
}

bool has_ended(Field object) {
  const std::string_view phase = object["status"]["phase"].text();
  return phase == "Succeeded" || phase == "Failed" || phase == "Terminating";
}

void check_role(Field role, const Object& object, Findings& findings) {
  for (const Field rule : role["rules"]) {
    for (const char* part : {"verbs", "resources", "apiGroups", "nonResourceURLs"}) {
      if (rule[part].has("*")) findings.add("rbac.wildcard", object, std::format("a rule has * for {}", part));
    }
  }
}

void check_binding(Field binding, const Object& object, Findings& findings) {
  const Field role = binding["roleRef"];
  if (role["kind"].text() != "ClusterRole" || role["name"].text() != "cluster-admin") return;
  for (const Field subject : binding["subjects"]) {
    const Object who{subject["kind"].string(), subject["namespace"].string(), subject["name"].string()};
    if (who.kind == "Group" && who.name == "system:masters") continue;  // It needs no binding.
    findings.add("rbac.cluster-admin", object, "granted to " + who.to_string());
  }
}

}  // namespace

Item Survey::item_for(const Kind& kind, Field metadata) const {
  Item item{.object = {std::string(kind.name), metadata["namespace"].string(), metadata["name"].string()},
            .uid = metadata["uid"].string()};
  if (const Field notes = metadata["annotations"]; notes["meta.helm.sh/release-name"]) {
    item.release = {std::string(kReleaseKind), notes["meta.helm.sh/release-namespace"].string(),
                    notes["meta.helm.sh/release-name"].string()};
  }
  const Field reference = owner_reference_in(metadata);
  if (!reference || reference["kind"].text() == "Node") return item;  // A node owns its static pods.

  Item owner{.object = {reference["kind"].string(), item.object.space, reference["name"].string()},
             .uid = reference["uid"].string()};
  if (const auto known = counted_as_.find(owner.uid); known != counted_as_.end()) owner = items_.at(known->second);
  if (kind.is_replaceable) return owner;
  item.owner = owner.owner_uid.empty() ? owner.object : owner.owner;
  item.owner_uid = owner.owner_uid.empty() ? owner.uid : owner.owner_uid;
  if (item.release.name.empty()) item.release = owner.release;
  return item;
}

void Survey::add(const Kind& kind, Field object) {
  if (has_ended(object)) return;
  const Field metadata = object["metadata"];
  const Item item = item_for(kind, metadata);
  if (kind.name.ends_with("Binding")) check_binding(object, item.object, findings_);
  if (is_built_in(kind, metadata)) return;
  if (kind.name.ends_with("Role")) check_role(object, item.object, findings_);
  if (kind.name == "Namespace") without_policy_.insert(item.object.name);
  if (kind.name == "NetworkPolicy") without_policy_.erase(item.object.space);

  items_.try_emplace(item.object, item);
  if (kind.name != "Pod") counted_as_.try_emplace(metadata["uid"].string(), item.object);

  // Old revisions and finished jobs linger. What still runs of them is seen in their pods.
  const bool is_history = kind.name != "Pod" && item.uid != metadata["uid"].text();
  if (is_history) return;
  for (Violation& violation : check_pod(kind.pod_in(object), minor_)) {
    if (violation.standard <= standard_) findings_.add(violation.check, item.object, std::move(violation.detail));
  }
}

std::vector<Finding> Survey::findings(std::span<const Exemption> exemptions) const {
  Findings all = findings_;
  for (const std::string& name : without_policy_) {
    all.add("namespace.network-policy", {"Namespace", "", name}, "any pod can reach its pods");
  }
  return all.list(exemptions);
}

std::vector<Item> Survey::inventory() const { return {std::from_range, items_ | std::views::values}; }

}  // namespace tfkeep::compliance
