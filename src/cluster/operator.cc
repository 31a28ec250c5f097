#include "cluster/operator.h"

#include <format>

#include "base/text.h"
#include "cluster/membership.h"
#include "cluster/tls/certificates.h"
#include "cluster/tls/clients.h"
#include "os/memory_file.h"

namespace tfkeep::cluster {
namespace {

Result<Peers> survey(const Settings& settings, const Registry& registry, const Hosts& hosts,
                     const net::Transport& transport) {
  using os::MemoryFile;
  const Authorities& authorities = registry.authorities();
  const crypto::Certified identity =
      TRY(issue(authorities.issuing.clients, {.name = "tfkeep cluster", .usage = crypto::Usage::kClient},
                transport.clock->now(), std::chrono::minutes(10)));
  const MemoryFile trusted = TRY(MemoryFile::create(authorities.all()));
  const MemoryFile own = TRY(MemoryFile::create(as_one_file(identity).expose()));
  return Membership(settings, trusted.path(), own.path(), transport).survey(hosts, registry.record().epoch);
}

}  // namespace

bool Status::is_healthy(const Policy& policy) const {
  const auto is_well = [&](const Member& member) {
    const auto report = reports.find(member.host);
    const bool is_closed = report != reports.end() && report->second && report->second->is_closed;
    return !member.is_learner && peers.answering.contains(member.host) && !is_closed;
  };
  return record.is_open() && peers.view && std::ranges::all_of(peers.view->members, is_well) &&
         peers.view->voters() >= policy.size && !is_snapshot_overdue;
}

bool is_snapshot_overdue(const std::optional<Snapshot>& last, const ClusterRecord& record, Time changed,
                         Duration interval, Time now) {
  constexpr std::chrono::seconds kToStoreOne(15);
  const Time since = last && last->epoch == record.epoch ? last->taken : changed;
  return record.is_open() && now - since > (2 * interval) + kToStoreOne;
}

Result<Status> read_status(const Settings& settings, const Registry& registry, const HostList& hosts,
                           const net::Transport& transport) {
  auto known = TRY(hosts.read());
  Status status{.record = registry.record(), .hosts = std::move(known)};
  status.peers = TRY(survey(settings, registry, status.hosts, transport));
  Hosts shown = status.hosts;
  shown.insert_range(status.record.to_fence);
  if (status.peers.view) shown.insert_range(status.peers.view->members | std::views::transform(&Member::host));
  for (const std::string& host : shown) {
    const std::optional<std::string> text = TRY(registry.store().blobs->get(report_key(host)));
    status.reports[host] =
        text ? std::optional(TRY(json::decode_as<MemberReport>(*text, report_key(host)))) : std::nullopt;
  }
  const std::vector<Snapshot> snapshots = TRY(Snapshots(registry).list());
  if (!snapshots.empty()) status.last_snapshot = snapshots.back();
  status.is_snapshot_overdue = is_snapshot_overdue(status.last_snapshot, status.record, registry.changed(),
                                                   settings.snapshot_interval, transport.clock->now());
  return status;
}

Result<> begin_restore(Registry& registry, const Status& status, const Restore& restore) {
  const auto refuse = [](std::string message, std::string hint) {
    return fail(Code::kInvalid, std::move(message), std::move(hint));
  };
  if (status.record.opened == 0) {
    return refuse("the cluster has never been open, so there is nothing to restore", "See: tfkeep cluster status");
  }
  if (status.record.is_open() && status.peers.view && !restore.despite_quorum) {
    return refuse("the cluster has a quorum", "It mends itself. To replace it all the same, add --force.");
  }
  for (const auto& [host, report] : status.reports) {
    const bool is_unchecked = status.record.is_open() && status.peers.answering.empty() && !restore.despite_quorum;
    if (is_unchecked && report && report->is_well && !restore.dead.contains(host)) {
      return refuse(std::format("no member can be reached from here, and {} last said that the cluster is well", host),
                    "If that host is switched off, name it with --dead. To go on all the same, add --force.");
    }
  }
  if (status.hosts.empty()) return refuse("the cluster has no hosts", "Check `group` and the region.");
  if (restore.snapshot && !restore.snapshot->empty() &&
      !std::ranges::contains(TRY(Snapshots(registry).list()), *restore.snapshot, &Snapshot::name)) {
    return refuse(std::format("there is no snapshot \"{}\"", *restore.snapshot), "See: tfkeep cluster snapshots");
  }

  // Those that an earlier attempt has fenced serve nothing that clients trust.
  Hosts to_fence = status.record.to_fence;
  if (status.record.is_open()) {
    to_fence = status.hosts;
    to_fence.insert_range(status.peers.answering);
  }
  for (const std::string& host : restore.dead) {
    if (status.peers.answering.contains(host)) {
      return refuse(std::format("{} is not dead: its etcd answers", host), "Leave it out of --dead.");
    }
    if (!status.reports.contains(host)) {
      return refuse(std::format("{} is not one of the cluster's hosts", host), "See: tfkeep cluster status");
    }
    to_fence.erase(host);
  }
  ClusterRecord next = status.record.fencing(std::move(to_fence));
  next.seeks_snapshot = !restore.snapshot;
  next.snapshot = restore.snapshot.value_or(next.snapshot);
  return registry.amend(next, "restore");
}

std::string rotation_awaits(const Settings& settings, const Authorities& authorities, const Status& status, Time now) {
  std::vector<std::string> behind;
  for (const auto& [host, report] : status.reports) {
    if (!report || report->authorities != authorities.id()) behind.push_back(host);
  }
  if (!behind.empty()) return "the supervisors at " + join(behind, ", ");
  const Duration for_clients = std::min(2 * kFollowInterval, settings.certificate_lifetime / 2);
  return now < authorities.since + for_clients ? "clients to fetch their new files" : "";
}

Result<> take_rotation_step(const Settings& settings, Registry& registry, const Status& status, RotationStep step,
                            Time now) {
  const Authorities& authorities = registry.authorities();
  if (step == authorities.step) return {};
  if (step != authorities.next_step()) {
    return fail(Code::kInvalid, std::format("the next step is `{}`", to_string(authorities.next_step())),
                "The steps are start, switch and finish, in that order.");
  }
  if (!status.record.is_open() || status.hosts.empty())
    return fail(Code::kInvalid, "the cluster is not open, or has no hosts", "See: tfkeep cluster status");
  for (const auto& [host, report] : status.reports) {
    if (report && report->authorities.empty())
      return fail(Code::kInvalid, std::format("the tfkeep at {} is too old to rotate authorities", host),
                  "Upgrade it first.");
  }
  if (const std::string awaited = rotation_awaits(settings, authorities, status, now); !awaited.empty()) {
    return fail(Code::kInvalid,
                std::format("the step `{}` is still waiting for {}", to_string(authorities.step), awaited),
                std::format("Wait for it: tfkeep cluster rotate-ca {}", to_string(authorities.step)));
  }
  return registry.rotate_authorities();
}

}  // namespace tfkeep::cluster
