#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/auth/tokens.h"
#include "server/findings/ledger.h"
#include "server/storage/storage.h"

namespace tfkeep::server {

// A collector's record. Its ledger is an encrypted file, which is replaced whenever it changes.
struct Collector {
  std::string cluster;
  std::string node;  // Empty for the collector of the cluster itself.
  Time seen;
  std::int64_t interval_seconds = 0;
  std::size_t open = 0;
  std::size_t tracked = 0;
  std::string folder;
  std::string ledger;
  std::string previous;  // Kept for a reader or a backup that has the record from before.

  bool is_silent(Time now) const;
};
TFKEEP_FIELDS(Collector, cluster, node, seen, interval_seconds, open, tracked, folder, ledger, previous)

// The collectors of one organization. Nothing here checks a permission.
class Collectors {
 public:
  Collectors(Storage& storage, Audit& audit, std::string organization)
      : storage_(storage), audit_(audit), organization_(std::move(organization)) {}

  Result<Secret> issue_token(Tokens& tokens, const Caller& caller, const std::string& cluster, Duration lifetime) const;
  // kConflict if another report of the same collector got there first.
  Result<> take(const std::string& cluster, api::Report report) const;

  // By cluster and node.
  Result<std::vector<Collector>> list() const;
  Result<Collector> get(const std::string& cluster, const std::string& node) const;
  Result<Ledger> ledger_of(const Collector& collector) const;

  Result<> accept_files(const Caller& caller, const Collector& collector) const;
  Result<> forget(const Caller& caller, const Collector& collector) const;
  // Forgets the nodes that have long been silent.
  Result<> sweep() const;

 private:
  std::string key_of(const std::string& cluster, const std::string& node) const;
  Result<Collector> admit(const std::string& cluster, const std::string& node) const;
  Result<> change(Collector collector, const std::function<void(Ledger&)>& edit) const;

  Storage& storage_;
  Audit& audit_;
  std::string organization_;
};

}  // namespace tfkeep::server
