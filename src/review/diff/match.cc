#include "review/diff/match.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <unordered_map>

#include "base/hash.h"
#include "review/diff/align.h"

namespace tfkeep::review {
namespace {

using Kind = Value::Kind;
using Hashes = std::vector<std::uint64_t>;

// Two elements are similar if this share of their facts is common to both.
constexpr double kSimilar = 0.5;
// A fact that more elements have suggests no partner. With kMostSuitors, this keeps the search linear.
constexpr std::size_t kCommonplace = 32;
constexpr std::size_t kMostSuitors = 8;

// One hash for each known value that is not blank, of the value and where it is.
void add_facts(const Value& node, std::uint64_t place, Hashes& facts) {
  if (node.document) {
    add_facts(*node.document, place, facts);
  } else if (node.is_scalar() && !node.is_blank() && !node.is_default) {
    facts.push_back(combine(place, node.hash));
  }
  for (const Value& child : node.children)
    add_facts(child, node.is(Kind::kList) ? place : combine(place, quick_hash(child.key)), facts);
}

Hashes facts_of(const Value& node) {
  Hashes facts;
  add_facts(node, 0, facts);
  std::ranges::sort(facts);
  facts.erase(std::ranges::unique(facts).begin(), facts.end());
  return facts;
}

double similarity(const Hashes& one, const Hashes& other) {
  const auto& [fewer, more] = std::minmax(one, other, [](auto& a, auto& b) { return a.size() < b.size(); });
  const auto common = std::ranges::count_if(fewer, [&](auto fact) { return std::ranges::binary_search(more, fact); });
  return 2.0 * static_cast<double>(common) / static_cast<double>(one.size() + other.size());
}

std::size_t distance(Pair pair) { return std::max(pair.before, pair.after) - std::min(pair.before, pair.after); }

class Matcher {
 public:
  Matcher(Elements before, Elements after)
      : before_(before), after_(after), later_(before_.size(), kNowhere), earlier_(after_.size(), kNowhere) {}

  void pair_by_key(const Key& key) {
    const auto hash = [&](const Value& element) { return hash_key(element, key); };
    for (const Pair pair : pair_copies(hashes(before_, hash), hashes(after_, hash))) link(pair);
  }

  void pair_equals() {
    Hashes before = hashes(before_, &Value::hash);
    Hashes after = hashes(after_, &Value::hash);
    for (const Pair pair : common_subsequence(before, after)) {
      link(pair);
      before[pair.before] = 0;  // Out of the next round.
      after[pair.after] = 1;
    }
    for (const Pair pair : pair_copies(before, after)) link(pair);
  }

  void pair_similar() {
    std::vector<Hashes> later_facts(after_.size());
    std::unordered_map<std::uint64_t, std::vector<std::size_t>> holders;
    for (std::size_t j = 0; j < after_.size(); ++j) {
      if (earlier_[j] == kNowhere) later_facts[j] = facts_of(after_[j]);
      for (const std::uint64_t fact : later_facts[j]) holders[fact].push_back(j);
    }
    std::vector<std::tuple<double, std::size_t, Pair>> offers;  // The best sorts first.
    for (std::size_t i = 0; i < before_.size(); ++i) {
      if (later_[i] != kNowhere) continue;
      const Hashes facts = facts_of(before_[i]);
      for (const std::size_t j : suitors(i, facts, holders)) {
        const double score = similarity(facts, later_facts[j]);
        if (score >= kSimilar) offers.emplace_back(-score, distance({i, j}), Pair{i, j});
      }
    }
    std::ranges::sort(offers);
    for (const Pair pair : offers | std::views::elements<2>) link(pair);
  }

  // Where values leave a place and as many arrive there, they were edited.
  void pair_in_place() {
    for_each_gap([&](const Positions& left, const Positions& arrived, Pair /*end*/) {
      if (left.size() != arrived.size()) return;
      for (const auto [i, j] : std::views::zip(left, arrived)) {
        if (!before_[i].is(Kind::kMap) || !after_[j].is(Kind::kMap)) link({i, j});
      }
    });
  }

  void link(Pair pair) {
    if (later_[pair.before] != kNowhere || earlier_[pair.after] != kNowhere) return;
    later_[pair.before] = pair.after;
    earlier_[pair.after] = pair.before;
  }

  std::vector<Matching::Row> rows() const {
    std::vector<Matching::Row> rows;
    std::size_t next = 0;
    for_each_gap([&](const Positions& left, const Positions& /*arrived*/, Pair end) {
      for (const std::size_t i : left) rows.push_back({.before = i});
      for (; next <= end.after && next < after_.size(); ++next) {
        rows.push_back({earlier_[next], next, earlier_[next] != kNowhere && next != end.after});
      }
    });
    return rows;
  }

 private:
  using Positions = std::vector<std::size_t>;

  static Hashes hashes(Elements nodes, auto hash) {
    return nodes | std::views::transform(hash) | std::ranges::to<Hashes>();
  }

  // The later elements that share the most uncommon facts with element `i`.
  static Positions suitors(std::size_t i, const Hashes& facts, const auto& holders) {
    std::unordered_map<std::size_t, std::ptrdiff_t> shared;
    for (const std::uint64_t fact : facts) {
      const auto found = holders.find(fact);
      if (found == holders.end() || found->second.size() > kCommonplace) continue;
      for (const std::size_t j : found->second) ++shared[j];
    }
    auto best = shared | std::views::keys | std::ranges::to<Positions>();
    std::ranges::sort(best, {}, [&](std::size_t j) { return std::tuple(-shared.at(j), distance({i, j}), j); });
    return best | std::views::take(kMostSuitors) | std::ranges::to<Positions>();
  }

  // The pairs that have not moved. Elements that plan text hides are among them, so what passes one has moved.
  std::vector<Pair> anchors() const {
    const auto hidden_before = [](Elements nodes) {
      Positions counts = {0};
      for (const Value& node : nodes) counts.push_back(counts.back() + (node.is(Kind::kHidden) ? 1 : 0));
      return counts;
    };
    const Positions earlier = hidden_before(before_);
    const Positions later = hidden_before(after_);
    std::vector<Pair> pairs;
    for (std::size_t i = 0; i < before_.size(); ++i) {
      if (later_[i] != kNowhere && earlier[i] == later[later_[i]]) pairs.push_back({i, later_[i]});
    }
    return longest_in_order(pairs);
  }

  // Calls `visit` with the unpaired positions ahead of each anchor, and then with those ahead of the end.
  void for_each_gap(const std::function<void(const Positions&, const Positions&, Pair)>& visit) const {
    std::vector<Pair> ends = anchors();
    ends.push_back({before_.size(), after_.size()});
    const auto unpaired = [](const Positions& partners, std::size_t& from, std::size_t to) {
      Positions positions;
      for (; from < to; ++from) {
        if (partners[from] == kNowhere) positions.push_back(from);
      }
      return positions;
    };
    Pair from;
    for (const Pair end : ends) {
      visit(unpaired(later_, from.before, end.before), unpaired(earlier_, from.after, end.after), end);
    }
  }

  Elements before_;
  Elements after_;
  Positions later_;  // Each element's partner.
  Positions earlier_;
};

}  // namespace

Matching match(Elements before, Elements after, bool is_set) {
  Key key = infer_key(before, after);
  Matcher matcher(before, after);
  if (before.size() == 1 && after.size() == 1) {
    matcher.link({0, 0});
    if (hash_key(before[0], key) != hash_key(after[0], key)) key.clear();
  } else if (!key.empty()) {
    matcher.pair_by_key(key);
  } else {
    matcher.pair_equals();
    matcher.pair_similar();
    if (!is_set) matcher.pair_in_place();
  }
  return {.key = std::move(key), .rows = matcher.rows()};
}

}  // namespace tfkeep::review
