#include "server/findings/claims.h"

#include "compliance/kinds.h"
#include "compliance/survey.h"
#include "tfstate/contents.h"
#include "tfstate/layout.h"
#include "tfstate/mask.h"
#include "tfstate/sensitivity.h"

namespace tfkeep::server {
namespace {

using json::Field;

Claim claim_by(const state::Object& resource) {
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

std::vector<Claim> claims_in(std::string_view state) {
  const Result<json::Document> document = state::parse_state(state);
  if (!document) return {};
  const state::Contents contents = state::contents_of(*document);
  std::vector<Claim> claims;
  for (const state::Object& resource : contents.objects) {
    Claim claim = resource.is_data_source ? Claim() : claim_by(resource);
    claim.address = resource.address;
    if (!claim.object.name.empty()) claims.push_back(std::move(claim));
  }
  if (claims.empty()) return claims;
  secrets::Finder finder;
  state::find_secrets(contents, finder);
  const state::Mask mask(finder, state::ViewMode::kRedacted);
  for (Claim& claim : claims) claim.address = mask.address(claim.address);
  return claims;
}

Result<std::vector<Claim>> Claims::of(const Workspace& workspace) {
  const std::optional<state::Head> head = TRY(workspaces_.peek(workspace));
  if (!head || !head->current) return {};
  {
    const std::scoped_lock lock(mutex_);
    if (const auto& [mac, claims] = known_[workspace.state_name()]; mac == head->current->mac) return claims;
  }
  const Budget::Share share = reading_.take(head->current->size, std::chrono::seconds(20));
  if (!share) return fail(Code::kUnavailable, "too many large states are being read at once");
  const state::Snapshot snapshot = TRY(TRY(workspaces_.open(workspace))->read(head->version()));
  std::vector<Claim> claims = claims_in(snapshot.bytes);
  const std::scoped_lock lock(mutex_);
  known_[workspace.state_name()] = {snapshot.version.mac, claims};
  return claims;
}

}  // namespace tfkeep::server
