#include "base/text.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include "review/format/format.h"
#include "review/format/layout.h"

namespace tfkeep::review {
namespace {

// Select Graphic Rendition codes, in the order of Tone and of Verdict.
constexpr auto kTones = std::to_array<std::string_view>({"", "32", "31", "33", "1;35", "2"});
constexpr auto kVerdicts = std::to_array<std::string_view>({"1", "1;32", "1;33", "1;31"});
constexpr std::string_view kBold = "1";

class Terminal {
 public:
  explicit Terminal(TextStyle style) : style_(style) {}

  std::string paint(std::string_view code, std::string_view text) const {
    return style_.in_colour && !code.empty() ? std::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
  }

  std::string write(const Line& line) const {
    std::string out;
    std::string margin = std::string(2 + (4 * static_cast<std::size_t>(line.depth)), ' ') + line.sign + ' ';
    const std::string hanging(margin.size() + 2, ' ');
    const bool is_quoted_text = line.depth > 1;
    for (const std::string_view piece :
         wrap(line.text, is_quoted_text ? line.text.size() : style_.width - hanging.size())) {
      out += paint(kTones.at(std::to_underlying(line.tone)), std::exchange(margin, hanging).append(piece)) + '\n';
    }
    return out;
  }

 private:
  TextStyle style_;
};

std::string table_of(std::vector<UnitRow> rows) {
  constexpr std::size_t kWidestName = 60;
  rows.insert(rows.begin(), {"UNIT", "VERDICT", "PLAN", ""});
  std::size_t names = 0;
  std::size_t counts = 0;
  for (const UnitRow& row : rows) {
    names = std::clamp(row.name.size(), names, kWidestName);
    counts = std::max(counts, row.counts.size());
  }
  std::string out;
  for (const UnitRow& row : rows) {
    const std::string line =
        std::format("{:{}}  {:7}  {:{}}  {}", row.name, names, row.verdict, row.counts, counts, row.remarks);
    out += std::format("  {}\n", trim(line));
  }
  return out;
}

}  // namespace

std::string to_text(const Report& report, TextStyle style) {
  const Terminal terminal(style);
  const Layout layout = lay_out(report);
  std::string out = layout.title.empty() ? "" : terminal.paint(kBold, layout.title) + '\n';
  const Verdict colour = layout.verdict == kErrorVerdict ? Verdict::kMajor : report.verdict;
  out += std::format("Verdict: {} ({})\n", terminal.paint(kVerdicts.at(std::to_underlying(colour)), layout.verdict),
                     layout.counts);
  if (!layout.units.empty()) out += std::format("\n{}\n", table_of(layout.units));
  for (const Section& section : layout.sections) {
    if (!section.title.empty()) out += std::format("\n{}\n", terminal.paint(kBold, section.title));
    for (const Block& block : section.blocks) {
      out += terminal.write(block.heading);
      for (const Line& line : block.body) out += terminal.write(line);
    }
  }
  return out;
}

}  // namespace tfkeep::review
