#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cluster/certificates.h"
#include "cluster/settings.h"
#include "os/process.h"

namespace tfkeep::cluster {

struct Programs {
  Path etcd;
  Path etcdctl;

  static Result<Programs> find(const Settings& settings, const Environment& environment);
};

// The etcd on this host: its process, and its data. The process never outlives this object, or this program, because an
// etcd without a supervisor could not be fenced.
class LocalEtcd {
 public:
  LocalEtcd(const Settings& settings, Programs programs, std::string host, const MemberCertificates& certificates,
            const Environment& environment);
  LocalEtcd(const LocalEtcd&) = delete;
  LocalEtcd& operator=(const LocalEtcd&) = delete;
  ~LocalEtcd() { stop(); }

  // The address that the data on this disk belongs to.
  static std::optional<std::string> former_host(const Settings& settings);

  bool is_running() const { return process_.has_value(); }
  // Gives the exit code, once, if the process has ended.
  std::optional<int> reap();
  // The epoch of the data, if there is any. kInvalid if it belongs to another address.
  Result<std::optional<std::uint64_t>> epoch() const;

  Result<> restart();
  // These two need that there is no data. `snapshot` is a database to start from.
  Result<> found(const ClusterRecord& record, const std::optional<Path>& snapshot);
  Result<> join(const ClusterRecord& record, const std::string& initial_cluster);

  void stop();
  // Stops it and moves its data away. The last of each epoch is kept.
  Result<> set_aside();

  // Whole only while etcd is stopped.
  Path database() const { return folder() / "etcd/member/snap/db"; }
  Result<> save_snapshot(const Path& file) const;
  // kCorrupt if etcdctl rejects the file.
  Result<std::uint64_t> revision_of(const Path& file) const;

 private:
  Path folder() const { return settings_.data / "member"; }
  Result<> launch(std::uint64_t epoch, std::vector<std::string> flags);
  Result<> mark(std::uint64_t epoch) const;
  Result<std::string> etcdctl(std::vector<std::string> arguments) const;

  const Settings& settings_;
  Programs programs_;
  std::string host_;
  const MemberCertificates& certificates_;
  Environment environment_;
  std::optional<os::Child> process_;
};

}  // namespace tfkeep::cluster
