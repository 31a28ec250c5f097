// The command that runs an agent, and the one with which an agent runs a job.
#include "agent/agent.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <format>

#include "agent/job.h"
#include "base/text.h"
#include "cli/command.h"
#include "os/platform.h"
#include "protocol/api/client.h"

namespace tfkeep::cli {
namespace {

using Setting = std::optional<std::string>;

struct RunAgent : Invocation {
  Setting address =
      setting({"--address", "the server, or several (default: TFKEEP_ADDRESS); the token is in TFKEEP_AGENT_TOKEN",
               "URL", Count::kAny});
  Setting ca_file = setting({"--ca-file", "the server's own CA (default: SSL_CERT_FILE, or the system's)", "FILE"});
  Setting name = setting({"--name", "default: the host's", "NAME"});
  Setting accept = setting({"--accept", "plan, apply or both (the default)", "JOBS"});
  Setting single = setting({"--single", "exit after one job"});
  Setting engine_dir =
      setting({"--engine-dir", "a folder with terraform or tofu in it, or in its sub-folders", "DIR", Count::kAny});
  Setting terraform_mirror = setting({"--terraform-mirror", "where to fetch other versions of terraform", "URL"});
  Setting tofu_mirror = setting({"--tofu-mirror", "where to fetch other versions of tofu", "URL"});
  Setting pass_env =
      setting({"--pass-env", "a variable that jobs may see; * stands for any text", "NAME", Count::kAny});
  Setting stop_timeout =
      setting({"--stop-timeout", "how long after SIGTERM the agent will be killed (default: 120s)", "TIME"});
  Setting data = setting({"--data", "for jobs and unsaved states (default: $XDG_STATE_HOME/tfkeep/agent)", "DIR"});
  bool with_parent = flag({"--with-parent", "stop when the process that started it ends"});
  Setting log_level = log_level_option().or_else([&] { return variable("log-level"); });

  // TFKEEP_AGENT_NAME, or else TFC_AGENT_NAME.
  Setting variable(std::string ending) const {
    std::ranges::replace(ending, '-', '_');
    const Setting ours = host.environment.get("TFKEEP_AGENT_" + to_upper(ending));
    return ours ? ours : host.environment.get("TFC_AGENT_" + to_upper(ending));
  }
  // An option, or else its variable.
  Setting setting(const Parameter& parameter) const {
    const std::vector<std::string> all = texts(parameter, parameter.count);
    return all.empty() ? variable(parameter.name.substr(2)) : join(all, ",");
  }
};

std::vector<std::string> items_of(const std::optional<std::string>& list) { return comma_separated(list.value_or("")); }

Result<std::vector<std::string>> read_addresses(const RunAgent& given) {
  const Environment& environment = given.host.environment;
  return given.server_addresses(
      given.address.value_or(environment.get("TFKEEP_ADDRESS") ? "" : environment.get("TFC_ADDRESS").value_or("")));
}

Result<std::vector<std::string>> read_accepts(const RunAgent& given) {
  std::vector<std::string> accepts = items_of(to_lower(given.accept.value_or("plan,apply")));
  // HashiCorp's agent knows more kinds of job, which a list that was written for it may name.
  std::erase_if(accepts, [](const std::string& kind) {
    return kind == "policy" || kind == "assessment" || kind == "ingress" || kind == "test" ||
           kind.starts_with("stack_");
  });
  const auto is_phase = [](const std::string& kind) { return kind == api::kPlan || kind == api::kApply; };
  if (!accepts.empty() && std::ranges::all_of(accepts, is_phase)) return accepts;
  return fail(Code::kInvalid, "--accept takes plan, apply or both, with a comma between");
}

Result<bool> read_single(const RunAgent& given) {
  const std::string text = to_lower(given.single.value_or("false"));
  if (text == "true" || text == "1" || text == "false" || text == "0") return text == "true" || text == "1";
  return fail(Code::kInvalid, std::format("single-execution mode is true or false, not \"{}\"", text));
}

Result<agent::Settings> agent_settings(const RunAgent& given) {
  const auto absolute = [&](const std::string& path) { return resolve(given.working_directory, path).string(); };
  agent::Settings settings{.addresses = TRY(read_addresses(given)),
                           .ca_file = given.ca_file.transform(absolute).value_or(""),
                           .log_level = given.log_level.value_or("info")};
  const std::optional<std::string> data = given.data.or_else([&] { return given.variable("data-dir"); });
  settings.data = absolute(data ? *data : (TRY(given.host.environment.state_home()) / "agent").string());
  if (const std::optional<std::string> pem = given.variable("ca-pem")) {
    settings.ca_file = Path(settings.data) / "ca.pem";
    TRY(write_file(settings.ca_file, *pem));
  }
  for (const std::string& folder : items_of(given.engine_dir)) settings.engine_folders.push_back(absolute(folder));
  for (const std::string engine : {"terraform", "tofu"}) {
    std::string mirror = (engine == "tofu" ? given.tofu_mirror : given.terraform_mirror).value_or("");
    while (mirror.ends_with('/')) mirror.pop_back();
    if (mirror.empty()) continue;
    if (!mirror.starts_with("https://") && !net::is_loopback(net::host_and_port(mirror).host)) {
      return fail(Code::kInvalid, std::format("--{}-mirror must be an https:// URL", engine),
                  "Its checksums are only as good as its connection.");
    }
    settings.mirrors[engine] = mirror;
  }
  if (given.stop_timeout) {
    const Result<Duration> parsed = parse_duration(*given.stop_timeout);
    if (!parsed) return fail("--stop-timeout", parsed.error());
    settings.stop_milliseconds = parsed->count();
  }
  return settings;
}

Result<int> run_agent(const RunAgent& given) {
  TRY(os::check_runs_daemons("agent"));
  auto settings = TRY(agent_settings(given));
  auto accepts = TRY(read_accepts(given));
  const bool is_single = TRY(read_single(given));
  const agent::Options options{.settings = std::move(settings),
                               .token = Secret::copy_of(trim(given.variable("token").value_or(""))),
                               .status = {.name = given.name.value_or(host_name()), .accepts = std::move(accepts)},
                               .is_single = is_single,
                               .passed = items_of(given.pass_env)};
  if (options.token.empty()) {
    return fail(Code::kInvalid, "the agent has no token",
                "Set TFKEEP_AGENT_TOKEN to what this prints: tfkeep admin pool token POOL");
  }
  if (options.status.name.size() > 200) return fail(Code::kInvalid, "an agent's name is at most 200 bytes");
  if (given.with_parent) os::end_with_parent(SIGTERM);
  TRY(agent::run(options, given.host.environment, given.host.transport(), given.console()));
  return 0;
}

Result<int> run_job(const Invocation& given) {
  os::end_with_parent(SIGTERM);
  if (::isatty(STDIN_FILENO) == 1) return fail(Code::kInvalid, "this command is for `tfkeep agent` to run");
  const agent::Assignment assignment =
      TRY(json::decode_as<agent::Assignment>(TRY(read_all(STDIN_FILENO, "standard input")), "the job"));
  // The engine must not inherit the job's token.
  if (const Fd nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC)); ::dup2(nothing.get(), STDIN_FILENO) < 0)
    return fail_errno("open", "/dev/null");
  TRY(agent::run_job(assignment, given.host.environment, given.host.transport(), given.console()));
  return 0;
}

}  // namespace

std::vector<Command> agent_commands() {
  return {command("agent", "Run a server's plans and applies, from inside a private network", run_agent),
          command("agent job", "", run_job)};
}

}  // namespace tfkeep::cli
