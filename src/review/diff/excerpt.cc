#include "review/diff/excerpt.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "base/hash.h"
#include "review/diff/align.h"
#include "secrets/scan/characters.h"

namespace tfkeep::review {
namespace {

constexpr std::size_t kLongestWhole = 120;
constexpr std::size_t kBytesOfContext = 24;
constexpr std::string_view kGap = "…";

// The nearest position up to `at` that is not inside a character.
std::size_t boundary(std::string_view text, std::size_t at) {
  while (at > 0 && at < text.size() && (static_cast<unsigned char>(text[at]) & 0xc0U) == 0x80) --at;
  return at;
}

// Long words are cut up, so that a blob without spaces has parts too.
std::vector<std::string_view> words_of(std::string_view text) {
  constexpr std::size_t kLongestWord = 64;
  std::vector<std::string_view> words;
  while (!text.empty()) {
    std::size_t size = std::max<std::size_t>(secrets::kAlphanumeric.span(text.substr(0, kLongestWord)), 1);
    while (boundary(text, size) != size) ++size;
    words.push_back(text.substr(0, size));
    text.remove_prefix(size);
  }
  return words;
}

// Which words are the same, and then the two ends.
std::vector<Pair> common_words(std::span<const std::string_view> earlier, std::span<const std::string_view> later) {
  const auto hashes = std::views::transform([](std::string_view word) { return quick_hash(word); }) |
                      std::ranges::to<std::vector<std::uint64_t>>();
  std::vector<Pair> pairs = common_subsequence(earlier | hashes, later | hashes);
  std::erase_if(pairs, [&](Pair pair) { return earlier[pair.before] != later[pair.after]; });
  pairs.push_back({earlier.size(), later.size()});
  return pairs;
}

std::string with_gap(std::string_view common, bool is_first, bool is_last) {
  const std::size_t head = is_first ? 0 : kBytesOfContext;
  const std::size_t tail = is_last ? 0 : kBytesOfContext;
  if (common.size() <= head + tail + kBytesOfContext) return std::string(common);
  return std::format("{}{}{}", common.substr(0, boundary(common, head)), kGap,
                     common.substr(boundary(common, common.size() - tail)));
}

}  // namespace

std::pair<std::string, std::string> excerpts(std::string_view before, std::string_view after) {
  if (before == after) return {shortened(before), shortened(after)};
  if (std::max(before.size(), after.size()) <= kLongestWhole) return {std::string(before), std::string(after)};
  const auto first_difference = static_cast<std::size_t>(std::ranges::mismatch(before, after).in1 - before.begin());
  std::string common(before.substr(0, boundary(before, first_difference)));
  before.remove_prefix(common.size());
  after.remove_prefix(common.size());
  const auto backwards = std::views::reverse(before);
  auto suffix =
      static_cast<std::size_t>(std::ranges::mismatch(backwards, std::views::reverse(after)).in1 - backwards.begin());
  while (suffix > 0 && boundary(before, before.size() - suffix) != before.size() - suffix) --suffix;

  const std::vector<std::string_view> earlier = words_of(before.substr(0, before.size() - suffix));
  const std::vector<std::string_view> later = words_of(after.substr(0, after.size() - suffix));
  std::pair<std::string, std::string> shown;
  bool is_first = true;
  const auto flush = [&](bool is_last) {
    const std::string kept = with_gap(std::exchange(common, {}), std::exchange(is_first, false), is_last);
    shown.first += kept;
    shown.second += kept;
  };
  Pair next;
  for (const Pair pair : common_words(earlier, later)) {
    if (pair != next) flush(false);
    while (next.before < pair.before) shown.first += earlier[next.before++];
    while (next.after < pair.after) shown.second += later[next.after++];
    if (pair.before < earlier.size()) common += earlier[pair.before];
    next = {pair.before + 1, pair.after + 1};
  }
  common += before.substr(before.size() - suffix);
  flush(true);
  return shown;
}

std::vector<std::string> with_excerpts(std::vector<std::string> lines) {
  const auto sign_at = [&](std::size_t at) { return at < lines.size() ? lines[at][0] : ' '; };
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (sign_at(at) == ' ') lines[at] = shortened(lines[at]);
    const bool starts_run = at == 0 || sign_at(at - 1) != '-';
    if (!starts_run || sign_at(at) != '-' || sign_at(at + 1) != '+' || sign_at(at + 2) == '+') continue;
    const auto [before, after] = excerpts(lines[at].substr(1), lines[at + 1].substr(1));
    lines[at] = '-' + before;
    lines[at + 1] = '+' + after;
  }
  return lines;
}

std::string shortened(std::string_view text) {
  if (text.size() <= kLongestWhole) return std::string(text);
  return std::format("{}{}", text.substr(0, boundary(text, kLongestWhole - kBytesOfContext)), kGap);
}

}  // namespace tfkeep::review
