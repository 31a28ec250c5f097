#pragma once

#include <array>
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
  bool is_snapshot_overdue = false;

  // Open, with every member a voter that serves clients, as many as were asked for, and no snapshot overdue.
  bool is_healthy(const Policy& policy) const;
};

// Whether an open cluster has gone without a snapshot for two intervals. `changed` stands in for when it was opened.
bool is_snapshot_overdue(const std::optional<Snapshot>& last, const ClusterRecord& record, Time changed,
                         Duration interval, Time now);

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

// What the present step of a rotation is still waiting for, in words. Empty once the next step is safe.
std::string rotation_awaits(const Settings& settings, const Authorities& authorities, const Status& status, Time now);
// Takes `step`, unless it is the present one. kInvalid if it is not the next, or the present one is not through.
Result<> take_rotation_step(const Settings& settings, Registry& registry, const Status& status, RotationStep step,
                            Time now);

inline constexpr std::array<std::string_view, 3> kRotationSteps = {"start", "switch", "finish"};
inline std::string_view to_string(RotationStep step) { return kRotationSteps.at(std::to_underlying(step)); }

}  // namespace tfkeep::cluster
