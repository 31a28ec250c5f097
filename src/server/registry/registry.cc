#include "server/registry/registry.h"

#include <re2/re2.h>

#include <algorithm>
#include <format>
#include <map>

#include "base/text.h"
#include "crypto/digest.h"

namespace tfkeep::server {
namespace {

constexpr std::string_view kModuleFolders = "module-";

// The engines' own rules.
Result<std::string> module_key_of(const ModuleName& module) {
  static const RE2 kName("[0-9A-Za-z](?:[0-9A-Za-z_-]{0,62}[0-9A-Za-z])?");
  static const RE2 kProvider("[0-9a-z]{1,64}");
  if (!RE2::FullMatch(module.organization, kName))
    return fail(Code::kInvalid, std::format("no engine takes {} as a module's namespace", module.organization),
                "Publish it in an organization whose name has no dot, and starts and ends with a letter or a digit.");
  if (!RE2::FullMatch(module.name, kName) || !RE2::FullMatch(module.provider, kProvider)) {
    return fail(
        Code::kInvalid, std::format("{:.65}/{:.65} cannot be the name of a module", module.name, module.provider),
        "Write NAME/PROVIDER, as in network/aws. NAME has letters, digits, inner hyphens and inner underscores.\n"
        "PROVIDER has lower-case letters and digits.");
  }
  return std::format("modules/{}/{}.{}", module.organization, to_lower(module.name), module.provider);
}

// Semantic versioning's order of precedence.
auto precedence_of(const ModuleVersion& version) {
  const std::string_view text = split(version.name, '+').front();
  const std::size_t hyphen = std::min(text.find('-'), text.size());
  const auto parts_of = [](std::string_view dotted) {
    std::vector<std::pair<std::uint64_t, std::string>> parts;
    for (const std::string_view part : split(dotted, '.'))
      parts.emplace_back(parse_unsigned(part).value_or(UINT64_MAX), part);
    return parts;
  };
  return std::tuple(parts_of(text.substr(0, hyphen)), hyphen == text.size(),
                    parts_of(text.substr(std::min(hyphen + 1, text.size()))));
}

AuditEvent event_about(std::string action, const ModuleName& module, Message detail = Message::object()) {
  detail["module"] = module.name + '/' + module.provider;
  return {std::move(action), module.organization, "", std::move(detail)};
}

std::unexpected<Error> fail_no_module(const ModuleName& module) {
  return fail(Code::kNotFound, std::format("there is no module {:.65}/{:.65}", module.name, module.provider),
              "See: tfkeep admin module list");
}

}  // namespace

Result<std::string> canonical_version(std::string_view text) {
  static const RE2 kVersion(
      R"((?:(?:0|[1-9]\d{0,8})\.){2}(?:0|[1-9]\d{0,8})(?:-[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?(?:\+[0-9A-Za-z.-]+)?)");
  take(text, "v");
  if (text.size() <= 64 && RE2::FullMatch(text, kVersion)) return std::string(text);
  return fail(Code::kInvalid, std::format("\"{:.65}\" is not a version", text),
              "Write three numbers, as in 1.4.0 or 2.0.0-beta.1.");
}

std::vector<ModuleVersion> Module::live_versions() const {
  std::vector<ModuleVersion> live = versions;
  std::erase_if(live, [](const ModuleVersion& one) { return one.folder.empty(); });
  return live;
}

Result<ModuleVersion> Module::version(std::string_view wanted) const {
  take(wanted, "v");
  const auto found = std::ranges::find(versions, wanted, &ModuleVersion::name);
  if (found != versions.end() && !found->folder.empty()) return *found;
  return fail(Code::kNotFound, std::format("{}/{} has no version {:.65}", name, provider, wanted),
              "See: tfkeep admin module list");
}

Result<std::vector<Module>> Registry::list(const std::string& organization) {
  std::vector<Module> all = TRY(documents_.list_as<Module>(std::format("modules/{}/", organization)));
  std::erase_if(all, [](const Module& one) { return one.created == Time(); });
  return all;
}

Result<Module> Registry::get(const ModuleName& name) {
  const Result<std::string> key = module_key_of(name);
  std::optional<Module> found = key ? TRY(documents_.get_as<Module>(*key)) : std::nullopt;
  if (!found || found->created == Time()) return fail_no_module(name);
  return *std::move(found);
}

Result<Module> Registry::change(const ModuleName& name, const std::function<Result<>(Module&)>& edit) {
  return TRY(documents_.update_as<Module>(TRY(module_key_of(name)),
                                          [&](std::optional<Module>& stored) {
                                            if (!stored) stored = {name.organization, name.name, name.provider};
                                            return edit(*stored);
                                          }))
      .value();
}

Result<Module> Registry::create(const Caller& caller, const ModuleName& name) {
  Module created = TRY(change(name, [&](Module& module) -> Result<> {
    if (std::exchange(module.created, clock_.now()) == Time()) return {};
    return fail(Code::kInvalid, std::format("there is a module {}/{} already", module.name, module.provider));
  }));
  audit_.record(caller, event_about("module.create", name));
  return created;
}

// The files are stored first, so that no version is ever listed without them.
Result<bool> Registry::publish(const Caller& caller, const ModuleName& name, std::string_view version,
                               std::string_view archive) {
  const std::string key = TRY(module_key_of(name));
  ModuleVersion added{
      .name = TRY(canonical_version(version)), .created = clock_.now(), .publisher = caller.identity.name};
  const ModuleContents contents = TRY(read_module(archive));
  added.digest = contents.digest;
  added.folder = std::string(kModuleFolders) + crypto::random_hex(12);
  TRY(artifacts_.add_folder(added.folder, {{"module", key}}));
  TRY(artifacts_.put(added.folder, "archive", archive));
  TRY(artifacts_.put(added.folder, "contents", json::to_text(contents)));
  const Result<Module> stored = change(name, [&](Module& module) -> Result<> {
    // Versions that differ only after a + are one version to an engine.
    const auto same = std::ranges::find(module.versions, precedence_of(added), precedence_of);
    if (same != module.versions.end() && (same->digest != added.digest || same->name != added.name)) {
      return fail(Code::kConflict,
                  std::format("version {} of {}/{} {} published with other files, and a version never changes",
                              same->name, module.name, module.provider, same->folder.empty() ? "was once" : "is"),
                  "Publish these files as a new version.");
    }
    if (same == module.versions.end() && module.versions.size() >= kMostVersions)
      return fail(Code::kInvalid, "a module has at most 1,000 versions", "Publish it under another name.");
    if (module.created == Time()) module.created = added.created;
    if (same == module.versions.end()) {
      module.versions.insert(
          std::ranges::upper_bound(module.versions, precedence_of(added), std::greater(), precedence_of), added);
    } else if (same->folder.empty()) {
      *same = added;
    }
    return {};
  });
  const bool is_new = stored && std::ranges::contains(stored->versions, added.folder, &ModuleVersion::folder);
  if (stored ? !is_new : failed_with(stored, Code::kConflict))
    best_effort(artifacts_.remove_folder(added.folder));  // Or `sweep` does.
  TRY(stored);
  if (is_new)
    audit_.record(caller, event_about("module.publish", name, {{"version", added.name}, {"digest", added.digest}}));
  return is_new;
}

Result<> Registry::remove(const Caller& caller, const ModuleName& name, const std::string& version) {
  std::vector<std::string> folders;
  TRY(change(name, [&](Module& module) -> Result<> {
    if (module.created == Time()) return fail_no_module(name);
    const std::string only = version.empty() ? "" : TRY(module.version(version)).name;
    if (only.empty()) module.created = {};
    folders.clear();
    for (ModuleVersion& one : module.versions) {
      if (!one.folder.empty() && (only.empty() || one.name == only)) folders.push_back(std::exchange(one.folder, ""));
    }
    return {};
  }));
  audit_.record(caller, event_about("module.delete", name, {{"version", version}}));
  for (const std::string& folder : folders) best_effort(artifacts_.remove_folder(folder));  // Or `sweep` does.
  return {};
}

Result<std::string> Registry::archive_in(const std::string& folder) { return artifacts_.get(folder, "archive"); }

Result<ModuleContents> Registry::contents_of(const ModuleVersion& version) {
  return json::decode_as<ModuleContents>(TRY(artifacts_.get(version.folder, "contents")), "a module's description");
}

Result<> Registry::sweep() {
  std::map<std::string, Module> modules;
  for (const Artifacts::Folder& folder : TRY(artifacts_.folders())) {
    if (!folder.name.starts_with(kModuleFolders) || clock_.now() - folder.created < 24h) continue;
    const auto [known, is_new] = modules.try_emplace(folder.note.at("module").get<std::string>());
    if (is_new) known->second = TRY(documents_.get_as<Module>(known->first)).value_or(Module());
    if (!std::ranges::contains(known->second.versions, folder.name, &ModuleVersion::folder))
      TRY(artifacts_.remove_folder(folder.name));
  }
  return {};
}

}  // namespace tfkeep::server
