#include "cluster/local_etcd.h"

#include <unistd.h>

#include <csignal>
#include <format>
#include <thread>

#include "cluster/membership.h"
#include "json/fields.h"
#include "os/memory_file.h"

namespace tfkeep::cluster {
namespace {

struct Mark {
  int tfkeep_cluster_member = 1;
  std::uint64_t epoch = 0;
  std::string host;
  std::string etcd = "3.4.0";  // The release that last started on the data. Our first release knew only 3.4.
};
TFKEEP_FIELDS(Mark, tfkeep_cluster_member, epoch, host, etcd)

Result<std::optional<Mark>> read_mark(const Path& folder) {
  const Path file = folder / "tfkeep.json";
  const std::optional<std::string> text = TRY(read_file_if_present(file));
  if (!text) return std::nullopt;
  Mark mark = TRY(json::decode_as<Mark>(*text, file.string()));
  if (mark.tfkeep_cluster_member == 1) return mark;
  return fail(Code::kInvalid, "a newer release wrote " + file.string(), "Upgrade tfkeep.");
}

std::string flag(std::string_view name, std::string_view value) { return std::format("--{}={}", name, value); }

}  // namespace

LocalEtcd::LocalEtcd(const Settings& settings, std::string host, const MemberCertificates& certificates,
                     Environment environment)
    : settings_(settings), host_(std::move(host)), certificates_(certificates), environment_(std::move(environment)) {}

std::optional<std::string> LocalEtcd::former_host(const Settings& settings) {
  return read_mark(settings.data / "member").value_or(std::nullopt).transform([](const Mark& mark) {
    return mark.host;
  });
}

Result<> LocalEtcd::find_programs() {
  programs_ = TRY(Programs::find(settings_, environment_));
  const std::optional<Mark> mark = TRY(read_mark(folder()));
  if (!mark || !path_exists(database())) return {};
  return check_upgrade(EtcdVersion::find_in(mark->etcd).value_or(version()), version());
}

bool LocalEtcd::has_stale_trust() const {
  return is_running() && read_file(certificates_.both_authorities()).value_or(trusted_at_start_) != trusted_at_start_;
}

std::optional<int> LocalEtcd::reap() {
  if (!process_ || !process_->has_ended()) return std::nullopt;
  return std::exchange(process_, std::nullopt)->wait().value_or(1);
}

Result<std::optional<std::uint64_t>> LocalEtcd::epoch() const {
  const std::optional<Mark> mark = TRY(read_mark(folder()));
  if (!mark || (!is_running() && !path_exists(folder() / "etcd/member/wal"))) return std::nullopt;
  if (mark->host == host_) return mark->epoch;
  return fail(Code::kInvalid,
              std::format("{} belongs to the member at {}, not {}", folder().string(), mark->host, host_),
              "Give this host its old address. If the cluster is well without it, move that folder away instead.");
}

Result<> LocalEtcd::mark(std::uint64_t epoch) const {
  return write_file(folder() / "tfkeep.json",
                    json::to_text(Mark{.epoch = epoch, .host = host_, .etcd = version().to_string()}));
}

Result<> LocalEtcd::launch(std::uint64_t epoch, std::vector<std::string> flags) {
  TRY(mark(epoch));
  trusted_at_start_ = read_file(certificates_.both_authorities()).value_or("");
  os::Command command{.program = os::this_program(),
                      .arguments = {"cluster",
                                    "tethered",
                                    std::to_string(::getpid()),
                                    programs_.etcd,
                                    flag("name", member_name(epoch, host_)),
                                    flag("data-dir", (folder() / "etcd").string()),
                                    flag("listen-client-urls", settings_.client_url(host_)),
                                    flag("advertise-client-urls", settings_.client_url(host_)),
                                    flag("listen-peer-urls", settings_.peer_url(host_)),
                                    flag("initial-advertise-peer-urls", settings_.peer_url(host_)),
                                    "--client-cert-auth",
                                    flag("trusted-ca-file", certificates_.both_authorities().string()),
                                    flag("cert-file", certificates_.serving().string()),
                                    flag("key-file", certificates_.serving().string()),
                                    "--peer-client-cert-auth",
                                    flag("peer-trusted-ca-file", certificates_.members_authority().string()),
                                    flag("peer-cert-file", certificates_.peer().string()),
                                    flag("peer-key-file", certificates_.peer().string()),
                                    "--pre-vote",
                                    "--auto-compaction-retention=1h",
                                    "--logger=zap"},
                      .environment = programs_.environment,
                      .has_own_session = true};
  command.arguments.append_range(flags);
  command.arguments.append_range(settings_.etcd_flags);
  process_ = TRY(os::Child::start(command));
  return {};
}

// Never as a new cluster: if the data were to vanish just now, etcd would fail.
Result<> LocalEtcd::restart() { return launch(TRY(epoch()).value_or(0), {"--initial-cluster-state=existing"}); }

Result<> LocalEtcd::found(const ClusterRecord& record, const std::optional<Path>& snapshot) {
  const std::string name = member_name(record.epoch, host_);
  const std::string members = flag("initial-cluster", std::format("{}={}", name, settings_.peer_url(host_)));
  const std::string token = flag("initial-cluster-token", record.token);
  if (snapshot) {
    // A survivor's database has no hash of etcd's. Our encryption has vouched for it.
    TRY(make_directories(folder()));
    TRY(run_tool(programs_.for_files, {"snapshot", "restore", *snapshot, "--skip-hash-check", flag("name", name),
                                       members, token, flag("data-dir", (folder() / "etcd").string()),
                                       flag("initial-advertise-peer-urls", settings_.peer_url(host_))}));
  }
  return launch(record.epoch, {members, token, flag("initial-cluster-state", snapshot ? "existing" : "new")});
}

Result<> LocalEtcd::join(const ClusterRecord& record, const std::string& initial_cluster) {
  return launch(record.epoch, {flag("initial-cluster", initial_cluster), "--initial-cluster-state=existing"});
}

void LocalEtcd::stop() {
  if (!process_) return;
  process_->signal(SIGTERM);
  for (auto left = 10'000ms; !reap(); left -= 20ms) {
    if (left == 0ms) process_->signal(SIGKILL);
    std::this_thread::sleep_for(20ms);
  }
}

Result<> LocalEtcd::set_aside() {
  stop();
  if (!path_exists(folder() / "etcd")) return remove_tree(folder());
  const std::optional<Mark> mark = read_mark(folder()).value_or(std::nullopt);
  const Path aside = settings_.data / "set-aside" / (mark ? std::format("epoch-{}", mark->epoch) : "unknown");
  TRY(remove_tree(aside));
  TRY(make_directories(aside.parent_path()));
  return rename_file(folder(), aside);
}

Result<std::string> LocalEtcd::run_tool(const Path& tool, std::vector<std::string> arguments) const {
  const std::string doing = std::format("{} {} {}", tool.filename().string(), arguments[0], arguments[1]);
  const os::MemoryFile errors = TRY(os::MemoryFile::create());
  os::Captured result = TRY(os::capture({.program = tool,
                                         .arguments = std::move(arguments),
                                         .environment = programs_.environment,
                                         .errors = errors.fd()}));
  if (result.exit_code == 0) return std::move(result.output);
  const std::string said = TRY(errors.read());
  const std::size_t cause = std::min(said.rfind("Error: "), said.rfind("panic: "));
  return fail(
      result.exit_code < 128 ? Code::kCorrupt : Code::kFailed,
      std::format("{} failed: {}", doing, net::excerpt(cause == std::string::npos ? said : said.substr(cause))));
}

Result<> LocalEtcd::ask_member(std::vector<std::string> arguments) const {
  const std::string identity = certificates_.peer();
  arguments.insert(arguments.end(), {flag("endpoints", settings_.client_url(host_)), "--command-timeout=10m",
                                     flag("cacert", certificates_.both_authorities().string()), flag("cert", identity),
                                     flag("key", identity)});
  TRY(run_tool(programs_.etcdctl, std::move(arguments)));
  return {};
}

Result<> LocalEtcd::save_snapshot(const Path& file) const { return ask_member({"snapshot", "save", file}); }
Result<> LocalEtcd::defragment() const { return ask_member({"defrag"}); }

Result<std::uint64_t> LocalEtcd::revision_of(const Path& file) const {
  const Message status =
      json::parse_message(TRY(run_tool(programs_.for_files, {"snapshot", "status", file, "--write-out=json"})));
  if (status.contains("revision") && status["revision"].is_number_unsigned())
    return status["revision"].get<std::uint64_t>();
  return fail(Code::kFailed, programs_.for_files.string() + " does not say what a snapshot holds",
              "Install the one of etcd's own release.");
}

}  // namespace tfkeep::cluster
