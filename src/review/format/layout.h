#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "review/report.h"

// A report as people read it: folded, ordered and worded once, for text, Markdown and HTML to dress.
namespace tfkeep::review {

enum class Tone : std::uint8_t { kPlain, kAdded, kRemoved, kChanged, kWarning, kFaint };

// `text` holds no control character, so it is one line anywhere.
struct Line {
  Tone tone = Tone::kPlain;
  std::string sign;
  std::string text;
  int depth = 0;
};

struct Block {
  Line heading;
  std::vector<Line> body;
  int gravity = 0;
};

struct Section {
  std::string_view title;
  std::vector<Block> blocks;  // The gravest first.
};

inline constexpr std::string_view kErrorVerdict = "error";

struct UnitRow {
  std::string name;
  std::string_view verdict;  // Or kErrorVerdict.
  std::string counts;
  std::string remarks;  // "2 risks, incomplete"
};

struct Layout {
  std::string title;
  std::string_view verdict;    // kErrorVerdict if a unit has that.
  std::vector<UnitRow> units;  // The gravest first.
  std::string counts;          // "4 to add, 1 to change, 2 to destroy"
  std::vector<Section> sections;
};

Layout lay_out(const Report& report);

// "moved from position 0 to 2"
std::string describe_moves(const Change& change);

// Breaks `text` at spaces outside quotes, where it can, into pieces of about `width` bytes.
std::vector<std::string_view> wrap(std::string_view text, std::size_t width);

}  // namespace tfkeep::review
