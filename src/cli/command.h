#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/options.h"

namespace tfkeep::cli {

// The exit code of a command whose --fail-on has been met.
inline constexpr int kGateClosed = 2;

// One of tfkeep's own commands. Whatever is not one of them belongs to the engine.
struct Command {
  std::string name;     // With the words of any groups that it is in before it.
  std::string summary;  // Empty for one that is not for people.
  void (*declare)(const Invocation&);
  std::function<Result<int>(const Invocation&)> run;
};

template <typename Options>
Options read_options(const Invocation& invocation) {
  return {invocation};
}

// The command has the parameters of `Whole`, which is `Options` or derives from it.
template <typename Options, typename Whole = Options>
Command command(std::string name, std::string summary, Result<int> (*run)(const Options&)) {
  return {std::move(name), std::move(summary), [](const Invocation& invocation) { read_options<Whole>(invocation); },
          [run](const Invocation& invocation) -> Result<int> {
            auto options = read_options<Whole>(invocation);
            TRY(invocation.arguments->validity);
            TRY(options.prepare());
            return run(options);
          }};
}

// The error's own hint, or else the command that deals with its `state::Trouble`, or else advice that fits its code.
std::string hint_for(const Error& error);

// What the wrapper's commands and their `admin` counterparts both say.
std::string nothing_to_roll_back(std::uint64_t current, std::uint64_t wanted);
std::string about_kept_orphans(std::uint64_t count);

// One function for each file of commands.
std::vector<Command> inspecting_commands();
std::vector<Command> listing_commands();
std::vector<Command> maintaining_commands();
std::vector<Command> moving_commands();
std::vector<Command> key_commands();
std::vector<Command> key_change_commands();
std::vector<Command> question_commands();
std::vector<Command> review_commands();
std::vector<Command> serving_commands();
std::vector<Command> agent_commands();
std::vector<Command> cluster_commands();
std::vector<Command> node_commands();
std::vector<Command> collect_commands();
std::vector<Command> role_commands();
std::vector<Command> finding_commands();
std::vector<Command> access_commands();
std::vector<Command> user_commands();
std::vector<Command> audit_commands();
std::vector<Command> run_commands();
std::vector<Command> pool_commands();
std::vector<Command> webhook_commands();
std::vector<Command> workspace_commands();
std::vector<Command> variable_commands();
std::vector<Command> project_commands();
std::vector<Command> module_commands();
std::vector<Command> identity_commands();
std::vector<Command> import_commands();

}  // namespace tfkeep::cli
