// Everything that came from the plan goes inside a code fence or span, where it can neither link, mention nor mark up.
#include <algorithm>
#include <array>
#include <format>
#include <limits>
#include <utility>

#include "base/text.h"
#include "review/format/format.h"
#include "review/format/layout.h"

namespace tfkeep::review {
namespace {

constexpr std::size_t kWidth = 100;
constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

struct Allowance {
  std::size_t blocks;  // In a section.
  std::size_t lines;   // In a block.
  std::size_t bytes;   // In a line.
};
// Detail goes before entries do, so that a reader at least sees what is touched.
constexpr auto kAllowances = std::to_array<Allowance>({{kAll, kAll, kAll},
                                                       {kAll, 200, 2000},
                                                       {kAll, 40, 600},
                                                       {kAll, 10, 300},
                                                       {kAll, 2, 300},
                                                       {kAll, 0, 300},
                                                       {400, 0, 300},
                                                       {100, 0, 300},
                                                       {20, 0, 300},
                                                       {0, 0, 0}});

struct Cuts {
  std::size_t blocks = 0;
  std::size_t lines = 0;
  std::size_t shortened = 0;
};

// The sign that GitHub colours a line of a diff by.
char colour_of(Tone tone) { return std::string_view(" +-!!#").at(std::to_underlying(tone)); }

std::string cut_to(std::string text, std::size_t most_bytes, Cuts& cuts) {
  if (text.size() <= most_bytes) return text;
  while (most_bytes > 0 && (static_cast<unsigned char>(text[most_bytes]) & 0xc0U) == 0x80) --most_bytes;
  text.resize(most_bytes);
  ++cuts.shortened;
  return text + "…";
}

void write(const Line& line, std::size_t most_bytes, Cuts& cuts, std::string& out) {
  const std::string text = cut_to(line.text, most_bytes, cuts);
  const char colour = colour_of(line.tone);
  const bool colour_says_it = line.sign == std::string{colour} || line.sign == "~" || line.depth > 1;
  std::string margin =
      std::format("{}{:{}}{}", colour, "", 1 + (4 * line.depth), colour_says_it ? "" : line.sign + ' ');
  const std::string hanging = std::format("{:{}}", colour, margin.size() + 2);
  for (const std::string_view piece : wrap(text, line.depth > 1 ? text.size() : kWidth)) {
    out += std::format("{}{}\n", std::exchange(margin, hanging), piece);
  }
}

// More backticks than `text` has in a row.
std::string fence_for(std::string_view text, std::size_t least) {
  std::size_t longest = least - 1;
  for (std::size_t run = 0; const char c : text) {
    run = c == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  return std::string(longest + 1, '`');  // NOLINT(modernize-return-braced-init-list): braces would make two characters.
}

std::string fenced(std::string_view text) { return std::format("{0}diff\n{1}{0}\n", fence_for(text, 3), text); }

// A bar ends a cell even inside a code span.
std::string in_cell(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped += c == '|' ? std::string("\\|") : std::string(1, c);
  return std::format("{0}{1}{2}{1}{0}", fence_for(text, 1), text.contains('`') ? " " : "", escaped);
}

// A title may be a pull request's, so it can neither link nor mention.
std::string as_prose(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("\\`*_[]<>#|~&!:$").contains(c) || (c == '.' && escaped.ends_with("www"))) escaped += '\\';
    escaped += c;
    if (c == '@' || c == '#') escaped += "<!-- -->";
  }
  return escaped;
}

// Units that do nothing, and have nothing else to say, share a line once there are many.
std::string write(const std::vector<UnitRow>& rows, Allowance allowance, Cuts& cuts) {
  constexpr std::size_t kMostIdleRows = 5;
  if (rows.empty()) return "";
  const auto is_idle = [](const UnitRow& row) { return row.verdict == "none" && row.remarks.empty(); };
  const bool gathers = std::cmp_greater(std::ranges::count_if(rows, is_idle), kMostIdleRows);
  const std::size_t most = std::min(rows.size(), allowance.blocks);
  std::string table;
  std::vector<std::string> idle;
  for (const UnitRow& row : std::span(rows).first(most)) {
    const std::string name = in_cell(cut_to(row.name, allowance.bytes, cuts));
    if (gathers && is_idle(row)) {
      idle.push_back(name);
    } else {
      table += std::format("| {} | {} | {} | {} |\n", name, row.verdict, row.counts, row.remarks);
    }
  }
  cuts.blocks += rows.size() - most;
  return std::format("{}{}{}", table.empty() ? "" : "\n| Unit | Verdict | Plan | Remarks |\n|---|---|---|---|\n", table,
                     idle.empty() ? "" : std::format("\nNo changes in {}.\n", join(idle, ", ")));
}

// Stops early once it is past `limit`.
std::string write(const Section& section, Allowance allowance, std::size_t limit, Cuts& cuts) {
  std::string text;
  const std::size_t blocks = std::min(section.blocks.size(), allowance.blocks);
  for (const Block& block : std::span(section.blocks).first(blocks)) {
    if (text.size() > limit) break;
    write(block.heading, allowance.bytes, cuts, text);
    const std::size_t lines = std::min(block.body.size(), allowance.lines);
    for (const Line& line : std::span(block.body).first(lines)) write(line, allowance.bytes, cuts, text);
    if (lines > 0 && lines < block.body.size())
      text += std::format("#     … {} cut\n", counted(block.body.size() - lines, "line"));
    cuts.lines += block.body.size() - lines;
  }
  if (blocks < section.blocks.size()) text += std::format("# … {} more cut\n", section.blocks.size() - blocks);
  cuts.blocks += section.blocks.size() - blocks;
  return std::format("{}\n{}", section.title.empty() ? "" : std::format("\n#### {}\n", section.title), fenced(text));
}

std::string notice_of(const Cuts& cuts) {
  std::vector<std::string> parts;
  if (cuts.blocks > 0) parts.push_back(counted(cuts.blocks, "whole item"));
  if (cuts.lines > 0) parts.push_back(counted(cuts.lines, "line") + " of detail");
  if (cuts.shortened > 0) parts.push_back("the ends of " + counted(cuts.shortened, "long line"));
  if (parts.empty()) return "";
  return std::format("\n> **Cut to fit a comment:** {}. The other formats of `tfkeep review` cut nothing.\n",
                     join(parts, ", "));
}

}  // namespace

std::string to_markdown(const Report& report, std::size_t limit) {
  const Layout layout = lay_out(report);
  constexpr std::size_t kLongestTitle = 200;
  Cuts of_title;
  const std::string title =
      layout.title.empty() ? "" : std::format("## {}\n\n", as_prose(cut_to(layout.title, kLongestTitle, of_title)));
  const std::string heading = std::format("{}### Verdict: {}\n\n{}.\n", title, layout.verdict, layout.counts);
  std::string out;
  for (const Allowance allowance : kAllowances) {
    Cuts cuts;
    std::string body = write(layout.units, allowance, cuts);
    for (const Section& section : layout.sections) body += write(section, allowance, limit, cuts);
    out = std::format("{}{}{}", heading, notice_of(cuts), body);
    if (out.size() <= limit) break;
  }
  return out;
}

}  // namespace tfkeep::review
