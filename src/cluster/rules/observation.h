#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "cluster/rules/cluster_record.h"

// What one supervisor can see. A host is named by its address.
namespace tfkeep::cluster {

using Hosts = std::set<std::string>;

struct Member {
  std::string id;
  std::string host;
  bool is_learner = false;
};

// A cluster's own account of itself, from a member that has just shown that it has a quorum behind it.
struct View {
  std::vector<Member> members;
  std::string leader;  // Its host.
  std::string source;  // The host that said so.

  const Member* find(const std::string& host) const;
  std::size_t voters() const;
};

// What an etcd says of itself.
struct Vitals {
  std::string version;
  std::uint64_t database_bytes = 0;
  std::uint64_t unused_bytes = 0;  // Of those, what defragmenting would give back.
};

struct Peers {
  std::optional<View> view;    // Only ever of the cluster record's epoch.
  Hosts answering;             // Their etcd runs, whether or not it has a quorum.
  bool has_strangers = false;  // Something listens that does not share our certificate authority.
  std::map<std::string, Vitals> vitals;
};

struct Observation {
  SteadyTime now;
  std::string self;
  std::optional<std::uint64_t> data;    // The epoch of the data on our disk.
  bool is_running = false;              // Our etcd.
  std::optional<ClusterRecord> record;  // None if the store did not answer.
  std::optional<Hosts> hosts;           // None if AWS did not answer.
  Peers peers;
  bool needs_restart = false;  // Our etcd runs, and started with other authorities than there now are.
  bool needs_defragmenting = false;
};

}  // namespace tfkeep::cluster
