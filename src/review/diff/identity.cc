#include "review/diff/identity.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"

namespace tfkeep::review {
namespace {

using Kind = Value::Kind;

// In lower case, best first. An id comes late: providers often leave it in its slot while the content shifts past.
// Priorities and rule numbers are absent, because they are renumbered.
constexpr auto kIdentifying = std::to_array<std::string_view>({
    "name", "key",      "sid",       "path",       "port",      "containerport", "container_port",
    "host", "hostname", "url",       "role",       "from_port", "to_port",       "protocol",
    "type", "effect",   "namespace", "cidr_block", "id",        "arn",
});
constexpr auto kIdentifyingEndings = std::to_array<std::string_view>({"name", "key", "path", "port", "_id", "_arn"});
// These only refine another member.
constexpr auto kQualifiers = std::to_array<std::string_view>({"protocol", "type", "effect", "namespace"});

constexpr std::size_t kMostCandidates = 12;
constexpr std::size_t kMostMembers = 4;
constexpr std::size_t kLongestValue = 256;

std::size_t rank_of(std::string_view name) {
  const std::string lower = to_lower(name);
  if (const auto* const known = std::ranges::find(kIdentifying, lower); known != kIdentifying.end()) {
    return 2 * static_cast<std::size_t>(known - kIdentifying.begin());
  }
  const bool ends_well = std::ranges::any_of(kIdentifyingEndings, [&](auto ending) { return lower.ends_with(ending); });
  return ends_well ? rank_of("id") - 1 : kNowhere;
}

auto shown(Elements list) {
  return list | std::views::filter([](const Value& element) { return !element.is(Kind::kHidden); });
}

const Value* member_of(const Value& element, std::string_view name) {
  const Value* const member = element.find(name);
  if (member != nullptr || !take(name, "metadata.")) return member;
  const Value* const metadata = element.find("metadata");
  return metadata == nullptr || metadata->secret ? nullptr : metadata->find(name);
}

bool has_usable(const Value& element, std::string_view name) {
  const Value* const value = member_of(element, name);
  return value != nullptr && value->is_scalar() && !value->text.empty() && value->text.size() <= kLongestValue;
}

bool all_have(std::string_view name, Elements before, Elements after) {
  const auto has_it = [&](const Value& element) { return has_usable(element, name); };
  return std::ranges::all_of(shown(before), has_it) && std::ranges::all_of(shown(after), has_it);
}

Key candidates_in(Elements before, Elements after) {
  Key names;
  auto sample = shown(after.empty() ? before : after);
  if (sample.empty()) return names;
  for (const Value& member : sample.front().children) {
    if (rank_of(member.key) != kNowhere) names.push_back(member.key);
  }
  std::ranges::stable_sort(names, {}, rank_of);
  names.resize(std::min(names.size(), kMostCandidates));
  std::erase_if(names, [&](std::string_view name) { return !all_have(name, before, after); });
  return names;
}

struct Fit {
  std::size_t clashes = 0;  // Elements whose key an earlier one on their side has.
  bool pairs_any = false;
};

Fit fit_of(const Key& key, Elements before, Elements after) {
  Fit fit;
  const auto distinct = [&](Elements list) {
    std::vector<std::uint64_t> hashes;
    hashes.reserve(list.size());
    for (const Value& element : shown(list)) hashes.push_back(hash_key(element, key));
    std::ranges::sort(hashes);
    const auto repeats = std::ranges::unique(hashes);
    fit.clashes += repeats.size();
    hashes.erase(repeats.begin(), repeats.end());
    return hashes;
  };
  const std::vector<std::uint64_t> earlier = distinct(before);
  fit.pairs_any =
      std::ranges::any_of(distinct(after), [&](auto hash) { return std::ranges::binary_search(earlier, hash); });
  return fit;
}

// As Kubernetes tells its objects apart.
Key key_of_manifests(Elements before, Elements after) {
  Key key;
  for (const std::string_view name : {"kind", "metadata.name", "metadata.namespace"}) {
    if (!all_have(name, before, after)) break;
    key.push_back(name);
    if (key.size() > 1 && fit_of(key, before, after).clashes == 0) return key;
  }
  return {};
}

}  // namespace

Key infer_key(Elements before, Elements after) {
  if (Key key = key_of_manifests(before, after); !key.empty()) return key;
  const Key candidates = candidates_in(before, after);
  Key fallback;  // Unique, but it finds every element replaced.
  for (const std::string_view name : candidates) {
    if (std::ranges::contains(kQualifiers, to_lower(name))) continue;
    const Fit fit = fit_of({name}, before, after);
    if (fit.clashes == 0 && fit.pairs_any) return {name};
    if (fit.clashes == 0 && fallback.empty()) fallback = {name};
  }
  if (!fallback.empty()) return fallback;

  Key combination;
  std::size_t clashes = fit_of({}, before, after).clashes;
  for (const std::string_view name : candidates) {
    combination.push_back(name);
    const std::size_t left = fit_of(combination, before, after).clashes;
    if (left == clashes || combination.size() > kMostMembers) {
      combination.pop_back();
      continue;
    }
    if (left == 0) return combination;
    clashes = left;
  }
  return {};
}

std::uint64_t hash_key(const Value& element, const Key& key) {
  if (element.is(Kind::kHidden)) return element.hash;
  std::uint64_t hash = 0;
  for (const std::string_view name : key) hash = combine(hash, member_of(element, name)->hash);
  return hash;
}

Step step_into(const Value& list, const Value& element, const Key& key, bool is_alone) {
  Step step{.into = Step::Into::kElement, .node = &element, .is_only_block = is_alone && element.is(Kind::kMap)};
  // A lone block is a part of its parent, such as metadata, unless it is one of a kind that has names.
  const bool is_part =
      step.is_only_block && (key.size() != 1 || rank_of(key[0]) > rank_of("sid") || list.key == "metadata");
  if (is_part || element.is(Kind::kHidden)) return step;
  for (const std::string_view name : key) step.identity.push_back(member_of(element, name));
  return step;
}

}  // namespace tfkeep::review
