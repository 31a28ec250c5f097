// The command that runs on a host which checks in.
#include "node/node.h"

#include "base/text.h"
#include "cli/command.h"
#include "os/platform.h"
#include "protocol/api/client.h"

namespace tfkeep::cli {
namespace {

struct RunNode : Invocation {
  std::string role = required({"--role", "the kind of host that this is, such as web", "NAME"});
  std::string ca_file = required({"--ca-file", "the server's CA; no other is trusted", "FILE"});
  std::vector<std::string> address = texts({"--address", "the server, or several (default: TFKEEP_ADDRESS)", "URL"});
  std::optional<std::string> org =
      text({"--org", "the organization (default: TFKEEP_ORGANIZATION, or `default`)", "NAME"});
  std::optional<std::string> name =
      text({"--name", "the node's name, if it joins with TFKEEP_JOIN_TOKEN (default: the host's)", "NAME"});
  std::optional<std::string> data = text({"--data", "default: /var/lib/tfkeep-node", "DIR"});
  std::optional<Duration> interval = duration({"--interval", "the time between check-ins (default: 30s)", "TIME"});
  bool once = flag({"--once", "exit after one attempt, or when there is nothing to do"});
  std::optional<std::string> log_level = log_level_option();
};

Result<node::Options> node_options(const RunNode& given) {
  const Environment& environment = given.host.environment;
  node::Options options{.ca_file = resolve(given.working_directory, given.ca_file),
                        .organization = given.org.value_or(environment.get("TFKEEP_ORGANIZATION").value_or("default")),
                        .role = given.role,
                        .name = given.name.value_or(std::string(split(host_name(), '.').front())),
                        .join_token = Secret::copy_of(trim(environment.get("TFKEEP_JOIN_TOKEN").value_or(""))),
                        .data = resolve(given.working_directory, given.data.value_or("/var/lib/tfkeep-node")),
                        .is_once = given.once};
  if (!TRY(read_file(options.ca_file, std::size_t{1} << 20)).contains("BEGIN CERTIFICATE")) {
    return fail(Code::kInvalid, options.ca_file.string() + " holds no certificate", "Give the server's ca.pem.");
  }
  options.interval = given.interval.value_or(options.interval);
  if (options.interval < std::chrono::seconds(1) || options.interval > std::chrono::hours(1)) {
    return fail(Code::kInvalid, "--interval must be from 1s to 1h");
  }
  options.addresses = TRY(given.server_addresses(join(given.address, ",")));
  return options;
}

Result<int> run_node(const RunNode& given) {
  TRY(os::check_runs_daemons("node run"));
  StopSignals stop;
  const json::Log log = TRY(given.open_log(given.log_level));
  const node::Options options = TRY(node_options(given));
  const bool is_well = TRY(node::run(options, given.host, log, stop));
  return options.is_once && !is_well ? 1 : 0;
}

}  // namespace

std::vector<Command> node_commands() {
  return {command("node run", "Prove who this host is, and keep it configured by its role's bundle", run_node)};
}

}  // namespace tfkeep::cli
