#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.h"
#include "review/report.h"

namespace tfkeep::review {

// GitHub takes 65,536 characters in a comment. The rest is room for a heading of the user's own.
inline constexpr std::size_t kCommentSize = 64'000;

struct TextStyle {
  bool in_colour = false;
  std::size_t width = 160;
};
std::string to_text(const Report& report, TextStyle style = {});
// At most `limit` bytes, saying what was cut to get there.
std::string to_markdown(const Report& report, std::size_t limit = kCommentSize);
// A whole page that loads nothing and runs nothing.
std::string to_html(const Report& report);
std::string to_json(const Report& report);
// For the review of one plan. Its values read as JSON, because their other text is not stored.
Result<Report> from_json(std::string_view text);
// A plan does not say where a resource is written, so a result is placed in its unit's file, or else in `file`.
std::string to_sarif(const Report& report, std::string_view file);

}  // namespace tfkeep::review
