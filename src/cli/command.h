#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/command_line.h"
#include "json/log.h"
#include "wrapper/project/project.h"

// tfkeep's own commands. Whatever is not one of them belongs to the engine.
namespace tfkeep::cli {

struct Invocation {
  wrapper::Host host;
  engine::CommandLine global{{}};  // Only -chdir.
  Path working_directory;
  std::map<std::string, std::vector<std::string>, std::less<>> given;  // By the name of the option or operand.

  bool has(std::string_view name) const { return given.contains(name); }
  std::vector<std::string> values(std::string_view name) const;
  std::optional<std::string> value(std::string_view name) const;
  Result<std::optional<std::uint64_t>> number(std::string_view name) const;
  Result<std::optional<Duration>> duration(std::string_view name) const;
  // From the working directory. "-" is standard input.
  std::optional<Path> file(std::string_view name) const;
  // What --format or --json asks for, in lower case.
  std::string format() const;
  // A long-running program's, at --log-level.
  Result<json::Log> log() const;

  Console& console() const { return *host.console; }
  Result<wrapper::Project> project() const { return wrapper::Project::locate(host, working_directory); }
};

// The exit code of a command whose --fail-on has been met.
inline constexpr int kGateClosed = 2;

enum class Count : std::uint8_t { kOptional, kRequired, kAny, kRest };

// The name of a last parameter that takes whatever follows a `--`.
inline constexpr std::string_view kAfterDashes = "--";

struct Parameter {
  std::string name;  // "--option", or "OPERAND".
  std::string help;
  std::string value;  // What an option's value is called; empty for a switch.
  Count count = Count::kOptional;
};

struct Command {
  std::string name;     // With the words of any groups that it is in before it.
  std::string summary;  // Empty for one that is not for people.
  std::vector<Parameter> parameters;
  Result<int> (*run)(const Invocation&);
};

inline Parameter json_switch() { return {"--json", "print JSON"}; }
inline Parameter log_level_option() { return {"--log-level", "debug, info, warn or error", "LEVEL"}; }
inline Parameter orphans_switch() { return {"--orphans", "also remove bodies that may be writes lost in a restore"}; }
inline Parameter all_switch() { return {"--all", "every state in the store, not just this folder's"}; }

// Fills `invocation.given`. Answers false if it printed help instead.
Result<bool> parse_arguments(const Command& command, std::span<const std::string> words, Invocation& invocation);

// What the wrapper's commands and their `admin` counterparts both say.
std::string nothing_to_roll_back(std::uint64_t current, std::uint64_t wanted);
std::string about_kept_orphans(std::uint64_t count);

// One function for each file of commands.
std::vector<Command> inspecting_commands();
std::vector<Command> maintaining_commands();
std::vector<Command> moving_commands();
std::vector<Command> key_commands();
std::vector<Command> key_change_commands();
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

}  // namespace tfkeep::cli
