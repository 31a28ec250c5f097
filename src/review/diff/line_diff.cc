#include "review/diff/line_diff.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <set>
#include <unordered_map>

#include "base/text.h"
#include "review/diff/align.h"
#include "secrets/harmless.h"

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

// One side of a run of changed lines.
struct Hunk {
  std::span<const std::string_view> real;
  std::span<const std::string_view> shown;
  bool is_near_secret = false;  // Its text has one somewhere.
};

void add_hunk(char sign, Hunk hunk, Hunk other, std::string_view stand_in, std::vector<std::string>& all) {
  constexpr std::size_t kMostMasked = 64;
  std::set<std::string_view> starts;  // Of the other side's masked lines, up to the secret.
  for (const auto [real, shown] : std::views::zip(other.real, other.shown)) {
    if (real != shown) starts.insert(starts.size() < kMostMasked ? shown.substr(0, shown.find(stand_in)) : "");
  }
  for (const auto [real, shown] : std::views::zip(hunk.real, hunk.shown)) {
    const auto start = std::ranges::find_if(starts, [&](std::string_view one) { return real.starts_with(one); });
    const bool is_counterpart = real == shown && start != starts.end();
    if (is_counterpart) {
      all.push_back(std::format("{}{}{}", sign, *start, stand_in));
    } else {
      all.push_back(sign + (other.is_near_secret ? secrets::mask_random_words(shown, stand_in) : std::string(shown)));
    }
  }
}

}  // namespace

std::string mask_like(std::string_view masked, std::string_view line, std::string_view stand_in) {
  const std::string_view start = masked.substr(0, masked.find(stand_in));
  return std::format("{}{}", line.starts_with(start) ? start : "", stand_in);
}

std::vector<std::string> diff_lines(Text before, Text after, std::string_view stand_in) {
  // A last line break shows as an empty line only where the two sides differ in it.
  const auto is_ended = [](Text text) { return text.real.empty() || text.real.ends_with('\n'); };
  const auto lines_of = [&](std::string_view text) {
    Lines lines = text.empty() ? Lines() : split(text, '\n');
    if (is_ended(before) && is_ended(after) && !lines.empty()) lines.pop_back();
    return lines;
  };
  const Lines earlier = lines_of(before.real);
  const Lines later = lines_of(after.real);
  const Lines earlier_shown = lines_of(before.shown);
  const Lines later_shown = lines_of(after.shown);

  std::unordered_map<std::string_view, std::uint64_t> numbers;
  const auto numbered = [&](const Lines& text) {
    std::vector<std::uint64_t> items;
    items.reserve(text.size());
    for (const std::string_view line : text) items.push_back(numbers.emplace(line, numbers.size()).first->second);
    return items;
  };
  std::vector<Pair> common = common_subsequence(numbered(earlier), numbered(later));
  common.push_back({earlier.size(), later.size()});

  const bool had_secret = before.real != before.shown;
  const bool has_secret = after.real != after.shown;
  std::vector<std::string> all;
  Pair next;
  for (const Pair pair : common) {
    const Hunk removed{std::span(earlier).first(pair.before).subspan(next.before),
                       std::span(earlier_shown).first(pair.before).subspan(next.before), had_secret};
    const Hunk added{std::span(later).first(pair.after).subspan(next.after),
                     std::span(later_shown).first(pair.after).subspan(next.after), has_secret};
    add_hunk('-', removed, added, stand_in, all);
    add_hunk('+', added, removed, stand_in, all);
    if (pair.before < earlier.size()) {
      const std::string_view one = earlier_shown[pair.before];
      all.push_back(std::format(" {}", one == earlier[pair.before] ? later_shown[pair.after] : one));
    }
    next = {pair.before + 1, pair.after + 1};
  }
  return with_gaps(std::move(all));
}

}  // namespace tfkeep::review
