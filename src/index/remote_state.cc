#include "index/remote_state.h"

#include <re2/re2.h>

#include <filesystem>
#include <utility>

#include "index/facts_builder.h"

namespace tfkeep::index {

bool reads_outputs(std::string_view type) { return type == kRemoteState || type == "tfe_outputs"; }

std::string name_from(std::string_view reader, std::string_view reference) {
  const std::size_t at = std::min(reference.find('@', reference.rfind('/') + 1), reference.size());
  const std::string_view workspace = reference.substr(at) == "@default" ? "" : reference.substr(at);
  std::string name(reference.substr(0, at));
  if (name.starts_with('.')) {
    name = (std::filesystem::path(reader.substr(0, reader.rfind('@'))) / name).lexically_normal();
    if (name.ends_with('/')) name.pop_back();
  }
  return name.append(workspace);
}

std::vector<std::string> names_read_by(const Facts& facts, const Facts::Object& data, std::string_view reader) {
  static const RE2 kOnServer("https?://[^/]+/state/([^/?]+)/([^/?]+)");
  const auto at = [&](std::string_view path) { return std::string(facts.value_at(data, path)); };
  if (const std::string user = at("config.username"); user.starts_with("outputs/"))
    return {name_from(reader, std::string_view(user).substr(user.find('/') + 1))};
  std::string organization = at("config.organization") + at("organization");
  std::string name = at("config.workspaces.name") + at("config.workspaces[0].name");
  if (name.empty()) name = at("config.workspaces.prefix") + at("workspace");
  if (organization.empty() && !RE2::FullMatch(at("config.address"), kOnServer, &organization, &name)) return {};
  return {name, organization + '/' + name};
}

ShownOutputs shown_outputs_of(const Facts& facts) {
  ShownOutputs shown;
  for (const Facts::Object& object : facts.objects()) {
    if (object.kind != Facts::Kind::kOutput) continue;
    for (const Facts::Attribute one : facts.attributes_of(object))
      shown.emplace(digest_of(facts.text(one.value)), facts.text(one.value));
  }
  return shown;
}

void keep_mere_copies(const Facts& facts, ShownOutputs& outputs) {
  using enum secrets::Reason;
  for (const Facts::Secret& secret : facts.secrets()) {
    if (secret.reason != kForeignOutput && secret.reason != kCopy && secret.reason != kShared)
      outputs.erase(secret.digest);
  }
}

Facts with_copies_shown(const Facts& facts, const ShownOutputs& outputs) {
  FactsBuilder builder;
  for (const Facts::Object& object : facts.objects()) {
    // The first secret at a path is the whole value.
    std::map<Facts::Text, std::string_view> shown;
    for (std::optional<Facts::Text> last; const Facts::Secret& secret : facts.secrets_of(object)) {
      const auto output = outputs.find(secret.digest);
      if (std::exchange(last, secret.path) != secret.path && output != outputs.end())
        shown[secret.path] = output->second;
    }
    builder.copy(facts, object, shown);
  }
  return std::move(builder).finish();
}

}  // namespace tfkeep::index
