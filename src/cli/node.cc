// The command that runs on a host which checks in.
#include "node/node.h"

#include "base/text.h"
#include "cli/command.h"
#include "os/platform.h"
#include "protocol/api/client.h"

namespace tfkeep::cli {
namespace {

Result<node::Options> read_options(const Invocation& invocation) {
  const Environment& environment = invocation.host.environment;
  node::Options options{
      .ca_file = resolve(invocation.working_directory, *invocation.value("--ca-file")),
      .organization = invocation.value("--org").value_or(environment.get("TFKEEP_ORGANIZATION").value_or("default")),
      .role = *invocation.value("--role"),
      .name = invocation.value("--name").value_or(std::string(split(host_name(), '.').front())),
      .join_token = Secret::copy_of(trim(environment.get("TFKEEP_JOIN_TOKEN").value_or(""))),
      .data = resolve(invocation.working_directory, invocation.value("--data").value_or("/var/lib/tfkeep-node")),
      .is_once = invocation.has("--once")};
  if (!TRY(read_file(options.ca_file, std::size_t{1} << 20)).contains("BEGIN CERTIFICATE")) {
    return fail(Code::kInvalid, options.ca_file.string() + " holds no certificate", "Give the server's ca.pem.");
  }
  options.interval = TRY(invocation.duration("--interval")).value_or(options.interval);
  if (options.interval < std::chrono::seconds(1) || options.interval > std::chrono::hours(1)) {
    return fail(Code::kInvalid, "--interval must be from 1s to 1h");
  }
  options.addresses = comma_separated(invocation.has("--address") ? join(invocation.values("--address"), ",")
                                                                  : environment.get("TFKEEP_ADDRESS").value_or(""));
  if (options.addresses.empty()) {
    return fail(Code::kInvalid, "no server is named", "Set TFKEEP_ADDRESS, or give --address.");
  }
  for (std::string& address : options.addresses) address = TRY(api::canonical_address(address));
  return options;
}

Result<int> run_node(const Invocation& invocation) {
  TRY(os::check_runs_daemons("node run"));
  StopSignals stop;
  const json::Log log = TRY(invocation.log());
  const node::Options options = TRY(read_options(invocation));
  const bool is_well = TRY(node::run(options, invocation.host, log, stop));
  return options.is_once && !is_well ? 1 : 0;
}

}  // namespace

std::vector<Command> node_commands() {
  return {{"node run",
           "Prove who this host is, and keep it configured by its role's bundle",
           {{"--role", "the host's", "NAME", Count::kRequired},
            {"--ca-file", "the server's CA; no other is trusted", "FILE", Count::kRequired},
            {"--address", "the server, or several (default: TFKEEP_ADDRESS)", "URL", Count::kAny},
            {"--org", "the organization (default: TFKEEP_ORGANIZATION, or `default`)", "NAME"},
            {"--name", "with a token in TFKEEP_JOIN_TOKEN (default: the host's)", "NAME"},
            {"--data", "default: /var/lib/tfkeep-node", "DIR"},
            {"--interval", "between check-ins (default: 30s)", "TIME"},
            {"--once", "exit after one attempt, or when there is nothing to do"},
            log_level_option()},
           run_node}};
}

}  // namespace tfkeep::cli
