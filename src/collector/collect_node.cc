#include <algorithm>
#include <array>
#include <format>

#include "base/text.h"
#include "collector/collect.h"
#include "collector/kubelet.h"
#include "crypto/digest.h"

namespace tfkeep::collector {
namespace {

constexpr std::size_t kMaxWatchedSize = std::size_t{64} << 20;
constexpr std::size_t kMostWatched = 10'000;
constexpr int kBaselineFormat = 1;

// The bits of its mode that a file must not have.
constexpr mode_t kSettings = S_IWGRP | S_IWOTH;
constexpr mode_t kKey = S_IRWXG | S_IRWXO;
constexpr mode_t kPasswords = S_IWGRP | S_IRWXO;  // Debian lets the group `shadow` read them.

struct KeyFiles {
  std::string_view folder;
  std::string_view pattern;
  mode_t forbidden;
};

constexpr auto kKeyFiles = std::to_array<KeyFiles>({
    {"/etc", "passwd", kSettings},
    {"/etc", "shadow", kPasswords},
    {"/etc/kubernetes", "*.conf", kKey},
    {"/etc/kubernetes/manifests", "*", kSettings},
    {"/etc/kubernetes/pki", "*.crt", kSettings},
    {"/etc/kubernetes/pki", "*.key", kKey},
    {"/etc/kubernetes/pki/etcd", "*.key", kKey},
    {"/etc/systemd/system", "kubelet.service", kSettings},
    {"/etc/systemd/system/kubelet.service.d", "*", kSettings},
    {"/usr/lib/systemd/system", "kubelet.service", kSettings},
    {"/usr/lib/systemd/system/kubelet.service.d", "*", kSettings},
});

// As Go's flags and YAML 1.1 spell it.
bool is_off(std::string_view value) {
  return std::ranges::contains(std::to_array<std::string_view>({"false", "f", "0", "no", "n", "off"}), to_lower(value));
}

class NodeChecker {
 public:
  NodeChecker(const HostFiles& host, const std::string& name) : host_(host), node_{"Node", "", name} {}

  Result<api::Report> run(const Settings& settings) && {
    std::vector<std::string> usual = {"/etc/passwd",    "/etc/group",           "/etc/sudoers",
                                      "/etc/sudoers.d", "/etc/ssh/sshd_config", "/etc/kubernetes/manifests"};
    if (const Result<Kubelet> kubelet = Kubelet::find(host_)) {
      check_settings(*kubelet);
      check_files_of(*kubelet);
      usual.append_range(kubelet->config_files);
    } else {
      findings_.add("kubelet.unreadable", node_, kubelet.error().message);
    }
    for (const KeyFiles& files : kKeyFiles) check_files(files);
    check_accounts();
    for (const Path path : settings.watch.value_or(usual)) TRY(watch((path / "").lexically_normal().parent_path()));
    return api::Report{.node = node_.name,
                       .findings = findings_.list(settings.exemptions),
                       .files = std::move(digests_),
                       .exemptions = settings.exemptions};
  }

 private:
  void add_unreadable(const Path& path, const Error& cause) {
    findings_.add("host.unreadable", node_, cause.message, path);
  }

  void check_settings(const Kubelet& kubelet) {
    if (!is_off(kubelet.anonymous_auth)) findings_.add("kubelet.anonymous-auth", node_, "anonymous requests are on");
    if (kubelet.authorization_mode == "AlwaysAllow") findings_.add("kubelet.authorization", node_, "it is AlwaysAllow");
    if (kubelet.read_only_port != "0") {
      findings_.add("kubelet.read-only-port", node_, "it listens on port " + kubelet.read_only_port);
    }
    if (kubelet.client_ca_file.empty()) findings_.add("kubelet.client-ca", node_, "no client CA is set");
    if (is_off(kubelet.rotate_certificates)) findings_.add("kubelet.certificate-rotation", node_, "rotation is off");
  }

  void check_files_of(const Kubelet& kubelet) {
    for (const Path& file : kubelet.config_files) check_file(file, kSettings);
    for (const auto& [file, forbidden] :
         {std::pair(kubelet.client_ca_file, kSettings), {kubelet.kubeconfig, kKey}, {kubelet.tls_key_file, kKey}}) {
      if (!file.empty()) check_file(file, forbidden);
    }
    for (const char* pattern : {"*.key", "*-current.pem"}) check_files({kubelet.certificate_folder, pattern, kKey});
  }

  void check_files(const KeyFiles& files) {
    const Result<std::vector<Path>> entries = host_.list(files.folder);
    if (!entries) add_unreadable(files.folder, entries.error());
    for (const Path& file : entries.value_or(std::vector<Path>())) {
      if (matches(files.pattern, file.filename().native())) check_file(file, files.forbidden);
    }
  }

  void check_file(const Path& file, mode_t forbidden) {
    const Result<struct stat> status = host_.status(file);
    if (!status) add_unreadable(file, status.error());
    if (!status || !S_ISREG(status->st_mode)) return;
    if (status->st_uid != 0) {
      findings_.add("host.file-owner", node_, std::format("{} belongs to uid {}", file.string(), status->st_uid), file);
    }
    if (const mode_t mode = status->st_mode & ACCESSPERMS; (mode & forbidden) != 0) {
      findings_.add("host.file-mode", node_,
                    std::format("{} has mode {:03o}, and should have {:03o}", file.string(), mode, mode & ~forbidden),
                    file);
    }
  }

  void check_accounts() {
    const Result<std::string> accounts = host_.read("/etc/passwd", kMaxWatchedSize);
    if (!accounts) {
      add_unreadable("/etc/passwd", accounts.error());
      return;
    }
    for (const std::string_view line : lines(*accounts)) {
      const std::vector<std::string_view> fields = split(line, ':');
      if (line.starts_with('#') || fields.size() < 3 || fields[0] == "root" || parse_unsigned(trim(fields[2])) != 0)
        continue;
      findings_.add("host.extra-root", node_, std::format("{} has uid 0", fields[0]), std::string(fields[0]));
    }
  }

  Result<std::string> digest_of(const Path& path) const {
    const Result<struct stat> status = host_.status(path);
    if (failed_with(status, Code::kNotFound)) return std::string(compliance::kAbsent);
    if (S_ISDIR(TRY(status).st_mode)) return std::string(compliance::kFolder);
    return crypto::sha256_hex(TRY(host_.read(path, kMaxWatchedSize)));
  }

  Result<> watch(const Path& path) {
    if (digests_.size() >= kMostWatched) {
      return fail(Code::kInvalid, "more than 10,000 files are watched", "Name fewer or smaller folders in `watch`.");
    }
    const Result<std::string> digest = digest_of(path);
    digests_[json::as_stored(path.native())] = digest.value_or("unreadable");
    if (!digest) add_unreadable(path, digest.error());
    if (digest != compliance::kFolder) return {};
    const Result<std::vector<Path>> entries = host_.list(path);
    if (!entries) add_unreadable(path, entries.error());
    for (const Path& entry : entries.value_or(std::vector<Path>())) TRY(watch(entry));
    return {};
  }

  const HostFiles& host_;
  compliance::Object node_;
  compliance::Findings findings_;
  compliance::FileDigests digests_;
};

}  // namespace

Result<api::Report> collect_node(const HostFiles& host, const std::string& name, const Settings& settings) {
  return NodeChecker(host, name).run(settings);
}

Result<> add_changes_since(const Path& baseline, api::Report& report) {
  compliance::FileDigests recorded;
  if (const std::optional<std::string> text = TRY(read_file_if_present(baseline))) {
    const auto read = [](const Message& file) -> Result<compliance::FileDigests> {
      if (file.at("tfkeep_baseline") != kBaselineFormat)
        return fail(Code::kCorrupt, "a newer tfkeep wrote the baseline", "Upgrade the collector.");
      return file.at("files").get<compliance::FileDigests>();
    };
    Result<compliance::FileDigests> files = json::decode(*text, baseline.string(), read);
    if (!files) return fail(Code::kInvalid, files.error().message, "Name another file, or delete it to start afresh.");
    recorded = *std::move(files);
  }
  compliance::Findings changes;
  compliance::compare_files(recorded, report.files, {"Node", "", report.node}, changes);
  report.findings.append_range(changes.list(report.exemptions));
  std::ranges::sort(report.findings, compliance::comes_before);
  return write_file(baseline, json::to_indented_text({{"tfkeep_baseline", kBaselineFormat}, {"files", recorded}}));
}

}  // namespace tfkeep::collector
