#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cluster/programs.h"
#include "cluster/tls/certificates.h"
#include "os/process.h"

namespace tfkeep::cluster {

// The etcd on this host: its process, and its data. The process never outlives this object, or this program, because an
// etcd without a supervisor could not be fenced.
class LocalEtcd {
 public:
  LocalEtcd(const Settings& settings, std::string host, const MemberCertificates& certificates,
            Environment environment);
  LocalEtcd(const LocalEtcd&) = delete;
  LocalEtcd& operator=(const LocalEtcd&) = delete;
  ~LocalEtcd() { stop(); }

  // The address that the data on this disk belongs to.
  static std::optional<std::string> former_host(const Settings& settings);

  // Call this before etcd is started, because someone may have upgraded it. kInvalid if it is not fit for our data.
  Result<> find_programs();
  EtcdVersion version() const { return programs_.version; }

  bool is_running() const { return process_.has_value(); }
  // Whether it runs, and started with other authorities than its files now hold.
  bool has_stale_trust() const;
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
  // The member answers nobody meanwhile.
  Result<> defragment() const;
  // kCorrupt only if etcd's own tool rejects the file.
  Result<std::uint64_t> revision_of(const Path& file) const;

 private:
  Path folder() const { return settings_.data / "member"; }
  Result<> launch(std::uint64_t epoch, std::vector<std::string> flags);
  Result<> mark(std::uint64_t epoch) const;
  Result<std::string> run_tool(const Path& tool, std::vector<std::string> arguments) const;
  Result<> ask_member(std::vector<std::string> arguments) const;

  const Settings& settings_;
  Programs programs_;
  std::string host_;
  const MemberCertificates& certificates_;
  Environment environment_;
  std::string trusted_at_start_;
  std::optional<os::Child> process_;
};

}  // namespace tfkeep::cluster
