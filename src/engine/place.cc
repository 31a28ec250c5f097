#include "engine/place.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "crypto/digest.h"
#include "engine/folder.h"

namespace tfkeep::engine {
namespace {

std::optional<std::string> local_path(const hcl::Attributes& settings, const std::optional<std::string>& workspace,
                                      const Path& folder) {
  const bool is_default = workspace == kDefaultWorkspace;
  const std::optional<std::string> path = is_default ? setting_or(settings, "path", kLocalStateFile)
                                                     : setting_or(settings, "workspace_dir", kLocalWorkspacesFolder);
  if (!path || !workspace) return std::nullopt;
  return resolve(folder, is_default ? Path(*path) : Path(*path) / *workspace / kLocalStateFile);
}

}  // namespace

std::optional<std::string> setting_or(const hcl::Attributes& settings, const std::string& name,
                                      std::string_view otherwise) {
  return settings.contains(name) ? settings.at(name) : std::string(otherwise);
}

std::optional<std::string> s3_key(const hcl::Attributes& settings, const std::optional<std::string>& workspace) {
  std::optional<std::string> key = setting_or(settings, "key");
  if (workspace == kDefaultWorkspace) return key;
  const std::optional<std::string> prefix = setting_or(settings, "workspace_key_prefix", "env:");
  if (!key || !prefix || !workspace) return std::nullopt;
  return (Path(*prefix) / *workspace / *key).lexically_normal();
}

std::optional<std::string> remote_workspace(const hcl::Attributes& settings,
                                            const std::optional<std::string>& workspace) {
  if (std::optional<std::string> name = setting_or(settings, "workspaces.name"); name != "") return name;
  const std::optional<std::string> prefix = setting_or(settings, "workspaces.prefix");
  return prefix && workspace ? std::optional(*prefix + *workspace) : std::nullopt;
}

// An endpoint is left out, because one stack may have it in its settings and another in a variable.
Place Place::of(std::string_view type, hcl::Attributes settings, const std::optional<std::string>& workspace,
                const Path& folder) {
  if (type == "cloud") type = "remote";
  const bool is_in_settings = type == "remote" || type == "s3" || type == "local";
  if (type == "remote") {
    settings = {{"hostname", setting_or(settings, "hostname", kHcpTerraform).transform(to_lower)},
                {"organization", setting_or(settings, "organization")},
                {"workspaces.name", remote_workspace(settings, workspace)}};
  }
  if (type == "s3") settings = {{"bucket", setting_or(settings, "bucket")}, {"key", s3_key(settings, workspace)}};
  if (type == "local") settings = {{"path", local_path(settings, workspace, folder)}};
  Place place{.type = std::string(type), .location = location_in(type, settings, "/")};
  if (!is_in_settings) place.location["workspace"] = workspace.value_or("");
  return place;
}

bool Place::is_known() const {
  return std::ranges::none_of(location, [](const auto& setting) { return setting.second.empty(); });
}

bool Place::may_be(const Place& known) const {
  if (is_known()) return id() == known.id();
  return type == known.type && std::ranges::all_of(location, [&](const auto& setting) {
           const auto theirs = known.location.find(setting.first);
           return setting.second.empty() || (theirs != known.location.end() && theirs->second == setting.second);
         });
}

std::string Place::id() const {
  std::string text = type;
  for (const auto& [name, value] : location) text += std::format("\n{}={}", name, value);
  return crypto::sha256_hex(text).substr(0, 32);
}

}  // namespace tfkeep::engine
