#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cluster/registry.h"

namespace tfkeep::cluster {

struct Snapshot {
  std::string name;  // Holds all of the rest, and sorts by time.
  Time taken;
  std::uint64_t epoch = 0;
  std::uint64_t revision = 0;  // Of its latest key. Compaction can lower that.
  bool is_survivors = false;   // Taken for a restore, from a member that may have been behind.
};

// Copies of etcd's database, encrypted to the registry's keyring. They go in parts, so memory does not grow with them.
class Snapshots {
 public:
  static constexpr std::size_t kPartSize = std::size_t{32} << 20;

  explicit Snapshots(const Registry& registry, std::size_t part_size = kPartSize)
      : registry_(registry), blobs_(*registry.store().blobs), part_size_(part_size) {}

  // The whole ones, oldest first.
  Result<std::vector<Snapshot>> list() const;
  // Fills in the name.
  Result<Snapshot> store(const Path& database, Snapshot snapshot) const;
  // Every part is authenticated. After a failure, `database` is incomplete.
  Result<> fetch(const std::string& name, const Path& database) const;
  Result<> keep_newest(std::size_t count) const;

 private:
  const Registry& registry_;
  store::Blobs& blobs_;
  std::size_t part_size_;
};

// Encrypts every snapshot whose name starts with `name` to the keyring's current identity.
Result<> reencrypt_snapshots(const store::Store& store, const state::Keyring& keyring, std::string_view name = {});

// The name of the one that holds the most of the cluster that was last open. Failing any, that is what it began with.
std::optional<std::string> latest_of(const std::vector<Snapshot>& snapshots, const ClusterRecord& record);

}  // namespace tfkeep::cluster
