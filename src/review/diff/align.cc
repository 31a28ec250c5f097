#include "review/diff/align.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

namespace tfkeep::review {
namespace {

using Items = std::span<const std::uint64_t>;

// The exact method fills a table. This many cells for each item keeps the whole linear.
constexpr std::size_t kCellsPerItem = 128;

void add_by_table(Items before, Items after, Pair origin, std::vector<Pair>& pairs) {
  const std::size_t width = after.size() + 1;
  std::vector<std::uint16_t> longest((before.size() + 1) * width);  // Of what follows each pair of positions.
  const auto at = [&](std::size_t i, std::size_t j) -> std::uint16_t& { return longest[(i * width) + j]; };
  for (std::size_t i = before.size(); i-- > 0;) {
    for (std::size_t j = after.size(); j-- > 0;) {
      at(i, j) = before[i] == after[j] ? at(i + 1, j + 1) + 1 : std::max(at(i + 1, j), at(i, j + 1));
    }
  }
  for (std::size_t i = 0, j = 0; i < before.size() && j < after.size();) {
    if (before[i] == after[j]) {
      pairs.push_back({origin.before + i++, origin.after + j++});
    } else {
      ++(at(i + 1, j) >= at(i, j + 1) ? i : j);
    }
  }
}

// Items that each side has once, if there are any: which copy of a repeated item is which is only a guess.
std::vector<Pair> anchors(Items before, Items after) {
  std::unordered_map<std::uint64_t, std::ptrdiff_t> surplus;
  for (const std::uint64_t item : before) ++surplus[item];
  for (const std::uint64_t item : after) --surplus[item];
  std::unordered_map<std::uint64_t, std::size_t> copies;
  for (const std::uint64_t item : before) ++copies[item];

  const std::vector<Pair> all = pair_copies(before, after);
  std::vector<Pair> unique = all;
  std::erase_if(unique,
                [&](Pair pair) { return copies[before[pair.before]] > 1 || surplus[before[pair.before]] != 0; });
  return longest_in_order(unique.empty() ? all : unique);
}

// Long stretches are first divided at copies that stay in order, for at most `divisions` levels.
void add_common(Items before, Items after, Pair origin, int divisions, std::vector<Pair>& pairs) {
  while (!before.empty() && !after.empty() && before.front() == after.front()) {
    pairs.push_back({origin.before++, origin.after++});
    before = before.subspan(1);
    after = after.subspan(1);
  }
  std::size_t tail = 0;
  for (; !before.empty() && !after.empty() && before.back() == after.back(); ++tail) {
    before = before.first(before.size() - 1);
    after = after.first(after.size() - 1);
  }

  if (before.size() * after.size() <= kCellsPerItem * (before.size() + after.size())) {
    add_by_table(before, after, origin, pairs);
  } else if (divisions > 0) {
    Pair from;
    const auto add_gap_until = [&](Pair to) {
      add_common(before.subspan(from.before, to.before - from.before), after.subspan(from.after, to.after - from.after),
                 {origin.before + from.before, origin.after + from.after}, divisions - 1, pairs);
    };
    for (const Pair anchor : anchors(before, after)) {
      add_gap_until(anchor);
      pairs.push_back({origin.before + anchor.before, origin.after + anchor.after});
      from = {anchor.before + 1, anchor.after + 1};
    }
    add_gap_until({before.size(), after.size()});
  }
  for (std::size_t i = 0; i < tail; ++i) {
    pairs.push_back({origin.before + before.size() + i, origin.after + after.size() + i});
  }
}

}  // namespace

std::vector<Pair> common_subsequence(Items before, Items after) {
  std::vector<Pair> pairs;
  add_common(before, after, {}, 3, pairs);
  return pairs;
}

std::vector<Pair> pair_copies(Items before, Items after) {
  std::unordered_map<std::uint64_t, std::size_t> first_unused(after.size());
  std::vector<std::size_t> next_copy(after.size());
  for (std::size_t j = after.size(); j-- > 0;) {
    next_copy[j] = std::exchange(first_unused.try_emplace(after[j], after.size()).first->second, j);
  }
  std::vector<Pair> pairs;
  for (std::size_t i = 0; i < before.size(); ++i) {
    const auto copy = first_unused.find(before[i]);
    if (copy == first_unused.end() || copy->second == after.size()) continue;
    pairs.push_back({i, std::exchange(copy->second, next_copy[copy->second])});
  }
  return pairs;
}

// Patience sorting.
std::vector<Pair> longest_in_order(std::span<const Pair> pairs) {
  std::vector<std::size_t> ends;  // For each length, the run of that length that ends earliest.
  std::vector<std::size_t> previous(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto place = std::ranges::lower_bound(ends, pairs[i].after, {}, [&](auto end) { return pairs[end].after; });
    if (place != ends.begin()) previous[i] = *std::prev(place);
    if (place == ends.end()) {
      ends.push_back(i);
    } else {
      *place = i;
    }
  }
  std::vector<Pair> run(ends.size());
  std::size_t last = ends.empty() ? 0 : ends.back();
  for (Pair& pair : std::views::reverse(run)) {
    pair = pairs[last];
    last = previous[last];
  }
  return run;
}

}  // namespace tfkeep::review
