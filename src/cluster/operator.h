#pragma once

#include <map>
#include <optional>
#include <string>

#include "cluster/hosts.h"
#include "cluster/member_report.h"
#include "cluster/registry.h"
#include "cluster/snapshots.h"

// What a person does to a cluster, from any machine that can open its registry.
namespace tfkeep::cluster {

struct Status {
  ClusterRecord record;
  Hosts hosts;
  Peers peers;                                                 // As far as this machine can reach them.
  std::map<std::string, std::optional<MemberReport>> reports;  // For every host, and every member.
  std::optional<Snapshot> last_snapshot;

  // Open, with every member a voter that answers, and as many as were asked for.
  bool is_healthy(const Policy& policy) const;
};

Result<Status> read_status(const Settings& settings, const Registry& registry, const HostList& hosts,
                           const net::Transport& transport);

struct Restore {
  std::optional<std::string> snapshot;  // Empty is from nothing. With none, the latest data that can be found.
  Hosts dead;                           // Not to be waited for.
  bool despite_quorum = false;
};

// Ends the present cluster in the cluster record. The supervisors do the rest. Asking again changes a restore under
// way.
Result<> begin_restore(Registry& registry, const Status& status, const Restore& restore);

}  // namespace tfkeep::cluster
