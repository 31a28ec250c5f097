#include <sys/resource.h>

#include <algorithm>
#include <exception>
#include <format>
#include <ranges>

#include "base/text.h"
#include "cli/ask/questions.h"
#include "cli/command.h"
#include "cli/help.h"
#include "cli/output.h"
#include "crypto/digest.h"
#include "os/terminal.h"
#include "wrapper/run/run.h"

namespace tfkeep::cli {
namespace {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  for (const auto group :
       {inspecting_commands, listing_commands,    review_commands,   maintaining_commands, moving_commands,
        key_commands,        key_change_commands, serving_commands,  agent_commands,       node_commands,
        cluster_commands,    collect_commands,    access_commands,   user_commands,        audit_commands,
        workspace_commands,  run_commands,        pool_commands,     webhook_commands,     role_commands,
        finding_commands,    question_commands,   variable_commands, project_commands,     module_commands,
        identity_commands,   import_commands}) {
    commands.append_range(group());
  }
  return commands;
}

// The commands that start with as many of `words` as any does. None if the first word starts none.
std::vector<Command> group_named(std::span<const std::string> words, const std::vector<Command>& commands) {
  std::vector<Command> group;
  for (std::string start; const std::string& word : words) {
    start += word + ' ';
    const auto is_member = [&](const Command& one) { return !one.summary.empty() && one.name.starts_with(start); };
    if (std::ranges::none_of(commands, is_member)) break;
    group.assign_range(commands | std::views::filter(is_member));
  }
  return group;
}

Result<Path> working_directory(const engine::CommandLine& command_line) {
  Path folder = resolve(".", command_line.chdir().value_or("."));
  if (folder.is_absolute() && path_exists(folder / ".")) return folder;
  return fail(Code::kInvalid, std::format("there is no folder {}", folder.string()), "Check -chdir.");
}

Result<int> run(std::vector<std::string> words, const wrapper::Host& host) {
  const std::vector<Command> commands = all_commands();
  if (words.size() > 1 && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (words.empty() || (words.size() == 1 && (words[0] == "help" || words[0] == "--help" || words[0] == "-h"))) {
    return print(general_help(commands));
  }

  // Standard output is the engine's, because tools parse it.
  if (words.size() == 1 && words[0] == "--version") host.console->write(own_version() + '\n');

  const engine::CommandLine command_line(words);
  auto folder = TRY(working_directory(command_line));
  Arguments arguments;
  const Invocation invocation{host, command_line.with({}), std::move(folder), &arguments};
  const std::span<const std::string> rest = std::span(words).subspan(invocation.global.words().size());
  const auto words_in_common = [&](const Command& command) {
    const std::vector<std::string_view> name = split(command.name, ' ');
    return std::ranges::starts_with(rest, name) ? name.size() : 0;
  };
  if (const Command& command = *std::ranges::max_element(commands, {}, words_in_common);
      words_in_common(command) > 0 && !is_engines_query(command_line)) {
    command.declare(invocation);
    const bool is_to_run = TRY(arguments.parse(command.name, command.summary, rest.subspan(words_in_common(command))));
    if (!is_to_run) return print(end_of_help(command, commands));
    Result<int> code = command.run(invocation);
    if (failed_with(code, Code::kInvalid) && hint_for(code.error()).empty())
      code.error().hint = std::format("See: tfkeep {} --help", command.name);
    return code;
  }
  if (const std::vector<Command> group = group_named(rest, commands); !group.empty()) {
    TRY(print(commands_by_task(group)));
    return command_line.asks_for_help_or_version() ? 0 : 1;
  }
  Project project = TRY(invocation.project());
  return wrapper::run_engine(project, command_line);
}

}  // namespace
}  // namespace tfkeep::cli

int main(int argc, char** argv) try {
  using namespace tfkeep;

  // A core dump, ours or the engine's, would hold the state in the clear.
  rlimit core{};
  ::getrlimit(RLIMIT_CORE, &core);
  core.rlim_cur = 0;
  ::setrlimit(RLIMIT_CORE, &core);

  terminal_console().hint_for = cli::hint_for;
  const Environment environment = Environment::of_this_process();
  crypto::start_openssl(environment.get("OPENSSL_CONF").has_value());
  const std::string called = argc > 0 ? Path(argv[0]).filename() : "";
  const wrapper::Host host{
      .environment = environment,
      .console = &terminal_console(),
      .clock = &system_clock(),
      .http = net::make_client(environment),
      .default_engine = called == "terraform" || called == "tofu" ? std::optional(called) : std::nullopt};
  const Result<int> code = cli::run({argv + 1, argv + argc}, host);
  if (!code) host.console->error(code.error());
  return code.value_or(1);
} catch (const std::exception& error) {
  tfkeep::terminal_console().error(tfkeep::error_from(error));
  return 1;
}
