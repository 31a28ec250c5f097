#include "toml/settings_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <format>

#include "base/text.h"

namespace tfkeep {
namespace {

using enum Setting::Shape;

Result<std::string> text_of(const toml::node& node) {
  if (const auto* text = node.as_string()) return std::string(trim(text->get()));
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  return fail(Code::kInvalid, "has the wrong type", "Write it in double quotes.");
}

Result<SettingValue> value_of(const toml::node& node, Setting::Shape shape, const Path& base) {
  SettingValue value{.base = base};
  if (shape == kList && node.is_array()) {
    for (const toml::node& entry : *node.as_array()) value.items.push_back(TRY(text_of(entry)));
    std::erase(value.items, "");
  } else if (shape == kTable && node.is_table()) {
    for (const auto& [name, entry] : *node.as_table()) {
      value.items.push_back(std::format("{}={}", name.str(), TRY(text_of(entry))));
    }
  } else {
    value.text = TRY(text_of(node));
    value.items = comma_separated(value.text);
  }
  return value;
}

Result<> apply_entry(std::span<const Setting> settings, std::string_view name, const toml::node& node,
                     const Path& base) {
  const auto setting = std::ranges::find(settings, name, &Setting::name);
  if (setting != settings.end()) {
    return setting->set ? setting->set(TRY(value_of(node, setting->shape, base))) : Result<>{};
  }
  std::vector<std::string> names;
  for (const Setting& known : settings) {
    if (known.set) names.emplace_back(known.name);
  }
  return fail(Code::kInvalid, "not a setting", std::format("The settings are, in lower case: {}.", join(names, ", ")));
}

Result<> apply_file(std::span<const Setting> settings, const SettingsFile& file) {
  const auto& [path, text] = file;
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    return fail(Code::kInvalid, std::format("{}:{}: {}", path.string(), error.source().begin.line, error.description()),
                "Each line is key = \"value\", with straight double quotes.");
  }
  for (const auto& [name, node] : table) {
    if (const Result<> applied = apply_entry(settings, name.str(), node, path.parent_path()); !applied) {
      return fail(std::format("{}:{}: {}", path.string(), name.source().begin.line, name.str()), applied.error());
    }
  }
  return {};
}

}  // namespace

Result<SettingsFile> SettingsFile::read(const Path& path) {
  std::string text = TRY(read_text_file(path));
  return SettingsFile{path, std::move(text)};
}

Result<std::uint64_t> SettingValue::number(std::uint64_t least, std::uint64_t most) const {
  const std::optional<std::uint64_t> parsed = parse_unsigned(text);
  if (parsed && *parsed >= least && *parsed <= most) return *parsed;
  return fail(Code::kInvalid, "not a number in range", std::format("Use a whole number from {} to {}.", least, most));
}

Result<> apply_settings(std::span<const Setting> settings, const std::optional<SettingsFile>& file,
                        const Environment& environment, std::string_view prefix, const Path& folder) {
  if (file) TRY(apply_file(settings, *file));
  for (const Setting& setting : settings) {
    const std::string variable = std::string(prefix) + to_upper(setting.name);
    const std::optional<std::string> text = environment.get(variable);
    if (!text || !setting.set) continue;
    const Result<> applied =
        setting.set({.text = std::string(trim(*text)), .items = comma_separated(*text), .base = folder});
    if (!applied) return fail(variable, applied.error());
  }
  return {};
}

}  // namespace tfkeep
