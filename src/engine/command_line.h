#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "os/environment.h"

namespace tfkeep::engine {

// An engine's arguments, read as the engine reads them. Words that we do not change reach it as they were typed.
class CommandLine {
 public:
  explicit CommandLine(std::vector<std::string> words);

  // TF_CLI_ARGS, and the one for this command, as in TF_CLI_ARGS_plan or TF_CLI_ARGS_state_mv.
  std::vector<std::string> variables() const;
  // Puts their words where the engine would. The engine must then not see those variables.
  Result<> absorb(const Environment& environment);

  std::optional<std::string> chdir() const;
  const std::string& command() const { return command_; }  // Empty if there is none.
  std::string subcommand() const;                          // "mv" in `state mv`.
  bool asks_for_help_or_version() const;

  // The value of the last -NAME=VALUE or -NAME VALUE; "true" for a bare switch.
  std::optional<std::string> flag(std::string_view name) const;
  // The values of all of them, in order.
  std::vector<std::string> flags(std::string_view name) const;
  // The flags that give variables their values, as they were typed.
  std::vector<std::string> variable_flags() const;
  bool is_on(std::string_view name) const;
  bool is_off(std::string_view name) const;
  void remove_flag(std::string_view name);
  void set_flag(std::string_view name, std::string_view value);

  // The words that are neither a flag nor a flag's value, and the last of them.
  std::vector<std::string> operands() const;
  std::optional<std::string> operand() const;
  void set_operand(std::string value);

  std::vector<std::string> words() const;
  // Another command with the same global options.
  CommandLine with(std::vector<std::string> command_and_arguments) const;

 private:
  struct Argument {
    std::string flag;  // Empty for an operand.
    std::string value;
    std::vector<std::string> words;
  };
  bool has_subcommand() const;
  std::vector<Argument> parse(std::vector<std::string> words) const;

  std::vector<std::string> global_;
  std::string command_;
  std::vector<Argument> arguments_;
};

}  // namespace tfkeep::engine
