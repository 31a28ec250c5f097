#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/command_line.h"
#include "json/log.h"
#include "wrapper/project/project.h"

namespace tfkeep::cli {

using state::State;
using wrapper::Project;

// kRest takes all that follows. kAfterDashes takes a `--` and all that follows it.
enum class Count : std::uint8_t { kOptional, kRequired, kAny, kRest, kAfterDashes };

struct Parameter {
  std::string name;  // "--option", or "OPERAND".
  std::string help;
  std::string value;  // What an option's value is called; empty for a switch.
  Count count = Count::kOptional;
};

// The parameters that a command has declared, and the text that was given for each.
struct Arguments {
  std::vector<Parameter> declared;
  std::map<std::string, std::vector<std::string>> given;
  Result<> validity;  // Fails once some text is not of its parameter's type.

  // Fills `given`. Answers false if it printed help instead.
  Result<bool> parse(const std::string& command, const std::string& summary, std::span<const std::string> words);
};

// One run of one of tfkeep's own commands. A command that has options derives from this, with a member for each:
//
//   struct Prune : Invocation {
//     std::optional<std::uint64_t> keep = number({"--keep", "remove all but the newest N versions", "N"});
//   };
//
// The struct is made twice: first to learn its parameters, and then with the values that were given for them.
struct Invocation {
  wrapper::Host host;
  engine::CommandLine global{{}};  // Only -chdir.
  Path working_directory;
  Arguments* arguments = nullptr;

  Console& console() const { return *host.console; }
  Result<Project> project() const { return Project::locate(host, working_directory); }
  Result<json::Log> open_log(const std::optional<std::string>& level) const;
  // Of the servers in `list`, which has commas between them, or else of those in TFKEEP_ADDRESS.
  Result<std::vector<std::string>> server_addresses(const std::string& list) const;
  Path file_named(const std::string& name) const { return working_directory / (name == "-" ? "/dev/stdin" : name); }
  // Called just before the command runs. A derived struct may hide it.
  static Result<> prepare() { return {}; }

 protected:
  // Each of these declares a parameter, and gives its value.
  bool flag(const Parameter& parameter) const { return text(parameter).has_value(); }
  std::optional<std::string> text(const Parameter& parameter) const;
  std::string required(Parameter parameter) const;
  std::vector<std::string> texts(Parameter parameter, Count count = Count::kAny) const;
  std::optional<std::uint64_t> number(const Parameter& parameter) const;
  std::optional<Duration> duration(const Parameter& parameter) const;
  std::optional<bool> yes_or_no(const Parameter& parameter) const;
  std::optional<Path> input_file(const Parameter& parameter) const;
  std::optional<Path> folder(const Parameter& parameter) const;

  bool json_flag() const { return flag({"--json", "print JSON"}); }
  bool all_flag() const { return flag({"--all", "every state in the store, not just this folder's"}); }
  bool orphans_flag() const {
    return flag({"--orphans", "also remove the writes that a restore of the store has lost"});
  }
  std::optional<std::string> log_level_option() const {
    return text({"--log-level", "debug, info, warn or error", "LEVEL"});
  }
};

template <typename Options = Invocation>
struct WithJson : Options {
  bool as_json = this->json_flag();
};

}  // namespace tfkeep::cli
