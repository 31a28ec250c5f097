#include "server/findings/managed_objects.h"

#include <re2/re2.h>

#include <algorithm>

#include "compliance/kinds.h"
#include "compliance/survey.h"
#include "index/state_index.h"

namespace tfkeep::server {
namespace {

ManagedObject claim_by(const index::Facts& facts, const index::Facts::Object& resource) {
  const std::string_view type = facts.text(resource.type);
  const auto at = [&](const std::string& path) { return std::string(facts.value_at(resource, path)); };
  const auto named = [&](std::string_view kind, const std::string& metadata) {
    return compliance::Object{std::string(kind), at(metadata + "namespace"), at(metadata + "name")};
  };
  if (const compliance::Kind* const kind = compliance::kind_of_resource_type(type))
    return {named(kind->name, "metadata[0]."), at("metadata[0].uid")};
  if (type == "kubernetes_manifest") return {named(at("object.kind"), "object.metadata.")};
  if (type == "kubectl_manifest") return {named(at("kind"), ""), at("uid")};
  if (type == "helm_release") return {named(compliance::kReleaseKind, "")};
  return {};
}

// As when a name comes from a sensitive variable. A claim is only compared, and never shown.
bool masks_a_claim(const index::Facts& facts) {
  static const RE2 kOfClaim(R"((object|(object\.)?(metadata(\[0\])?|(metadata(\[0\])?\.)?(kind|name|namespace|uid))))");
  return std::ranges::any_of(facts.objects(), [&](const index::Facts::Object& resource) {
    const std::string_view type = facts.text(resource.type);
    const auto is_of_claim = [&](const index::Facts::Secret& one) {
      return RE2::FullMatch(facts.text(one.path), kOfClaim);
    };
    return (type.starts_with("kube") || type == "helm_release") &&
           std::ranges::any_of(facts.secrets_of(resource), is_of_claim);
  });
}

}  // namespace

std::vector<ManagedObject> managed_objects_in(const index::Facts& facts) {
  std::vector<ManagedObject> objects;
  for (const index::Facts::Object& resource : facts.objects()) {
    if (resource.kind != index::Facts::Kind::kManaged) continue;
    ManagedObject managed = claim_by(facts, resource);
    managed.address = facts.address_of(resource);
    if (!managed.object.name.empty()) objects.push_back(std::move(managed));
  }
  return objects;
}

Result<std::vector<ManagedObject>> ManagedObjects::of(const Workspace& workspace) {
  const std::optional<state::Head> head = TRY(workspaces_.peek(workspace));
  if (!head || !head->current) return {};
  {
    const std::scoped_lock lock(mutex_);
    if (const auto& [mac, objects] = known_[workspace.state_name()]; mac == head->current->mac) return objects;
  }
  // Without the variables' masker, which may change while the version does not.
  auto its_index = TRY(index::StateIndex::of(TRY(workspaces_.open(workspace)), {.reading = &reading_}));
  const Result<index::Facts> facts = its_index.facts();
  // Tofu may have encrypted it.
  if (!facts && !failed_with(facts, Code::kInvalid)) return std::unexpected(facts.error());
  std::vector<ManagedObject> objects;
  if (facts && masks_a_claim(*facts)) {
    const index::StateIndex::Body body = TRY(its_index.read(*its_index.head().current));
    objects = managed_objects_in(TRY(index::Facts::with_secrets_of(body.bytes)));
  } else if (facts) {
    objects = managed_objects_in(*facts);
  }
  const std::scoped_lock lock(mutex_);
  known_[workspace.state_name()] = {its_index.head().version_id().mac, objects};
  return objects;
}

}  // namespace tfkeep::server
