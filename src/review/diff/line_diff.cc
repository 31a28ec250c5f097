#include "review/diff/line_diff.h"

#include <format>
#include <unordered_map>

#include "base/text.h"
#include "review/diff/align.h"

namespace tfkeep::review {
namespace {

using Lines = std::vector<std::string_view>;

constexpr std::size_t kContext = 2;

// Shortens each run of unchanged lines to those near a change.
std::vector<std::string> with_gaps(std::vector<std::string> all) {
  std::vector<std::string> kept;
  for (std::size_t start = 0; start < all.size();) {
    std::size_t end = start;
    while (end < all.size() && all[end].starts_with(' ')) ++end;
    const std::size_t head = start == 0 ? 0 : kContext;
    const std::size_t tail = end == all.size() ? 0 : kContext;
    if (end - start > head + tail + 1) {
      for (std::size_t i = 0; i < head; ++i) kept.push_back(std::move(all[start++]));
      kept.push_back("@" + counted(end - tail - start, "unchanged line"));
      start = end - tail;
    }
    while (start <= end && start < all.size()) kept.push_back(std::move(all[start++]));
  }
  return kept;
}

}  // namespace

std::vector<std::string> diff_lines(std::string_view before, std::string_view after) {
  Lines earlier = before.empty() ? Lines() : split(before, '\n');
  Lines later = after.empty() ? Lines() : split(after, '\n');
  // A last line break shows as an empty line only where the two sides differ in it.
  if ((before.empty() || before.ends_with('\n')) && (after.empty() || after.ends_with('\n'))) {
    if (!earlier.empty()) earlier.pop_back();
    if (!later.empty()) later.pop_back();
  }

  std::unordered_map<std::string_view, std::uint64_t> numbers;
  const auto numbered = [&](const Lines& text) {
    std::vector<std::uint64_t> items;
    items.reserve(text.size());
    for (const std::string_view line : text) items.push_back(numbers.emplace(line, numbers.size()).first->second);
    return items;
  };
  std::vector<Pair> common = common_subsequence(numbered(earlier), numbered(later));
  common.push_back({earlier.size(), later.size()});

  std::vector<std::string> all;
  Pair next;
  for (const Pair pair : common) {
    while (next.before < pair.before) all.push_back(std::format("-{}", earlier[next.before++]));
    while (next.after < pair.after) all.push_back(std::format("+{}", later[next.after++]));
    if (pair.before < earlier.size()) all.push_back(std::format(" {}", earlier[pair.before]));
    next = {pair.before + 1, pair.after + 1};
  }
  return with_gaps(std::move(all));
}

}  // namespace tfkeep::review
