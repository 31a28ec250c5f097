#pragma once

#include <optional>

#include "cluster/local_etcd.h"
#include "cluster/registry.h"
#include "json/log.h"

namespace tfkeep::cluster {

// What the supervisor of an open cluster's leader does on a schedule. Two that overlap do no harm.
class LeaderDuties {
 public:
  LeaderDuties(const Settings& settings, std::optional<store::Store> published, keys::Keychain& keychain,
               const json::Log& log)
      : settings_(settings), published_(std::move(published)), keychain_(keychain), log_(log) {}

  // A failure is logged, and tried again a little later.
  void publish_if_due(const Registry& registry, Time now);
  void snapshot_if_due(const Registry& registry, const LocalEtcd& etcd, Time now);
  // Whether clients can fetch certificates that fit `authorities`, if there is anywhere to publish them.
  bool has_published(const Authorities& authorities) const {
    return !published_ || published_under_ == authorities.id();
  }

 private:
  Result<> publish(const Registry& registry, Time now);
  Result<> take_snapshot(const Registry& registry, const LocalEtcd& etcd, Time now);

  const Settings& settings_;
  std::optional<store::Store> published_;
  keys::Keychain& keychain_;
  const json::Log& log_;
  std::uint64_t epoch_ = 0;
  std::string tried_under_;  // These two are ids of the authorities.
  std::string published_under_;
  Time publish_at_;
  Time snapshot_at_;
};

}  // namespace tfkeep::cluster
