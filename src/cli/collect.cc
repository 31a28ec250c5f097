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

Result<ReportFormat> report_format(const Invocation& invocation) {
  const std::map<std::string, ReportFormat> formats = {
      {"text", collector::to_text}, {"json", collector::to_json}, {"sarif", collector::to_sarif}};
  const std::string name = invocation.format();
  if (formats.contains(name)) return formats.at(name);
  return fail(Code::kInvalid, std::format("\"{}\" is not a format", name), "Use text, json or sarif.");
}

Result<collector::Settings> collector_settings(const Invocation& invocation) {
  return invocation.has("--config") ? collector::Settings::read(*invocation.file("--config")) : collector::Settings();
}

// None if we are not to report. The token is read anew, because Kubernetes replaces a mounted Secret in place.
Result<std::optional<api::Client>> server_to_tell(const Invocation& invocation) {
  const Environment& environment = invocation.host.environment;
  const std::optional<Path> file = invocation.file("--token-file");
  const Secret text(file ? TRY(read_text_file(*file, collector::kMaxToken))
                         : environment.get("TFKEEP_COLLECTOR_TOKEN").value_or(""));
  const std::string_view token = trim(text.expose());
  if (token.empty() && !file && !invocation.has("--address")) return std::nullopt;
  if (token.empty()) {
    return fail(Code::kInvalid, "there is no token to report with",
                "Put that of `tfkeep admin collector token CLUSTER` in --token-file.");
  }
  const std::string address = invocation.value("--address").value_or(environment.get("TFKEEP_ADDRESS").value_or(""));
  if (address.empty()) return fail(Code::kInvalid, "no server is named", "Set TFKEEP_ADDRESS, or give --address.");
  return api::Client(
      {TRY(api::canonical_address(address)), Secret::copy_of(token), invocation.file("--ca-file").value_or("")},
      invocation.host.transport());
}

Result<> send_report(const api::Client& server, const api::Report& report) {
  const std::string body = json::to_text(report);
  if (body.size() > api::kMaxReport) {
    return fail(Code::kInvalid, "the report is larger than the limit of 64 MiB", R"(Set standard = "baseline".)");
  }
  return server.send("POST", api::kReportsPath, body).transform([](auto&&) {});
}

Result<int> collect_once(const Invocation& invocation, const Collect& collect, ReportFormat format) {
  std::optional<compliance::Severity> least;
  if (invocation.has("--fail-on")) least = TRY(compliance::parse_severity(*invocation.value("--fail-on")));
  const std::optional<api::Client> server = TRY(server_to_tell(invocation));
  const api::Report report = TRY(collect());
  TRY(print(format(report)));
  if (server) {
    TRY(send_report(*server, report));
    invocation.console().notice("reported to the server");
  } else if (!report.node.empty() && !invocation.has("--baseline")) {
    invocation.console().notice("changes to watched files were not looked for", "That takes --baseline, or a server.");
  }
  const auto fails = [&](const compliance::Finding& one) { return one.exemption.empty() && one.is_at_least(*least); };
  if (!least || std::ranges::none_of(report.findings, fails)) return 0;
  invocation.console().notice(std::format("this fails --fail-on {}", to_string(*least)));
  return kGateClosed;
}

Result<int> keep_collecting(const Invocation& invocation, const Collect& collect, ReportFormat format,
                            Duration interval) {
  using namespace std::chrono_literals;
  if (interval < 1s || interval > 24h) return fail(Code::kInvalid, "--interval must be from 1s to 24h");
  if (invocation.has("--fail-on"))
    return fail(Code::kInvalid, "--fail-on is for a single run", "Leave out --interval.");
  TRY(server_to_tell(invocation));
  StopSignals stop;
  const json::Log log(invocation.console(), *invocation.host.clock, json::Log::Level::kInfo);
  const auto round = [&]() -> Result<> {
    const std::optional<api::Client> server = TRY(server_to_tell(invocation));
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

Result<int> run_collector(const Invocation& invocation, const Collect& collect) {
  const ReportFormat format = TRY(report_format(invocation));
  const std::optional<Duration> interval = TRY(invocation.duration("--interval"));
  return interval ? keep_collecting(invocation, collect, format, *interval) : collect_once(invocation, collect, format);
}

Result<int> collect_cluster(const Invocation& invocation) {
  const collector::Settings settings = TRY(collector_settings(invocation));
  const std::uint64_t page_size = TRY(invocation.number("--page-size")).value_or(500);
  if (page_size < 1 || page_size > 10'000) return fail(Code::kInvalid, "--page-size must be from 1 to 10000");
  const auto load = [&] {
    return collector::Kubeconfig::load(invocation.file("--kubeconfig"), invocation.value("--context"),
                                       invocation.host.environment);
  };
  if (invocation.has("--interval")) TRY(load());  // Trying again would not mend this.
  return run_collector(invocation, [&]() -> Result<api::Report> {
    collector::ApiServer server =
        TRY(collector::ApiServer::connect(TRY(load()), invocation.host.transport(), page_size));
    return collector::collect_cluster(server, settings);
  });
}

Result<int> collect_node(const Invocation& invocation) {
  TRY(os::check_runs_daemons("collect node"));
  const collector::Settings settings = TRY(collector_settings(invocation));
  const Path root = invocation.file("--root").value_or("/");
  if (!path_exists(root / ".")) return fail(Code::kInvalid, "there is no folder " + root.string(), "Check --root.");
  const std::string name =
      invocation.value("--name").value_or(invocation.host.environment.get("NODE_NAME").value_or(host_name()));
  if (name.empty()) return fail(Code::kInvalid, "--name is empty");
  return run_collector(invocation, [&]() -> Result<api::Report> {
    api::Report report = TRY(collector::collect_node(collector::HostFiles(root), name, settings));
    if (const std::optional<Path> baseline = invocation.file("--baseline"))
      TRY(collector::add_changes_since(*baseline, report));
    return report;
  });
}

}  // namespace

std::vector<Command> collect_commands() {
  const auto with_shared = [](std::vector<Parameter> parameters) {
    parameters.insert(parameters.end(),
                      {{"--config", "settings and exemptions", "FILE"},
                       {"--format", "text, json or sarif", "FORMAT"},
                       json_switch(),
                       {"--fail-on", "exit with 2 on low, medium, high or critical, or graver", "SEVERITY"},
                       {"--token-file", "report to a server (default: TFKEEP_COLLECTOR_TOKEN)", "FILE"},
                       {"--address", "the server (default: TFKEEP_ADDRESS)", "URL"},
                       {"--ca-file", "the server's CA (default: SSL_CERT_FILE, or the system's)", "FILE"},
                       {"--interval", "keep going, this far apart", "TIME"}});
    return parameters;
  };
  return {{"collect cluster", "Check a Kubernetes cluster's workloads, roles and network policies",
           with_shared({{"--kubeconfig", "default: KUBECONFIG, a pod's service account, or ~/.kube/config", "FILE"},
                        {"--context", "default: the current one", "NAME"},
                        {"--page-size", "objects in one request (default: 500)", "N"}}),
           collect_cluster},
          {"collect node", "Check a Kubernetes node's kubelet, files and accounts",
           with_shared({{"--root", "where the host's files are (default: /)", "DIR"},
                        {"--name", "default: NODE_NAME, or the host's", "NAME"},
                        {"--baseline", "without a server, where to remember watched files", "FILE"}}),
           collect_node}};
}

}  // namespace tfkeep::cli
