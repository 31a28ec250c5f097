#include "collector/kubeconfig.h"

#include <unistd.h>

#include <deque>
#include <format>

#include "base/text.h"
#include "collector/yaml.h"
#include "crypto/encoding.h"
#include "json/field.h"
#include "json/message.h"

namespace tfkeep::collector {
namespace {

using json::Field;

// A cluster, a context or a user.
struct Entry {
  Field settings;
  Path folder;  // Where its relative paths start.

  std::string path(std::string_view name) const {
    return settings[name].text().empty() ? "" : (folder / settings[name].text()).string();
  }

  Result<std::string> data(std::string_view name) const {
    std::string text = settings[name].string();
    std::erase_if(text, [](char c) { return c == '\n' || c == '\r' || c == ' '; });
    if (std::optional<std::string> bytes = crypto::from_base64(text)) return *std::move(bytes);
    return fail(Code::kInvalid, std::format("the kubeconfig's {} is not base64", name));
  }
};

// Several files as one. The first to define a name wins.
class Files {
 public:
  Result<> add(const Path& path, const std::string& yaml) {
    const Secret& text = texts_.emplace_back(TRY(yaml_to_json(yaml, path)));
    Result<json::Document> document = json::Document::parse(text.expose());
    if (!document) return fail(Code::kInvalid, path.string() + " is not UTF-8 text");
    if (!document->root().is(json::Kind::kObject) && !document->root().is(json::Kind::kNull)) {
      return fail(Code::kInvalid, path.string() + " is not a kubeconfig", "Check that kubectl works with it.");
    }
    files_.emplace_back(*std::move(document), resolve(".", path).parent_path());
    return {};
  }

  std::string current_context() const {
    for (const auto& [document, folder] : files_) {
      if (const auto name = document.root().string_at("current-context"); !name.empty()) return std::string(name);
    }
    return "";
  }

  Result<Entry> find(const std::string& kind, std::string_view name) const {
    for (const auto& [document, folder] : files_) {
      for (const Field one : Field(document.root())[kind + 's']) {
        if (one["name"].text() == name) return Entry{one[kind], folder};
      }
    }
    return fail(Code::kInvalid, std::format("the kubeconfig has no {} \"{}\"", kind, name),
                "See: kubectl config get-contexts");
  }

 private:
  std::deque<Secret> texts_;
  std::deque<std::pair<json::Document, Path>> files_;
};

Result<os::Command> plugin_of(const Entry& user, const Entry& cluster, const Kubeconfig& config,
                              const Environment& environment) {
  const Field exec = user.settings["exec"];
  const std::string_view name = exec["command"].text();
  const std::optional<Path> program =
      os::find_program(name.contains('/') ? (user.folder / name).string() : std::string(name), environment);
  if (!program) {
    return fail(Code::kInvalid, std::format("cannot find the kubeconfig's credential plugin, {}", name),
                exec["installHint"] ? exec["installHint"].string() : "Install it, or put it on PATH.");
  }
  os::Command command{.program = *program, .environment = environment};
  for (const Field argument : exec["args"]) command.arguments.push_back(argument.string());
  for (const Field variable : exec["env"])
    command.environment.set(variable["name"].string(), variable["value"].string());

  Message spec = {{"interactive", exec["interactiveMode"].text() != "Never" && ::isatty(STDIN_FILENO) == 1}};
  if (exec["provideClusterInfo"].is_true()) {
    const std::string authority = config.tls.ca_file.empty() ? config.authority : TRY(read_file(config.tls.ca_file));
    spec["cluster"] = {{"server", config.server}, {"certificate-authority-data", crypto::to_base64(authority)}};
    for (const Field extension : cluster.settings["extensions"]) {
      if (extension["name"].text() != "client.authentication.k8s.io/exec" || !extension["extension"]) continue;
      spec["cluster"]["config"] = json::parse_message(extension["extension"].value()->raw());
    }
  }
  command.environment.set(
      "KUBERNETES_EXEC_INFO",
      json::to_text({{"kind", "ExecCredential"}, {"apiVersion", exec["apiVersion"].text()}, {"spec", spec}}));
  return command;
}

Result<> add_user(Kubeconfig& config, const Entry& user, const Entry& cluster, const Environment& environment) {
  for (const char* name : {"auth-provider", "username", "as", "as-groups"}) {
    if (!user.settings[name]) continue;
    return fail(Code::kInvalid, std::format("the kubeconfig's user has `{}`, which tfkeep does not support", name),
                "Use a token, a client certificate or an exec plugin.");
  }
  auto certificate = TRY(user.data("client-certificate-data"));
  auto key_data = TRY(user.data("client-key-data"));
  config.credentials = {Secret::copy_of(user.settings["token"].text()), std::move(certificate),
                        Secret(std::move(key_data))};
  config.token_file = user.path("tokenFile");
  config.tls.certificate_file = user.path("client-certificate");
  config.tls.key_file = user.path("client-key");
  if (user.settings["exec"]) config.plugin = TRY(plugin_of(user, cluster, config, environment));
  return {};
}

Result<Kubeconfig> choose(const Files& files, const std::string& name, const Environment& environment) {
  if (name.empty()) return fail(Code::kInvalid, "the kubeconfig has no current context", "Name one with --context.");
  const Field context = TRY(files.find("context", name)).settings;
  const Entry cluster = TRY(files.find("cluster", context["cluster"].text()));
  auto authority = TRY(cluster.data("certificate-authority-data"));
  Kubeconfig config{.server = cluster.settings["server"].string(),
                    .proxy = cluster.settings["proxy-url"].string(),
                    .tls = {.ca_file = cluster.path("certificate-authority"),
                            .server_name = cluster.settings["tls-server-name"].string(),
                            .trusts_anyone = cluster.settings["insecure-skip-tls-verify"].is_true()},
                    .authority = std::move(authority)};
  while (config.server.ends_with('/')) config.server.pop_back();
  if (config.server.empty()) return fail(Code::kInvalid, "the kubeconfig's cluster has no server");
  if (!config.server.contains("://")) config.server.insert(0, "https://");

  // Credentials never cross a network in the clear.
  const bool is_safe =
      config.server.starts_with("https://") || net::is_loopback(net::host_and_port(config.server).host);
  if (is_safe && !context["user"].text().empty()) {
    TRY(add_user(config, TRY(files.find("user", context["user"].text())), cluster, environment));
  }
  return config;
}

std::optional<Kubeconfig> of_this_pod(const Environment& environment) {
  const Path account = "/var/run/secrets/kubernetes.io/serviceaccount";
  const std::optional<std::string> host = environment.get("KUBERNETES_SERVICE_HOST");
  if (!host || !path_exists(account / "token")) return std::nullopt;
  return Kubeconfig{.server = std::format("https://{}:{}", net::url_host(*host),
                                          environment.get("KUBERNETES_SERVICE_PORT").value_or("443")),
                    .tls = {.ca_file = account / "ca.crt"},
                    .token_file = account / "token"};
}

}  // namespace

Result<Kubeconfig> Kubeconfig::load(const std::optional<Path>& file, const std::optional<std::string>& context,
                                    const Environment& environment) {
  const std::optional<std::string> listed = environment.get("KUBECONFIG");
  if (std::optional<Kubeconfig> pod = of_this_pod(environment); pod && !file && !listed && !context) {
    return *std::move(pod);
  }
  const std::string names =
      file ? file->string() : listed.value_or(environment.get("HOME").value_or("") + "/.kube/config");
  Files files;
  bool has_any = false;
  for (const Path path : file ? std::vector<std::string_view>{names} : split(names, ':')) {
    const std::optional<std::string> yaml = TRY(read_file_if_present(path, kMaxYaml));
    if (yaml) TRY(files.add(path, *yaml));
    has_any = has_any || yaml;
  }
  if (!has_any) {
    return fail(Code::kInvalid, "there is no kubeconfig at " + names,
                file ? "Check the path." : "Give --kubeconfig, or set KUBECONFIG.");
  }
  Result<Kubeconfig> chosen = choose(files, context.value_or(files.current_context()), environment);
  if (!chosen) return fail(names, chosen.error());
  return chosen;
}

Result<Credentials> ask_plugin(const os::Command& plugin) {
  os::Captured captured = TRY(os::capture(plugin));
  const Secret output(std::move(captured.output));
  const Result<json::Document> answer = json::Document::parse(output.expose());
  const Field status = answer ? Field(answer->root())["status"] : Field();
  if (captured.exit_code != 0 || (!status["token"] && !status["clientKeyData"])) {
    return fail(Code::kFailed,
                std::format("the credential plugin {} gave no credentials, and exited with {}", plugin.program.string(),
                            captured.exit_code),
                "Check that kubectl works with this kubeconfig.");
  }
  return Credentials{Secret::copy_of(status["token"].text()), status["clientCertificateData"].string(),
                     Secret::copy_of(status["clientKeyData"].text())};
}

}  // namespace tfkeep::collector
