// The command that runs an agent, and the one with which an agent runs a job.
#include "agent/agent.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <format>

#include "agent/job.h"
#include "base/text.h"
#include "cli/command.h"
#include "json/log.h"
#include "os/platform.h"
#include "protocol/api/client.h"

namespace tfkeep::cli {
namespace {

// An option, or else TFKEEP_AGENT_NAME, or else TFC_AGENT_NAME.
std::optional<std::string> setting(const Invocation& invocation, std::string name) {
  if (invocation.has("--" + name)) return join(invocation.values("--" + name), ",");
  std::ranges::replace(name, '-', '_');
  const Environment& environment = invocation.host.environment;
  return environment.get("TFKEEP_AGENT_" + to_upper(name)).or_else([&] {
    return environment.get("TFC_AGENT_" + to_upper(name));
  });
}

std::vector<std::string> items_of(const std::optional<std::string>& list) { return comma_separated(list.value_or("")); }

Result<std::vector<std::string>> read_addresses(const Invocation& invocation) {
  const Environment& environment = invocation.host.environment;
  std::vector<std::string> addresses =
      items_of(setting(invocation, "address").or_else([&] { return environment.get("TFKEEP_ADDRESS"); }).or_else([&] {
        return environment.get("TFC_ADDRESS");
      }));
  for (std::string& address : addresses) address = TRY(api::canonical_address(address));
  if (!addresses.empty()) return addresses;
  return fail(Code::kInvalid, "no server is named", "Set TFKEEP_ADDRESS, or give --address.");
}

Result<std::vector<std::string>> read_accepts(const Invocation& invocation) {
  std::vector<std::string> accepts = items_of(to_lower(setting(invocation, "accept").value_or("plan,apply")));
  // HashiCorp's agent knows more kinds of job, which a list that was written for it may name.
  std::erase_if(accepts, [](const std::string& kind) {
    return kind == "policy" || kind == "assessment" || kind == "ingress" || kind == "test" ||
           kind.starts_with("stack_");
  });
  const auto is_phase = [](const std::string& kind) { return kind == api::kPlan || kind == api::kApply; };
  if (!accepts.empty() && std::ranges::all_of(accepts, is_phase)) return accepts;
  return fail(Code::kInvalid, "--accept takes plan, apply or both, with a comma between");
}

Result<bool> read_single(const Invocation& invocation) {
  const std::string text = to_lower(setting(invocation, "single").value_or("false"));
  if (text == "true" || text == "1" || text == "false" || text == "0") return text == "true" || text == "1";
  return fail(Code::kInvalid, std::format("single-execution mode is true or false, not \"{}\"", text));
}

Result<agent::Settings> agent_settings(const Invocation& invocation) {
  const auto absolute = [&](const std::string& path) { return resolve(invocation.working_directory, path).string(); };
  agent::Settings settings{.addresses = TRY(read_addresses(invocation)),
                           .ca_file = setting(invocation, "ca-file").transform(absolute).value_or(""),
                           .log_level = setting(invocation, "log-level").value_or("info")};
  const std::optional<std::string> data =
      setting(invocation, "data").or_else([&] { return setting(invocation, "data-dir"); });
  settings.data = absolute(data ? *data : (TRY(invocation.host.environment.state_home()) / "agent").string());
  if (const std::optional<std::string> pem = setting(invocation, "ca-pem")) {
    settings.ca_file = Path(settings.data) / "ca.pem";
    TRY(write_file(settings.ca_file, *pem));
  }
  for (const std::string& folder : items_of(setting(invocation, "engine-dir")))
    settings.engine_folders.push_back(absolute(folder));
  for (const std::string engine : {"terraform", "tofu"}) {
    std::string mirror = setting(invocation, engine + "-mirror").value_or("");
    while (mirror.ends_with('/')) mirror.pop_back();
    if (mirror.empty()) continue;
    if (!mirror.starts_with("https://") && !net::is_loopback(net::host_and_port(mirror).host)) {
      return fail(Code::kInvalid, std::format("--{}-mirror must be an https:// URL", engine),
                  "Its checksums are only as good as its connection.");
    }
    settings.mirrors[engine] = mirror;
  }
  if (const std::optional<std::string> timeout = setting(invocation, "stop-timeout")) {
    const Result<Duration> parsed = parse_duration(*timeout);
    if (!parsed) return fail("--stop-timeout", parsed.error());
    settings.stop_milliseconds = parsed->count();
  }
  return settings;
}

Result<int> run_agent(const Invocation& invocation) {
  TRY(os::check_runs_daemons("agent"));
  auto settings = TRY(agent_settings(invocation));
  auto accepts = TRY(read_accepts(invocation));
  const bool is_single = TRY(read_single(invocation));
  const agent::Options options{
      .settings = std::move(settings),
      .token = Secret::copy_of(trim(setting(invocation, "token").value_or(""))),
      .status = {.name = setting(invocation, "name").value_or(host_name()), .accepts = std::move(accepts)},
      .is_single = is_single,
      .passed = items_of(setting(invocation, "pass-env"))};
  if (options.token.empty()) {
    return fail(Code::kInvalid, "the agent has no token",
                "Set TFKEEP_AGENT_TOKEN to what this prints: tfkeep admin pool token POOL");
  }
  if (options.status.name.size() > 200) return fail(Code::kInvalid, "an agent's name is at most 200 bytes");
  if (invocation.has("--with-parent")) os::end_with_parent(SIGTERM);
  TRY(agent::run(options, invocation.host.environment, invocation.host.transport(), invocation.console()));
  return 0;
}

Result<int> run_job(const Invocation& invocation) {
  os::end_with_parent(SIGTERM);
  if (::isatty(STDIN_FILENO) == 1) return fail(Code::kInvalid, "this command is for `tfkeep agent` to run");
  const agent::Assignment assignment =
      TRY(json::decode_as<agent::Assignment>(TRY(read_all(STDIN_FILENO, "standard input")), "the job"));
  // The engine must not inherit the job's token.
  if (const Fd nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC)); ::dup2(nothing.get(), STDIN_FILENO) < 0)
    return fail_errno("open", "/dev/null");
  TRY(agent::run_job(assignment, invocation.host.environment, invocation.host.transport(), invocation.console()));
  return 0;
}

}  // namespace

std::vector<Command> agent_commands() {
  return {
      {"agent",
       "Run a server's plans and applies, from inside a private network",
       {{"--address", "the server, or several (default: TFKEEP_ADDRESS); the token is in TFKEEP_AGENT_TOKEN", "URL",
         Count::kAny},
        {"--ca-file", "the server's own CA (default: SSL_CERT_FILE, or the system's)", "FILE"},
        {"--name", "default: the host's", "NAME"},
        {"--accept", "plan, apply or both (the default)", "JOBS"},
        {"--single", "exit after one job"},
        {"--engine-dir", "a folder with terraform or tofu in it, or in its sub-folders", "DIR", Count::kAny},
        {"--terraform-mirror", "where to fetch other versions", "URL"},
        {"--tofu-mirror", "the same for tofu", "URL"},
        {"--pass-env", "a variable that jobs may see; * stands for any text", "NAME", Count::kAny},
        {"--stop-timeout", "how long after SIGTERM the agent will be killed (default: 120s)", "TIME"},
        {"--data", "for jobs and unsaved states (default: $XDG_STATE_HOME/tfkeep/agent)", "DIR"},
        {"--with-parent", "stop when the process that started it ends"},
        log_level_option()},
       run_agent},
      {"agent job", "", {}, run_job},
  };
}

}  // namespace tfkeep::cli
