#include "engine/ignore_file.h"

#include <fnmatch.h>

#include <ranges>

#include "base/text.h"

namespace tfkeep::engine {
namespace {

bool segments_match(const std::vector<std::string>& segments, const Path& path) {
  const std::vector<Path> names(path.begin(), path.end());
  std::vector<bool> reached(names.size() + 1);  // Whether the segments so far can stand for that many names.
  reached[0] = true;
  for (const std::string& segment : segments) {
    std::vector<bool> next(reached.size());
    for (std::size_t count = 0; count < next.size(); ++count) {
      next[count] = segment == "**" ? reached[count] || (count > 0 && next[count - 1])
                                    : count > 0 && reached[count - 1] &&
                                          ::fnmatch(segment.c_str(), names[count - 1].c_str(), 0) == 0;
    }
    reached = std::move(next);
  }
  return reached.back();
}

}  // namespace

IgnoreFile::IgnoreFile(std::string_view text) {
  for (std::string_view line : lines(text)) {
    if (line.starts_with('#')) continue;
    Rule& rule = rules_.emplace_back();
    rule.is_negated = take(line, "!");
    rule.is_for_folders = line.ends_with('/');
    if (rule.is_for_folders) line.remove_suffix(1);
    if (!line.contains('/')) rule.segments.emplace_back("**");
    take(line, "/");
    for (const std::string_view segment : split(line, '/')) rule.segments.emplace_back(segment);
    if (rule.segments.back() == "**") rule.segments.emplace_back("*");  // What is in the folder, and not the folder.
  }
}

bool IgnoreFile::ignores(const Path& path, bool is_folder) const {
  for (const Rule& rule : rules_ | std::views::reverse) {
    if ((is_folder || !rule.is_for_folders) && segments_match(rule.segments, path)) return !rule.is_negated;
  }
  return false;
}

}  // namespace tfkeep::engine
