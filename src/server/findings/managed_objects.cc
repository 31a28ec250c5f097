#include "server/findings/managed_objects.h"

#include "compliance/kinds.h"
#include "compliance/survey.h"
#include "tfstate/contents.h"
#include "tfstate/layout.h"
#include "tfstate/mask.h"
#include "tfstate/sensitivity.h"

namespace tfkeep::server {
namespace {

using json::Field;

ManagedObject claim_by(const tfstate::Object& resource) {
  const Field values = resource.values();
  const auto named = [](std::string_view kind, Field metadata) {
    return compliance::Object{std::string(kind), metadata["namespace"].string(), metadata["name"].string()};
  };
  if (const compliance::Kind* const kind = compliance::kind_of_resource_type(resource.type)) {
    const Field metadata = values["metadata"].first();
    return {named(kind->name, metadata), metadata["uid"].string()};
  }
  if (resource.type == "kubernetes_manifest") {
    const Field object = values["object"]["value"];
    return {named(object["kind"].text(), object["metadata"])};
  }
  if (resource.type == "kubectl_manifest") return {named(values["kind"].text(), values), values["uid"].string()};
  if (resource.type == "helm_release") return {named(compliance::kReleaseKind, values)};
  return {};
}

}  // namespace

std::vector<ManagedObject> managed_objects_in(std::string_view state) {
  const Result<json::Document> document = tfstate::parse_state(state);
  if (!document) return {};
  const tfstate::Contents contents = tfstate::contents_of(*document);
  std::vector<ManagedObject> objects;
  for (const tfstate::Object& resource : contents.objects) {
    ManagedObject managed = resource.is_data_source ? ManagedObject() : claim_by(resource);
    managed.address = resource.address;
    if (!managed.object.name.empty()) objects.push_back(std::move(managed));
  }
  if (objects.empty()) return objects;
  secrets::Finder finder;
  tfstate::find_secrets(contents, finder);
  const tfstate::Mask mask(finder, tfstate::ViewMode::kRedacted);
  for (ManagedObject& managed : objects) managed.address = mask.address(managed.address);
  return objects;
}

Result<std::vector<ManagedObject>> ManagedObjects::of(const Workspace& workspace) {
  const std::optional<state::Head> head = TRY(workspaces_.peek(workspace));
  if (!head || !head->current) return {};
  {
    const std::scoped_lock lock(mutex_);
    if (const auto& [mac, objects] = known_[workspace.state_name()]; mac == head->current->mac) return objects;
  }
  const Budget::Share share = reading_.take(head->current->size, std::chrono::seconds(20));
  if (!share) return fail(Code::kUnavailable, "too many large states are being read at once", "Try again in a moment.");
  const state::Snapshot snapshot = TRY(TRY(workspaces_.open(workspace))->read(head->version()));
  std::vector<ManagedObject> objects = managed_objects_in(snapshot.bytes);
  const std::scoped_lock lock(mutex_);
  known_[workspace.state_name()] = {snapshot.version.mac, objects};
  return objects;
}

}  // namespace tfkeep::server
