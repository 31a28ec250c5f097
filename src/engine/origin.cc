#include "engine/origin.h"

#include <re2/re2.h>

#include <algorithm>
#include <format>
#include <set>

#include "base/text.h"
#include "engine/folder.h"
#include "hcl/tokens.h"

namespace tfkeep::engine {
namespace {

// The text of HCL without its comments and blanks, but for one space between two words.
std::string code_in(const Path& file) {
  const std::string text = read_text_file(file, kMaxFileSize).value_or("");
  const auto is_in_word = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
  std::string code;
  for (hcl::Tokens tokens(text); const std::optional<std::string_view> token = tokens.next();) {
    if (!code.empty() && is_in_word(code.back()) && is_in_word(token->front())) code += ' ';
    code += *token;
  }
  return code;
}

// `reference` gives the block, and then the output if one is named.
std::map<std::string, std::set<std::string>> outputs_named_in(re2::StringPiece code, const RE2& reference) {
  std::map<std::string, std::set<std::string>> named;
  for (std::string block, output; RE2::FindAndConsume(&code, reference, &block, &output);)
    named[block].insert(output.empty() ? "*" : output);
  return named;
}

std::vector<Origin::Reader> readers_in(const Path& folder) {
  static const RE2 kBlock(R"re(data ?"?(terraform_remote_state|tfe_outputs)"? ?"?([\w-]+)"?\{)re");
  static const RE2 kReference(R"re(data\.((?:terraform_remote_state|tfe_outputs)\.[\w-]+)(?:\[[^\]]*\])?)re"
                              R"re((?:\.(?:outputs|values|nonsensitive_values)(?:\.|\[")([\w-]+))?)re");
  std::string code;
  for (const Path& file : configuration_files(folder).value_or(std::vector<Path>())) code += code_in(file) + '\n';
  std::map<std::string, std::set<std::string>> named = outputs_named_in(code, kReference);
  re2::StringPiece rest = code;
  for (std::string type, name; RE2::FindAndConsume(&rest, kBlock, &type, &name);)
    named.try_emplace(std::format("{}.{}", type, name));
  std::vector<Origin::Reader> readers;
  readers.reserve(named.size());
  for (const auto& [block, outputs] : named) readers.push_back({"data." + block, "", {std::from_range, outputs}});
  return readers;
}

std::map<std::string, std::string> locked_providers(const Path& folder) {
  static const RE2 kLocked(R"re(provider"([^"]+)"\{version="([^"]+)")re");
  const std::string code = code_in(folder / ".terraform.lock.hcl");
  std::map<std::string, std::string> providers;
  re2::StringPiece rest = code;
  for (std::string source, version; RE2::FindAndConsume(&rest, kLocked, &source, &version);)
    providers[source] = version;
  return providers;
}

// A module's parameters may hold a key or a signature.
std::string without_credentials(std::string_view source) {
  const std::size_t query = std::min(source.find('?'), source.size());
  std::string kept = without_user(std::string(source.substr(0, query)));
  for (const std::string_view parameter : split(source.substr(std::min(query + 1, source.size())), '&')) {
    if (parameter.starts_with("ref=")) kept += std::format("?{}", parameter);
  }
  return kept;
}

Result<std::vector<Origin::Module>> installed_modules(const Message& manifest) {
  static const RE2 kRef("[?&]ref=([^&]+)");
  std::vector<Origin::Module> modules;
  for (const Message& one : manifest.at("Modules")) {
    const std::string key = one.at("Key");
    if (key.empty()) continue;
    Origin::Module& module =
        modules.emplace_back("", without_credentials(one.at("Source").get<std::string>()), one.value("Version", ""));
    for (const std::string_view name : split(key, '.'))
      module.address += std::format("{}module.{}", module.address.empty() ? "" : ".", name);
    if (module.version.empty()) RE2::PartialMatch(module.source, kRef, &module.version);
  }
  return modules;
}

}  // namespace

bool Origin::is_empty() const { return Message(*this) == Message(Origin()); }

void Origin::complete_with(const Origin& other) {
  const auto fill = [&](auto... members) {
    ((this->*members = (this->*members).empty() ? other.*members : this->*members), ...);
  };
  fill(&Origin::actor, &Origin::commit, &Origin::tree, &Origin::job_url, &Origin::providers, &Origin::modules,
       &Origin::readers);
}

Origin origin_in(const Path& folder, const Environment& environment) {
  const std::string manifest = read_file(data_directory(folder, environment) / "modules/modules.json").value_or("");
  return {.providers = locked_providers(folder),
          .modules = json::decode(manifest, "", installed_modules).value_or(std::vector<Origin::Module>()),
          .readers = readers_in(folder)};
}

std::vector<Origin::Reader> dependencies_of_unit(const Path& folder) {
  static const RE2 kBlock(R"re(dependency"([\w-]+)"\{.*?config_path="(?:\$\{get_terragrunt_dir\(\)\}/)?([^"]*)")re");
  static const RE2 kReference(R"re(dependency\.([\w-]+)\.outputs(?:(?:\.|\[")([\w-]+))?)re");
  const std::string code = code_in(folder / "terragrunt.hcl");
  std::map<std::string, std::set<std::string>> named = outputs_named_in(code, kReference);
  std::vector<Origin::Reader> readers;
  re2::StringPiece rest = code;
  for (std::string name, path; RE2::FindAndConsume(&rest, kBlock, &name, &path);)
    readers.push_back({"dependency." + name, path, {std::from_range, named[name]}});
  return readers;
}

std::string without_user(std::string url) {
  static const RE2 kUser("(://)[^?]*@");
  RE2::Replace(&url, kUser, R"(\1)");
  return url;
}

}  // namespace tfkeep::engine
