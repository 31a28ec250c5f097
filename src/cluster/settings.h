#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cluster/rules/decide.h"
#include "toml/settings_file.h"

namespace tfkeep::cluster {

// cluster.toml, with each key's TFKEEP_CLUSTER_ variable laid over it. docs/reference/cluster.md describes the keys.
struct Settings {
  std::string store;
  std::vector<std::string> keys;
  std::optional<std::string> publish;
  std::string group;
  Hosts peers;
  std::optional<std::string> address;
  Policy policy;
  Path data = "/var/lib/tfkeep-cluster";
  std::string etcd = "etcd";
  std::vector<std::string> etcd_flags;
  std::uint16_t client_port = 2379;
  std::uint16_t peer_port = 2380;
  std::vector<std::string> hostnames;
  Duration certificate_lifetime = std::chrono::hours(24);
  Duration snapshot_interval = std::chrono::minutes(30);
  std::size_t snapshots_kept = 48;
  std::uint64_t defragment_mib = 100;          // Zero is never.
  std::map<std::string, std::string> clients;  // The key for each one's published certificate.

  std::string client_url(const std::string& host) const;
  std::string peer_url(const std::string& host) const;
};

Result<Settings> load_settings(const std::optional<SettingsFile>& file, const Environment& environment,
                               const Path& folder);

// A name fits in a certificate, a store's key and an IAM condition.
Result<> check_client_name(std::string_view name);

}  // namespace tfkeep::cluster
