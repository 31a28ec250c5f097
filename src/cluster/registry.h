#pragma once

#include <string>
#include <vector>

#include "cluster/rules/cluster_record.h"
#include "cluster/tls/authorities.h"
#include "state/state.h"

namespace tfkeep::cluster {

// The cluster record and the certificate authorities, kept as a state: encrypted, versioned, and following `keys
// rotate`.
class Registry {
 public:
  static constexpr std::string_view kName = "tfkeep-cluster";

  // kNotFound if the store has none.
  static Result<Registry> open(const state::Context& context);
  static Result<Registry> open_or_create(const state::Context& context, const std::vector<std::string>& key_specs);

  const Authorities& authorities() const { return authorities_; }
  const state::Keyring& keyring() const { return state_.keyring(); }
  // As it is in the store now.
  Result<state::Keyring> current_keyring() const;
  const store::Store& store() const { return state_.context().store; }

  // As it was last read or written.
  const ClusterRecord& record() const { return record_; }
  std::uint64_t version() const { return version_.number; }
  Time changed() const { return changed_; }
  Result<> refresh();
  // kConflict if the cluster record is no longer the one that was last read.
  Result<> amend(const ClusterRecord& next, std::string operation);
  // Takes the next step of rotating the authorities, and fails as `amend` does.
  Result<> rotate_authorities();

 private:
  explicit Registry(state::State state) : state_(std::move(state)) {}

  Result<> write(const ClusterRecord& record, const Authorities& authorities, std::string operation);

  state::State state_;
  state::VersionId version_;
  Time changed_;
  ClusterRecord record_;
  Authorities authorities_;
};

}  // namespace tfkeep::cluster
