#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/settings.h"

namespace tfkeep::cluster {

// 3.MINOR.PATCH
struct EtcdVersion {
  int minor = 0;
  int patch = 0;

  // The first one in `text`.
  static std::optional<EtcdVersion> find_in(std::string_view text);
  std::string to_string() const;
  auto operator<=>(const EtcdVersion&) const = default;
};

// Fails if etcd's makers forbid `next` to start on the data of `former`.
Result<> check_upgrade(EtcdVersion former, EtcdVersion next);

// One release of etcd, as it is installed just now.
struct Programs {
  Path etcd;
  Path etcdctl;
  Path for_files;  // Reads and restores a snapshot: etcdutl, or the etcdctl of a release before 3.6.
  EtcdVersion version;
  Environment environment;  // To run them with. It has none of our credentials, and no proxy.

  // kInvalid unless it is a release that we know, and whole.
  static Result<Programs> find(const Settings& settings, const Environment& ours);
};

}  // namespace tfkeep::cluster
