#include "cluster/leader_duties.h"

#include "cluster/snapshots.h"
#include "cluster/tls/clients.h"

namespace tfkeep::cluster {

namespace {

constexpr Duration kRetry = std::chrono::seconds(30);

}  // namespace

void LeaderDuties::publish_if_due(const Registry& registry, Time now) {
  const Duration interval = settings_.certificate_lifetime / 3;
  if (publish_at_ - now > interval) publish_at_ = {};  // The clock has been put back.
  if (std::exchange(tried_under_, registry.authorities().id()) != registry.authorities().id()) publish_at_ = {};
  if (!published_ || now < publish_at_) return;
  const bool is_done = log_.check("publishing", publish(registry, now));
  if (is_done) published_under_ = tried_under_;
  publish_at_ = now + (is_done ? interval : std::min(interval, kRetry));
}

void LeaderDuties::snapshot_if_due(const Registry& registry, const LocalEtcd& etcd, Time now) {
  if (std::exchange(epoch_, registry.record().epoch) != registry.record().epoch) snapshot_at_ = {};
  if (snapshot_at_ - now > settings_.snapshot_interval) snapshot_at_ = {};  // The clock has been put back.
  if (now >= snapshot_at_ && !log_.check("taking a snapshot", take_snapshot(registry, etcd, now))) {
    snapshot_at_ = now + std::min(settings_.snapshot_interval, kRetry);
  }
}

// One client's broken key must not let the others' certificates lapse.
Result<> LeaderDuties::publish(const Registry& registry, Time now) {
  Result<> outcome = publish_authority(*published_->blobs, registry.authorities());
  for (const auto& [name, key] : settings_.clients) {
    const ClientCredentials issued =
        TRY(issue_client(registry.authorities(), name, now, settings_.certificate_lifetime));
    const Result<> published = publish_client(*published_->blobs, name, issued, key, keychain_);
    if (!published) outcome = fail(name, published.error());
  }
  return outcome;
}

Result<> LeaderDuties::take_snapshot(const Registry& registry, const LocalEtcd& etcd, Time now) {
  const Snapshots snapshots(registry);
  // An earlier leader may have taken one.
  for (const Snapshot& snapshot : TRY(snapshots.list())) {
    if (snapshot.epoch == epoch_ && snapshot.taken <= now) snapshot_at_ = snapshot.taken + settings_.snapshot_interval;
  }
  if (now < snapshot_at_) return {};

  const Path file = settings_.data / "snapshot.db";
  const Result<Snapshot> stored =
      etcd.save_snapshot(file).and_then([&] { return etcd.revision_of(file); }).and_then([&](std::uint64_t at) {
        return snapshots.store(file, {.taken = now, .epoch = epoch_, .revision = at});
      });
  TRY(remove_file(file));
  const auto snapshot = TRY(stored);
  log_.info("stored a snapshot", {{"snapshot", snapshot.name}});
  snapshot_at_ = now + settings_.snapshot_interval;
  return snapshots.keep_newest(settings_.snapshots_kept);
}

}  // namespace tfkeep::cluster
