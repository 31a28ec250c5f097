#include "cloud/aws/profile_text.h"

#include <format>

#include "base/text.h"

namespace tfkeep::aws {

Result<Secret> plain_profile_text(const Path& path, std::string_view file) {
  constexpr std::size_t kNone = std::string_view::npos;
  std::string text;
  text.reserve(file.size() + 1);  // So that growing leaves no copy behind.
  std::size_t setting_indent = kNone;
  for (std::size_t number = 0; const std::string_view whole : split(file, '\n')) {
    ++number;
    const std::string_view line = trim(whole);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    const std::size_t indent = whole.find_first_not_of(" \t");
    const std::size_t separator = line.find_first_of("=:");
    const std::string_view key = separator == kNone ? "" : trim(line.substr(0, separator));
    if (indent > setting_indent) {  // It continues that setting.
      text.append(" ").append(line) += '\n';
    } else if (line.starts_with('[') && line.contains(']')) {
      text.append(line) += '\n';
      setting_indent = kNone;
    } else if (!key.empty() && key.find_first_of(" \t[") == kNone) {
      text.append(key).append("=").append(line.substr(separator + 1)) += '\n';
      setting_indent = indent;
    } else {
      const Secret wiped(std::move(text));
      return fail(Code::kInvalid, std::format("line {} of {} is not valid", number, path.string()), kProfileSyntax);
    }
  }
  return Secret(std::move(text));
}

}  // namespace tfkeep::aws
