#include "engine/cli_config.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "hcl/attributes.h"
#include "json/message.h"

namespace tfkeep::engine {
namespace {

Path first_present(std::initializer_list<Path> choices) {
  const auto* const found = std::ranges::find_if(choices, path_exists);
  return found == choices.end() ? *choices.begin() : *found;
}

Result<std::vector<Path>> files_of(const Path& engine, const Environment& environment) {
  for (const char* variable : {"TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG"}) {
    if (const std::optional<std::string> file = environment.get(variable)) return std::vector<Path>{*file};
  }
  const Path home = environment.get("HOME").value_or("/nonexistent");
  std::vector<Path> files = {home / ".terraformrc"};
  Path folder = home / ".terraform.d";
  if (engine.filename().string().contains("tofu")) {
    const Path xdg = Path(environment.get("XDG_CONFIG_HOME").value_or("/nonexistent")) / "opentofu";
    files = {first_present({home / ".tofurc", home / ".terraformrc", xdg / "tofurc"})};
    folder = first_present({folder, xdg});
  }
  // A service may not be allowed into $HOME. The engine then goes on without these.
  if (!path_exists(files.front())) files.clear();
  for (const Path& file : path_exists(folder) ? TRY(list_directory(folder)) : std::vector<Path>()) {
    if (file.string().ends_with(".tfrc") || file.string().ends_with(".tfrc.json")) files.push_back(file);
  }
  return files;
}

// An object is a block, and so is each object in a list.
std::string as_hcl(const Message& object) {
  std::string text;
  for (const auto& [key, value] : object.items()) {
    const std::string name = json::to_text(key);
    if (value.is_object()) {
      text += std::format("{} {{\n{}}}\n", name, as_hcl(value));
    } else if (value.is_array() && !value.empty() && value[0].is_object()) {
      for (const Message& block : value) text += as_hcl({{key, block}});
    } else if (!value.is_null()) {
      text += std::format("{} = {}\n", name, json::to_text(value));
    }
  }
  return text;
}

}  // namespace

Result<std::string> cli_config(const Path& engine, const Environment& environment) {
  std::string merged;
  for (const Path& file : TRY(files_of(engine, environment))) {
    const std::string text(without_byte_order_mark(TRY(read_file_if_present(file)).value_or("")));
    const Message message = json::parse_message(text);
    merged += message.is_object() ? as_hcl(message) : text + '\n';
  }
  return merged;
}

Result<Secret> token_for(const std::string& host, const Path& engine, const Environment& environment) {
  for (const std::string& entry : environment.entries()) {
    std::string_view rest = entry;
    if (!take(rest, "TF_TOKEN_")) continue;
    std::string named = to_lower(rest.substr(0, rest.find('=')));
    for (std::size_t at = 0; (at = named.find("__", at)) != std::string::npos;) named.replace(at, 2, "-");
    std::ranges::replace(named, '_', '.');
    if (named == host) return Secret::copy_of(rest.substr(rest.find('=') + 1));
  }
  const Secret config(TRY(cli_config(engine, environment)));
  hcl::Tokens tokens(config.expose());
  std::string found;
  while (const std::optional<std::string_view> word = tokens.next()) {
    if (*word != "credentials" && *word != "\"credentials\"") continue;
    const std::string label = to_lower(tokens.next().value_or(""));
    if (label != "{" && (label != json::to_text(host) || tokens.next() != "{")) continue;
    found = hcl::read_attributes(tokens)[label == "{" ? std::format("{}.token", host) : "token"].value_or(found);
  }
  return Secret(std::move(found));
}

}  // namespace tfkeep::engine
