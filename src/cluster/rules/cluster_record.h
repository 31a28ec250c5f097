#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace tfkeep::cluster {

// Which etcd cluster is the real one. It rests in the store, and changes only by compare-and-set.
//
// Each founding has an epoch of its own. Clients refuse a cluster's certificates until the cluster record opens it, so
// one that is still forming has acknowledged nothing, and can be given up for the next epoch. Only a restore ends an
// open one.
struct ClusterRecord {
  std::uint64_t epoch = 0;
  std::uint64_t opened = 0;        // The latest epoch that was opened to clients.
  std::string founder;             // Empty while the post is vacant.
  std::string token;               // etcd's, from which the cluster's id follows.
  std::set<std::string> to_fence;  // Hosts that may still serve an earlier epoch. Nothing is founded while any do.
  std::string snapshot;            // What the epoch starts from. Empty is from nothing.
  std::string origin;              // What `opened` started from.
  bool seeks_snapshot = false;     // The founder is to replace `snapshot` with the latest that there then is.
  std::string turn;                // The one host that may now pause its etcd for upkeep. Empty if none may.

  bool is_open() const { return epoch != 0 && opened == epoch; }
  bool operator==(const ClusterRecord&) const = default;

  ClusterRecord claimed_by(std::string host, std::string new_token) const {
    ClusterRecord next = *this;
    ++next.epoch;
    next.founder = std::move(host);
    next.token = std::move(new_token);
    next.turn.clear();
    return next;
  }

  ClusterRecord opened_to_clients() const {
    ClusterRecord next = *this;
    next.opened = epoch;
    next.origin = snapshot;
    return next;
  }

  ClusterRecord with_turn(std::string host) const {
    ClusterRecord next = *this;
    next.turn = std::move(host);
    return next;
  }

  ClusterRecord fencing(std::set<std::string> hosts) const {
    ClusterRecord next = claimed_by("", "");
    next.to_fence = std::move(hosts);
    return next;
  }

  ClusterRecord having_fenced(const std::string& host) const {
    ClusterRecord next = *this;
    next.to_fence.erase(host);
    return next;
  }
};

}  // namespace tfkeep::cluster
