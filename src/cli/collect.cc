// The commands that check a Kubernetes cluster and its nodes.

#include "collector/collect.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "collector/format.h"
#include "json/log.h"
#include "os/platform.h"
#include "os/stop_signals.h"
#include "protocol/api/client.h"

namespace tfkeep::cli {
namespace {

using Collect = std::function<Result<api::Report>()>;
using ReportFormat = std::string (*)(const api::Report&);

struct Collecting : Invocation {
  std::optional<Path> config = input_file({"--config", "settings and exemptions", "FILE"});
  std::optional<std::string> format = text({"--format", "text, json or sarif", "FORMAT"});
  bool as_json = json_flag();
  std::optional<std::string> fail_on =
      text({"--fail-on", "exit with 2 on low, medium, high or critical, or graver", "SEVERITY"});
  std::optional<Path> token_file =
      input_file({"--token-file", "report to a server (default: TFKEEP_COLLECTOR_TOKEN)", "FILE"});
  std::optional<std::string> address = text({"--address", "the server (default: TFKEEP_ADDRESS)", "URL"});
  std::optional<Path> ca_file =
      input_file({"--ca-file", "the server's CA (default: SSL_CERT_FILE, or the system's)", "FILE"});
  std::optional<Duration> interval = duration({"--interval", "keep going, this far apart", "TIME"});
};

Result<ReportFormat> report_format(const Collecting& given) {
  const std::map<std::string, ReportFormat> formats = {
      {"text", collector::to_text}, {"json", collector::to_json}, {"sarif", collector::to_sarif}};
  const std::string name = to_lower(given.format.value_or(given.as_json ? "json" : "text"));
  if (formats.contains(name)) return formats.at(name);
  return fail(Code::kInvalid, std::format("\"{}\" is not a format", name), "Use text, json or sarif.");
}

Result<collector::Settings> collector_settings(const Collecting& given) {
  return given.config ? collector::Settings::read(*given.config) : collector::Settings();
}

// None if we are not to report. The token is read anew, because Kubernetes replaces a mounted Secret in place.
Result<std::optional<api::Client>> server_to_tell(const Collecting& given) {
  const Environment& environment = given.host.environment;
  const std::optional<Path>& file = given.token_file;
  const Secret text(file ? TRY(read_text_file(*file, collector::kMaxToken))
                         : environment.get("TFKEEP_COLLECTOR_TOKEN").value_or(""));
  const std::string_view token = trim(text.expose());
  if (token.empty() && !file && !given.address) return std::nullopt;
  if (token.empty()) {
    return fail(Code::kInvalid, "there is no token to report with",
                "Put that of `tfkeep admin collector token CLUSTER` in --token-file.");
  }
  const std::string address = given.address.value_or(environment.get("TFKEEP_ADDRESS").value_or(""));
  if (address.empty()) return fail(Code::kInvalid, "no server is named", "Set TFKEEP_ADDRESS, or give --address.");
  return api::Client({TRY(api::canonical_address(address)), Secret::copy_of(token), given.ca_file.value_or("")},
                     given.host.transport());
}

Result<> send_report(const api::Client& server, const api::Report& report) {
  const std::string body = json::to_text(report);
  if (body.size() > api::kMaxReport) {
    return fail(Code::kInvalid, "the report is larger than the limit of 64 MiB", R"(Set standard = "baseline".)");
  }
  return server.send("POST", api::kReportsPath, body).transform([](auto&&) {});
}

Result<int> collect_once(const Collecting& given, const Collect& collect, ReportFormat format, bool has_baseline) {
  std::optional<compliance::Severity> least;
  if (given.fail_on) least = TRY(compliance::parse_severity(*given.fail_on));
  const std::optional<api::Client> server = TRY(server_to_tell(given));
  const api::Report report = TRY(collect());
  TRY(print(format(report)));
  if (server) {
    TRY(send_report(*server, report));
    given.console().notice("reported to the server");
  } else if (!report.node.empty() && !has_baseline) {
    given.console().notice("changes to watched files were not looked for", "That takes --baseline, or a server.");
  }
  const auto fails = [&](const compliance::Finding& one) { return one.exemption.empty() && one.is_at_least(*least); };
  if (!least || std::ranges::none_of(report.findings, fails)) return 0;
  given.console().notice(std::format("this fails --fail-on {}", to_string(*least)));
  return kGateClosed;
}

Result<int> keep_collecting(const Collecting& given, const Collect& collect, ReportFormat format, Duration interval) {
  if (interval < 1s || interval > 24h) return fail(Code::kInvalid, "--interval must be from 1s to 24h");
  if (given.fail_on) return fail(Code::kInvalid, "--fail-on is for a single run", "Leave out --interval.");
  TRY(server_to_tell(given));
  StopSignals stop;
  const json::Log log(given.console(), *given.host.clock, json::Log::Level::kInfo);
  const auto round = [&]() -> Result<> {
    const std::optional<api::Client> server = TRY(server_to_tell(given));
    api::Report report = TRY(collect());
    report.interval_seconds = std::chrono::ceil<std::chrono::seconds>(interval).count();
    TRY(server ? send_report(*server, report) : print(format(report)).transform([](int) {}));
    log.info(server ? "reported" : "collected", {{"findings", report.findings.size()}});
    return {};
  };
  const Backoff first_backoff(std::min<Duration>(5s, interval), interval);
  Backoff backoff = first_backoff;
  for (Duration pause{}; !stop.wait(pause);) {
    const bool went_well = log.check("collecting", round());
    if (went_well) backoff = first_backoff;
    pause = went_well ? interval : backoff.next();
  }
  return 0;
}

Result<int> run_collector(const Collecting& given, const Collect& collect, bool has_baseline = false) {
  const ReportFormat format = TRY(report_format(given));
  return given.interval ? keep_collecting(given, collect, format, *given.interval)
                        : collect_once(given, collect, format, has_baseline);
}

struct CollectCluster : Collecting {
  std::optional<Path> kubeconfig =
      input_file({"--kubeconfig", "default: KUBECONFIG, a pod's service account, or ~/.kube/config", "FILE"});
  std::optional<std::string> context = text({"--context", "default: the current one", "NAME"});
  std::optional<std::uint64_t> page_size = number({"--page-size", "objects in one request (default: 500)", "N"});
};

Result<int> collect_cluster(const CollectCluster& given) {
  const collector::Settings settings = TRY(collector_settings(given));
  const std::uint64_t page_size = given.page_size.value_or(500);
  if (page_size < 1 || page_size > 10'000) return fail(Code::kInvalid, "--page-size must be from 1 to 10000");
  const auto load = [&] {
    return collector::Kubeconfig::load(given.kubeconfig, given.context, given.host.environment);
  };
  if (given.interval) TRY(load());  // Trying again would not mend this.
  return run_collector(given, [&]() -> Result<api::Report> {
    collector::ApiServer server = TRY(collector::ApiServer::connect(TRY(load()), given.host.transport(), page_size));
    return collector::collect_cluster(server, settings);
  });
}

struct CollectNode : Collecting {
  std::optional<Path> root = input_file({"--root", "where the host's files are (default: /)", "DIR"});
  std::optional<std::string> name = text({"--name", "default: NODE_NAME, or the host's", "NAME"});
  std::optional<Path> baseline =
      input_file({"--baseline", "without a server, where to remember watched files", "FILE"});
};

Result<int> collect_node(const CollectNode& given) {
  TRY(os::check_runs_daemons("collect node"));
  const collector::Settings settings = TRY(collector_settings(given));
  const Path root = given.root.value_or("/");
  if (!path_exists(root / ".")) return fail(Code::kInvalid, "there is no folder " + root.string(), "Check --root.");
  const std::string name = given.name.value_or(given.host.environment.get("NODE_NAME").value_or(host_name()));
  if (name.empty()) return fail(Code::kInvalid, "--name is empty");
  const auto collect = [&]() -> Result<api::Report> {
    api::Report report = TRY(collector::collect_node(collector::HostFiles(root), name, settings));
    if (given.baseline) TRY(collector::add_changes_since(*given.baseline, report));
    return report;
  };
  return run_collector(given, collect, given.baseline.has_value());
}

}  // namespace

std::vector<Command> collect_commands() {
  return {
      command("collect cluster", "Check a Kubernetes cluster's workloads, roles and network policies", collect_cluster),
      command("collect node", "Check a Kubernetes node's kubelet, files and accounts", collect_node),
  };
}

}  // namespace tfkeep::cli
