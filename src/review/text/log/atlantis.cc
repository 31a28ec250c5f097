#include "review/text/log/atlantis.h"

#include <format>

#include "base/text.h"
#include "review/text/tokens.h"

namespace tfkeep::review::text {
namespace {

std::string without_backticks(std::string_view text) {
  text = trim(text);
  const bool is_code = text.size() > 1 && text.starts_with('`') && text.ends_with('`');
  return std::string(is_code ? text.substr(1, text.size() - 2) : text);
}

}  // namespace

std::optional<std::string> atlantis_project(std::string_view line) {
  take(line, "### ");
  if (!take(line, "Ran Plan for ") && (take_digits(line).empty() || !take(line, ". "))) return std::nullopt;
  const std::size_t folder = line.find("dir: ");
  const std::size_t workspace = line.rfind(" workspace: ");
  if (workspace == std::string_view::npos || folder > workspace) return std::nullopt;
  if (std::string_view name = line.substr(0, folder); take(name, "project: ")) return without_backticks(name);
  if (folder != 0) return std::nullopt;
  std::string_view selected = line.substr(workspace);
  take(selected, " workspace: ");
  line = line.substr(0, workspace);
  take(line, "dir: ");
  if (without_backticks(selected) == "default") return without_backticks(line);
  return std::format("{} ({})", without_backticks(line), without_backticks(selected));
}

bool CommentJoiner::takes(std::string_view line, std::vector<Line>& lines) {
  switch (stage_) {
    case Stage::kOutput: {
      if (!line.ends_with("Output length greater than max comment size. Continued in next comment.")) return false;
      const auto is_markup = [](std::string_view text) {
        return text.empty() || text == "<br>" || text == "</details>";
      };
      while (!lines.empty() && is_markup(lines.back().text)) lines.pop_back();
      if (!lines.empty() && lines.back().text == "```") lines.pop_back();
      stage_ = Stage::kBetween;
      return true;
    }
    case Stage::kBetween:
      if (atlantis_project(line)) {
        stage_ = Stage::kOutput;
        was_cut_off_ = true;
        return false;
      }
      if (line.starts_with("Continued ") && line.ends_with("from previous comment.")) stage_ = Stage::kOpening;
      return true;
    case Stage::kOpening:
      if (line == "```diff") stage_ = Stage::kResuming;
      if (stage_ == Stage::kResuming || line.empty() || line.contains("Show Output")) return true;
      [[fallthrough]];
    case Stage::kResuming:
      stage_ = Stage::kOutput;
      if (!lines.empty()) lines.back().text += line;
      return !lines.empty();
  }
  return false;
}

}  // namespace tfkeep::review::text
