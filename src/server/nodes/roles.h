#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/nodes/fleet.h"
#include "server/nodes/rollout.h"

// What a kind of host is to run, and who may be one. Nothing here checks a permission.
namespace tfkeep::server {

struct Bundle {
  std::uint64_t version = 0;
  std::string file;
  std::string entry;
  std::int64_t timeout_seconds = 0;
  std::size_t size = 0;
  Time created;
  std::string creator;
};
TFKEEP_FIELDS(Bundle, version, file, entry, timeout_seconds, size, created, creator)

struct NodeRole {
  static constexpr std::size_t kBundlesKept = 20;

  std::string organization;
  std::string name;
  std::string id;  // Never used again, as a name may be. Also the folder of its bundles.
  std::vector<std::string> iam_roles;
  std::vector<std::string> outputs;  // Each is WORKSPACE:OUTPUT.
  std::string outputs_read_at;       // The versions of those workspaces' states that the rollout knows.
  std::string outputs_missing_at;    // Those in which an output was not there, as `outputs_missing` says.
  std::string outputs_missing;
  Pace pace;
  std::int64_t expiry_seconds = 86'400;  // Of a certificate, and so of a node that is silent.
  std::vector<Bundle> bundles;
  Rollout rollout;

  Result<Bundle> bundle(std::uint64_t version) const;
};
TFKEEP_FIELDS(NodeRole, organization, name, id, iam_roles, outputs, outputs_read_at, outputs_missing_at,
              outputs_missing, pace, expiry_seconds, bundles, rollout)

class Roles {
 public:
  Roles(const Fleet& fleet, std::string organization) : fleet_(fleet), organization_(std::move(organization)) {}

  Result<std::optional<NodeRole>> find(const std::string& name) const;
  Result<NodeRole> get(const std::string& name) const;
  Result<std::vector<NodeRole>> list() const;
  // One compare-and-set. `edit` may be called again.
  Result<NodeRole> change(const std::string& name, const std::function<Result<>(NodeRole&)>& edit) const;

  // Creates it if need be. Takes the members of `settings` that are there.
  Result<NodeRole> configure(const Caller& caller, const std::string& name, const Message& settings) const;
  Result<NodeRole> push(const Caller& caller, const std::string& name, Bundle bundle, std::string_view archive) const;
  // By default to the stable version or, if all have that, to the one that was stable before it.
  Result<NodeRole> roll_back(const Caller& caller, const std::string& name, std::optional<std::uint64_t> version) const;
  // With `seen`, kConflict unless that is still the version that is being rolled out.
  Result<NodeRole> resume(const Caller& caller, const std::string& name, std::optional<std::uint64_t> seen = {}) const;
  Result<> remove(const Caller& caller, const std::string& name) const;

 private:
  std::string key_of(const std::string& name) const { return "roles/" + organization_ + '/' + name; }
  NodeRole audited(const Caller& caller, std::string action, NodeRole role) const;

  const Fleet& fleet_;
  std::string organization_;
};

}  // namespace tfkeep::server
