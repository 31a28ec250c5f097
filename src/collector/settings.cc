#include "collector/settings.h"

#include <toml++/toml.h>

#include <algorithm>
#include <format>

#include "base/text.h"
#include "toml/settings_file.h"

namespace tfkeep::collector {
namespace {

using compliance::Exemption;

Result<Exemption> read_exemption(const toml::node& node) {
  constexpr const char* kShape = R"(Under [[exemptions]], give check = "…", object = "…" and reason = "…".)";
  if (!node.is_table()) return fail(Code::kInvalid, "this is not an exemption", kShape);
  Exemption exemption;
  const std::map<std::string_view, std::string*> parts = {{"check", &exemption.check},
                                                          {"object", &exemption.object},
                                                          {"subject", &exemption.subject},
                                                          {"reason", &exemption.reason}};
  for (const auto& [name, value] : *node.as_table()) {
    if (!parts.contains(name.str()) || !value.is_string()) {
      return fail(Code::kInvalid, std::format("`{}` is not a part of an exemption, or is not text", name.str()),
                  std::format("{} Other settings go above the first one.", kShape));
    }
    *parts.at(name.str()) = trim(value.as_string()->get());
  }
  for (const auto& [name, text] : parts) {
    if (text->empty()) return fail(Code::kInvalid, std::format("this exemption has no {}", name), kShape);
  }
  exemption.check = to_lower(exemption.check);
  if (std::ranges::none_of(compliance::all_checks(),
                           [&](const auto& one) { return matches(exemption.check, one.id); })) {
    std::vector<std::string> ids;
    for (const auto& check : compliance::all_checks()) ids.emplace_back(check.id);
    return fail(Code::kInvalid, std::format("there is no check \"{}\"", exemption.check),
                std::format("The checks are: {}.", join(ids, ", ")));
  }
  if (exemption.object.contains('/') || exemption.object.contains('*')) return exemption;
  return fail(Code::kInvalid, std::format("\"{}\" is not an object", exemption.object),
              "Write KIND/NAMESPACE/NAME or KIND/NAME, with * for any text.");
}

// `file` is known to be TOML.
Result<std::vector<Exemption>> read_exemptions(const SettingsFile& file) {
  const toml::table root = toml::parse(file.text);
  const toml::node* const list = root.get("exemptions");
  if (list == nullptr) return {};
  const auto place = [&](const toml::node& node) {
    return std::format("{}:{}", file.path.string(), node.source().begin.line);
  };
  if (!list->is_array()) {
    return fail(Code::kInvalid, place(*list) + ": exemptions must be a list", "Start each with [[exemptions]].");
  }
  std::vector<Exemption> exemptions;
  for (const toml::node& node : *list->as_array()) {
    Result<Exemption> exemption = read_exemption(node);
    if (!exemption) return fail(place(node), exemption.error());
    exemptions.push_back(*std::move(exemption));
  }
  return exemptions;
}

}  // namespace

Result<Settings> Settings::read(const Path& file) {
  Settings settings;
  const auto set_standard = [&](const SettingValue& value) -> Result<> {
    settings.standard = TRY(compliance::parse_standard(value.text));
    return {};
  };
  const auto set_watch = [&](const SettingValue& value) -> Result<> {
    settings.watch = value.items;
    if (std::ranges::all_of(value.items, [](const std::string& path) { return path.starts_with('/'); })) return {};
    return fail(Code::kInvalid, "a path is not absolute", "Write it as the host knows it: /etc/passwd");
  };
  const std::vector<Setting> known = {
      {"standard", set_standard}, {"watch", set_watch, Setting::Shape::kList}, {"exemptions"}};
  const SettingsFile text = TRY(SettingsFile::read(file));
  TRY(apply_settings(known, text, {}, "", file.parent_path()));
  settings.exemptions = TRY(read_exemptions(text));
  return settings;
}

}  // namespace tfkeep::collector
