#include "cli/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <format>

#include "base/text.h"
#include "cli/output.h"
#include "protocol/api/client.h"

namespace tfkeep::cli {
namespace {

CLI::Option* declare(CLI::App& app, const Parameter& parameter) {
  if (parameter.name.starts_with('-') && parameter.value.empty()) return app.add_flag(parameter.name, parameter.help);
  CLI::Option* const option = app.add_option(parameter.name)->description(parameter.help)->type_name(parameter.value);
  if (parameter.count == Count::kRequired || parameter.count == Count::kRest) option->required();
  if (parameter.count == Count::kAny) option->take_all();
  if (parameter.count == Count::kRest || (parameter.count == Count::kAny && option->get_positional()))
    option->expected(1, -1);
  return option;
}

// Engine users type -json for --json.
std::vector<std::string> with_two_dashes(std::span<const Parameter> parameters, std::span<const std::string> words) {
  std::vector<std::string> result(words.begin(), words.end());
  for (std::string& word : result) {
    if (word == "--") break;
    if (word == "-") continue;
    const std::string longer = "-" + word.substr(0, word.find('='));
    if (longer == "--help" || std::ranges::contains(parameters, longer, &Parameter::name)) word.insert(0, "-");
  }
  return result;
}

}  // namespace

Result<bool> Arguments::parse(const std::string& command, const std::string& summary,
                              std::span<const std::string> words) {
  CLI::App app(summary, "tfkeep " + command);
  std::map<std::string, const CLI::Option*> options;
  for (const Parameter& parameter : declared) {
    if (parameter.count != Count::kAfterDashes) {
      options[parameter.name] = declare(app, parameter);
      continue;
    }
    app.footer(parameter.help);
    const auto dashes = std::ranges::find(words, "--");
    given[parameter.name].assign(dashes, words.end());
    words = {words.begin(), dashes};
  }
  // A command to run is taken as it stands: CLI11 would read "[a,b]" as a list.
  const bool takes_rest = !declared.empty() && declared.back().count == Count::kRest;
  if (takes_rest && !words.empty() && (words[0] == "--" ? words.size() > 1 : !words[0].starts_with('-'))) {
    given[declared.back().name].assign(words.begin() + (words[0] == "--" ? 1 : 0), words.end());
    return true;
  }

  std::vector<std::string> reversed = with_two_dashes(declared, words);
  std::erase(reversed, "-no-color");  // Terragrunt adds it to every command.
  std::ranges::reverse(reversed);
  try {
    app.parse(std::move(reversed));
  } catch (const CLI::CallForHelp&) {
    TRY(print(app.help()));
    return false;
  } catch (const CLI::ParseError& error) {
    return fail(Code::kInvalid, error.what(), std::format("See: tfkeep {} --help", command));
  }
  for (const auto& [name, option] : options) given[name] = option->results();
  return true;
}

Result<json::Log> Invocation::open_log(const std::optional<std::string>& level) const {
  return json::Log(console(), *host.clock, TRY(json::Log::parse_level(level.value_or("info"))));
}

Result<std::vector<std::string>> Invocation::server_addresses(const std::string& list) const {
  auto addresses = comma_separated(list.empty() ? host.environment.get("TFKEEP_ADDRESS").value_or("") : list);
  for (std::string& address : addresses) address = TRY(api::canonical_address(address));
  if (!addresses.empty()) return addresses;
  return fail(Code::kInvalid, "no server is named", "Set TFKEEP_ADDRESS, or give --address.");
}

std::vector<std::string> Invocation::texts(Parameter parameter, Count count) const {
  parameter.count = count;
  return arguments->given[arguments->declared.emplace_back(std::move(parameter)).name];
}

std::optional<std::string> Invocation::text(const Parameter& parameter) const {
  const std::vector<std::string> all = texts(parameter, parameter.count);
  return all.empty() ? std::nullopt : std::optional(all.back());
}

std::string Invocation::required(Parameter parameter) const {
  parameter.count = Count::kRequired;
  return text(parameter).value_or("");
}

std::optional<std::uint64_t> Invocation::number(const Parameter& parameter) const {
  const std::optional<std::string> given = text(parameter);
  if (!given || parse_unsigned(*given)) return given.and_then(parse_unsigned);
  arguments->validity =
      fail(Code::kInvalid, std::format("{} must be a whole number, not \"{}\"", parameter.name, *given));
  return std::nullopt;
}

std::optional<Duration> Invocation::duration(const Parameter& parameter) const {
  const std::optional<Result<Duration>> given = text(parameter).transform(parse_duration);
  if (given && !*given) arguments->validity = fail(parameter.name, given->error());
  return given && *given ? std::optional(**given) : std::nullopt;
}

std::optional<bool> Invocation::yes_or_no(const Parameter& parameter) const {
  const std::optional<std::string> given = text(parameter).transform(to_lower);
  if (given && given != "yes" && given != "no")
    arguments->validity = fail(Code::kInvalid, parameter.name + " takes yes or no");
  return given ? std::optional(given == "yes") : std::nullopt;
}

std::optional<Path> Invocation::input_file(const Parameter& parameter) const {
  return text(parameter).transform([&](const std::string& name) { return file_named(name); });
}

std::optional<Path> Invocation::folder(const Parameter& parameter) const {
  return text(parameter).transform([&](const std::string& name) { return resolve(working_directory, name); });
}

}  // namespace tfkeep::cli
