#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "review/text/lines.h"

// The comments that Atlantis writes on a pull request, as Markdown or as a browser shows them.
namespace tfkeep::review::text {

// The project that `line` is the heading of: its name, or else its folder and any workspace.
std::optional<std::string> atlantis_project(std::string_view line);

// Atlantis cuts long output anywhere, even inside a word, and goes on in another comment.
class CommentJoiner {
 public:
  // Answers whether `line` is dealt with. `lines` are those before it.
  bool takes(std::string_view line, std::vector<Line>& lines);
  // Whether a comment's continuation never came.
  bool is_cut_off() const { return was_cut_off_ || stage_ != Stage::kOutput; }

 private:
  enum class Stage : std::uint8_t { kOutput, kBetween, kOpening, kResuming };
  Stage stage_ = Stage::kOutput;
  bool was_cut_off_ = false;
};

}  // namespace tfkeep::review::text
