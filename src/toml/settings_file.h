#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "os/environment.h"
#include "os/files.h"

// A flat TOML file, with a variable laid over each of its keys.
namespace tfkeep {

struct SettingsFile {
  Path path;
  std::string text;

  // At most 1 MiB of UTF-8.
  static Result<SettingsFile> read(const Path& path);
};

struct SettingValue {
  std::string text;
  std::vector<std::string> items;  // Of a list, or NAME=VALUE for each entry of a table. A variable has commas.
  Path base;                       // Where a relative path starts.

  Result<std::uint64_t> number(std::uint64_t least, std::uint64_t most) const;
};

struct Setting {
  enum class Shape : std::uint8_t { kSingle, kList, kTable };

  std::string_view name;
  std::function<Result<>(const SettingValue&)> set;  // None for a part of the file that is read elsewhere.
  Shape shape = Shape::kSingle;
};

// Calls `set` for each key of the file, and then for each variable `prefix` + NAME, whose paths start at `folder`.
// An error names the line or the variable.
Result<> apply_settings(std::span<const Setting> settings, const std::optional<SettingsFile>& file,
                        const Environment& environment, std::string_view prefix, const Path& folder);

}  // namespace tfkeep
