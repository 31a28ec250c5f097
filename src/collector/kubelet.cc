#include "collector/kubelet.h"

#include <array>
#include <map>

#include "base/text.h"
#include "collector/yaml.h"
#include "json/field.h"

namespace tfkeep::collector {
namespace {

using Flags = std::map<std::string, std::string, std::less<>>;

struct KubeletSetting {
  std::string Kubelet::* member;
  std::string_view flag;
  std::string_view in_file;
  bool is_path = false;
};

constexpr auto kKubeletSettings = std::to_array<KubeletSetting>({
    {&Kubelet::anonymous_auth, "anonymous-auth", "authentication.anonymous.enabled"},
    {&Kubelet::authorization_mode, "authorization-mode", "authorization.mode"},
    {&Kubelet::read_only_port, "read-only-port", "readOnlyPort"},
    {&Kubelet::rotate_certificates, "rotate-certificates", "rotateCertificates"},
    {&Kubelet::client_ca_file, "client-ca-file", "authentication.x509.clientCAFile", true},
    {&Kubelet::tls_key_file, "tls-private-key-file", "tlsPrivateKeyFile", true},
    {&Kubelet::kubeconfig, "kubeconfig"},
    {&Kubelet::certificate_folder, "cert-dir"},
});

// The kubelet takes no operands, so a word without dashes is the value of the flag before it.
Flags flags_in(std::span<const std::string_view> words) {
  Flags flags;
  std::string* open = nullptr;
  for (const std::string_view word : words) {
    if (!word.starts_with("--")) {
      if (open != nullptr && !word.empty() && !word.starts_with('-')) *open = word;
      open = nullptr;
      continue;
    }
    const std::size_t equals = word.find('=');
    std::string name(word.substr(0, equals).substr(2));
    std::ranges::replace(name, '_', '-');
    flags[name] = equals == std::string_view::npos ? "true" : word.substr(equals + 1);
    open = equals == std::string_view::npos ? &flags[name] : nullptr;
  }
  return flags;
}

// Any pod can call a process "kubelet", but the real one was started before it.
Result<Flags> flags_of_kubelet(const HostFiles& host) {
  constexpr std::size_t kMaxCommand = std::size_t{1} << 20;
  constexpr std::size_t kStartTimeField = 20;  // Counted from the bracket that ends the name.
  std::map<std::uint64_t, Flags> by_start;
  for (const Path& process : TRY(host.list("/proc"))) {
    if (!parse_unsigned(process.filename().native())) continue;
    const std::string command = host.read(process / "cmdline", kMaxCommand).value_or("");  // It may have ended.
    const std::vector<std::string_view> words = split(command, '\0');
    if (Path(words.front()).filename() != "kubelet") continue;
    const std::string status = host.read(process / "stat", kMaxCommand).value_or("");
    const std::vector<std::string_view> fields = split(std::string_view(status).substr(status.rfind(')') + 1), ' ');
    const auto start = fields.size() > kStartTimeField ? parse_unsigned(fields[kStartTimeField]) : std::nullopt;
    by_start.try_emplace(start.value_or(UINT64_MAX), flags_in(words));
  }
  if (by_start.empty()) return fail(Code::kNotFound, "no kubelet process is to be seen");
  return by_start.begin()->second;
}

Result<> apply_config(Kubelet& kubelet, const HostFiles& host, const Path& file) {
  const std::string text = TRY(yaml_to_json(TRY(host.read(file, kMaxYaml)), file));
  const json::Document document = TRY(json::Document::parse(text));
  if (!document.root().is(json::Kind::kObject)) return fail(Code::kInvalid, file.string() + " has no settings");
  for (const KubeletSetting& setting : kKubeletSettings) {
    json::Field field = document.root();
    for (const std::string_view step : split(setting.in_file, '.')) field = field[step];
    if (!field) continue;
    const bool is_path = setting.is_path && !field.text().empty();
    kubelet.*setting.member = is_path ? (file.parent_path() / field.text()).string() : field.string();
  }
  return {};
}

// As the kubelet walks it: by name, entering each subfolder where it comes, and no link to a folder.
Result<> add_drop_ins(std::vector<Path>& files, const HostFiles& host, const Path& folder) {
  for (const Path& entry : TRY(host.list(folder))) {
    if (host.is_real_folder(entry)) {
      TRY(add_drop_ins(files, host, entry));
    } else if (entry.filename().native().ends_with(".conf")) {
      files.push_back(entry);
    }
  }
  return {};
}

}  // namespace

Result<Kubelet> Kubelet::find(const HostFiles& host) {
  Flags flags = TRY(flags_of_kubelet(host));
  // The defaults are safe only for one that is given a file.
  Kubelet kubelet{.anonymous_auth = "true", .authorization_mode = "AlwaysAllow", .read_only_port = "10255"};
  if (!flags["config"].empty()) {
    kubelet = {.anonymous_auth = "false", .authorization_mode = "Webhook", .read_only_port = "0"};
    kubelet.config_files.emplace_back(flags["config"]);
  }
  if (!flags["config-dir"].empty()) {
    TRY(host.status(flags["config-dir"]));
    TRY(add_drop_ins(kubelet.config_files, host, flags["config-dir"]));
  }
  for (const Path& file : kubelet.config_files) TRY(apply_config(kubelet, host, file));
  for (const KubeletSetting& setting : kKubeletSettings) {
    if (const auto given = flags.find(setting.flag); given != flags.end()) kubelet.*setting.member = given->second;
  }
  return kubelet;
}

}  // namespace tfkeep::collector
