#include "engine/command_line.h"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>

#include "base/text.h"

namespace tfkeep::engine {
namespace {

using namespace std::string_view_literals;

// Flags whose value may be the next word.
constexpr std::array kFlagsWithValues = {"backend-config"sv,
                                         "backup"sv,
                                         "deprecation"sv,
                                         "exclude"sv,
                                         "exclude-file"sv,
                                         "from-module"sv,
                                         "generate-config-out"sv,
                                         "invoke"sv,
                                         "json-into"sv,
                                         "lock-timeout"sv,
                                         "lockfile"sv,
                                         "module"sv,
                                         "module-depth"sv,
                                         "out"sv,
                                         "parallelism"sv,
                                         "plan"sv,
                                         "plugin-dir"sv,
                                         "replace"sv,
                                         "state"sv,
                                         "state-out"sv,
                                         "target"sv,
                                         "target-file"sv,
                                         "test-directory"sv,
                                         "type"sv,
                                         "var"sv,
                                         "var-file"sv};

// Splits as the engines do: at white space, with quotes and backslashes, and with no expansion.
std::optional<std::vector<std::string>> shell_words(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  bool escaped = false;
  char quote = 0;
  for (const char c : text) {
    if (!escaped && quote == 0 && " \t\r\n"sv.contains(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (std::exchange(escaped, false)) {
      words.back() += c;
    } else if (c == '\\' && quote != '\'') {
      escaped = true;
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back().push_back(c);
    }
  }
  if (escaped || quote != 0) return std::nullopt;
  return words;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::contains(choices, word);
}

}  // namespace

CommandLine::CommandLine(std::vector<std::string> words) {
  const auto command = std::ranges::find_if(words, [](const std::string& word) { return !word.starts_with('-'); });
  global_.assign(words.begin(), command);
  if (command == words.end()) return;
  command_ = *command;
  arguments_ = parse({command + 1, words.end()});
}

std::vector<CommandLine::Argument> CommandLine::parse(std::vector<std::string> words) const {
  std::vector<Argument> arguments;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    const std::size_t name = word.find_first_not_of('-');
    if (name == 0 || name == std::string::npos) {
      arguments.push_back({.value = word, .words = {word}});
      continue;
    }
    const std::size_t equals = word.find('=');
    Argument argument{.flag = word.substr(name, equals - name), .value = "true", .words = {word}};
    const bool is_switch_here = command_ == "show" && argument.flag == "state";
    if (equals != std::string::npos) {
      argument.value = word.substr(equals + 1);
    } else if (std::ranges::contains(kFlagsWithValues, argument.flag) && !is_switch_here && at + 1 < words.size()) {
      argument.value = argument.words.emplace_back(words[++at]);
    }
    arguments.push_back(std::move(argument));
  }
  return arguments;
}

std::vector<std::string> CommandLine::variables() const {
  std::string specific = "TF_CLI_ARGS_" + command_;
  if (has_subcommand()) specific += '_' + subcommand();
  std::ranges::replace(specific, '-', '_');
  return {"TF_CLI_ARGS", specific};
}

Result<> CommandLine::absorb(const Environment& environment) {
  for (const std::string& variable : variables()) {
    std::optional<std::vector<std::string>> words = shell_words(environment.get(variable).value_or(""));
    if (!words) return fail(Code::kInvalid, std::format("{} has an unfinished quote", variable), "Close the quote.");
    arguments_.insert_range(arguments_.begin() + (has_subcommand() ? 1 : 0), parse(*std::move(words)));
  }
  return {};
}

std::optional<std::string> CommandLine::chdir() const {
  constexpr std::string_view kOption = "-chdir=";
  for (const std::string& word : global_ | std::views::reverse) {
    if (word.starts_with(kOption)) return word.substr(kOption.size());
  }
  return std::nullopt;
}

std::string CommandLine::subcommand() const {
  const auto first = std::ranges::find(arguments_, "", &Argument::flag);
  return first == arguments_.end() ? "" : first->value;
}

bool CommandLine::has_subcommand() const {
  return is_one_of(command_, {"state", "providers", "workspace"}) && !arguments_.empty() && arguments_[0].flag.empty();
}

bool CommandLine::asks_for_help_or_version() const {
  return std::ranges::any_of(words(), [](const std::string& word) {
    return is_one_of(word, {"-h", "-help", "--help", "-v", "-version", "--version"});
  });
}

std::optional<std::string> CommandLine::flag(std::string_view name) const {
  const auto found = std::ranges::find_last(arguments_, name, &Argument::flag);
  return found.empty() ? std::nullopt : std::optional(found.front().value);
}

std::vector<std::string> CommandLine::flags(std::string_view name) const {
  std::vector<std::string> found;
  for (const Argument& argument : arguments_) {
    if (argument.flag == name) found.push_back(argument.value);
  }
  return found;
}

std::vector<std::string> CommandLine::variable_flags() const {
  std::vector<std::string> found;
  for (const Argument& argument : arguments_) {
    if (argument.flag == "var" || argument.flag == "var-file") found.append_range(argument.words);
  }
  return found;
}

bool CommandLine::is_on(std::string_view name) const {
  return is_one_of(to_lower(flag(name).value_or("")), {"1", "t", "true"});
}

bool CommandLine::is_off(std::string_view name) const {
  return is_one_of(to_lower(flag(name).value_or("")), {"0", "f", "false"});
}

void CommandLine::remove_flag(std::string_view name) {
  std::erase_if(arguments_, [&](const Argument& argument) { return argument.flag == name; });
}

void CommandLine::set_flag(std::string_view name, std::string_view value) {
  remove_flag(name);
  arguments_.insert_range(arguments_.begin(), parse({std::format("-{}={}", name, value)}));
}

std::vector<std::string> CommandLine::operands() const { return flags(""); }

std::optional<std::string> CommandLine::operand() const { return flag(""); }

void CommandLine::set_operand(std::string value) {
  std::ranges::find_last(arguments_, "", &Argument::flag).front() = {.value = value, .words = {value}};
}

std::vector<std::string> CommandLine::words() const {
  std::vector<std::string> all = global_;
  if (!command_.empty()) all.push_back(command_);
  for (const Argument& argument : arguments_) all.append_range(argument.words);
  return all;
}

CommandLine CommandLine::with(std::vector<std::string> command_and_arguments) const {
  command_and_arguments.insert_range(command_and_arguments.begin(), global_);
  return CommandLine(std::move(command_and_arguments));
}

}  // namespace tfkeep::engine
