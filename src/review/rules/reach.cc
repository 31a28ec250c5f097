#include "review/rules/reach.h"

#include <algorithm>
#include <format>
#include <optional>
#include <ranges>

#include "base/text.h"

namespace tfkeep::review {
namespace {

constexpr std::string_view kEverything = "*";
// Past this, any change to the block counts as a new reach.
constexpr std::size_t kMostReaches = 128;

const Value& block_around(const Value& root, const Trail& trail) {
  const auto is_block = [](const Step& step) { return step.node->is(Value::Kind::kMap); };
  const auto block = std::ranges::find_last_if(trail, is_block);
  return *(block.empty() ? &root : block.front().node);
}

// "443" or "80-90".
std::optional<std::pair<std::uint64_t, std::uint64_t>> range_in(std::string_view text) {
  const std::size_t dash = text.find('-');
  const std::optional low = parse_unsigned(text.substr(0, dash));
  const std::optional high = dash == std::string_view::npos ? low : parse_unsigned(text.substr(dash + 1));
  if (!low || !high || *low > *high) return std::nullopt;
  return std::pair(*low, *high);
}

// In the one spelling that can be compared.
std::string spelled(std::string_view attribute, std::string_view written) {
  std::string text = to_lower(written);
  if (attribute.ends_with("protocol")) {
    if (text == "all" || text == "-1") return std::string(kEverything);
    if (text == "6" || text == "17") return text == "6" ? "tcp" : "udp";
  } else if (attribute.contains("port")) {
    if (text == "-1" || text == "-1--1") return std::string(kEverything);
    if (const auto range = range_in(text)) return std::format("ports {}-{}", range->first, range->second);
  }
  return text;
}

// The values of one entry of an extent. There is always one, if only "".
std::vector<std::string> values_of(std::string_view entry, const Value& root, const Trail& trail) {
  std::vector<std::string> values;
  for (const std::string_view attribute : split(entry, '|')) {
    const std::size_t dots = attribute.find("..");
    for (const std::string_view text : nearby(attribute.substr(0, dots), root, trail)) {
      if (text.empty()) continue;
      const auto ends = dots == std::string_view::npos ? std::vector<std::string_view>()
                                                       : nearby(attribute.substr(dots + 2), root, trail);
      values.push_back(spelled(attribute, ends.empty() ? std::string(text) : std::format("{}-{}", text, ends[0])));
    }
  }
  if (values.empty()) values.emplace_back(entry.ends_with("|*") ? kEverything : "");
  return values;
}

// Adds each combination of the extent's values to `start`. False if there are too many.
bool add_combinations(const Rule& rule, const Value& root, const Trail& trail, const Reach& start,
                      std::vector<Reach>& all) {
  std::vector<Reach> reaches = {start};
  bool has_every_protocol = false;
  for (const std::string& entry : *rule.extent) {
    std::vector<std::string> values = values_of(entry, root, trail);
    if (entry.ends_with("protocol")) has_every_protocol = std::ranges::contains(values, kEverything);
    // AWS, which names both ends of a range, then ignores them.
    if (has_every_protocol && entry.contains("..")) values = {std::string(kEverything)};
    if (all.size() + (reaches.size() * values.size()) > kMostReaches) return false;
    std::vector<Reach> longer;
    for (const Reach& reach : reaches) {
      for (const std::string& value : values) longer.emplace_back(reach).parts.push_back(value);
    }
    reaches = std::move(longer);
  }
  all.append_range(std::move(reaches));
  return true;
}

bool part_covers(std::string_view wide, std::string_view narrow) {
  constexpr std::string_view kPorts = "ports ";
  if (!wide.starts_with(kPorts) || !narrow.starts_with(kPorts)) return matches(wide, narrow);
  const auto outer = range_in(wide.substr(kPorts.size()));
  const auto inner = range_in(narrow.substr(kPorts.size()));
  return outer && inner && outer->first <= inner->first && inner->second <= outer->second;
}

}  // namespace

bool Reach::covers(const Reach& other) const {
  return place == other.place && (condition == 0 || condition == other.condition) &&
         std::ranges::equal(parts, other.parts, part_covers);
}

std::vector<Reach> reaches_of(const Rule& rule, const Value& root, const Trail& trail) {
  const Value& value = *trail.back().node;
  const Value& block = block_around(root, trail);
  Reach start{.parts = {std::string(value.meant ? *value.meant : value.text)}};
  const auto whole_block = [&] { return std::vector<Reach>{{.place = block.hash, .parts = start.parts}}; };
  if (!rule.extent) return whole_block();

  for (const Step& step : trail) {
    if (step.into != Step::Into::kElement) continue;
    if (const Value* const name = step.node->find("name")) start.place = combine(start.place, name->hash);
  }
  for (const std::string_view name : {"Condition", "condition"}) {
    for (const Value* const condition : nodes_nearby(name, root, trail)) {
      if (!condition->is_blank()) start.condition = combine(start.condition, condition->hash);
    }
  }
  std::vector<Reach> reaches;
  for (const std::string& name : rule.per) {
    for (const Value* const part : nodes_nearby(name, root, trail)) {
      Trail into = trail;
      into.push_back({.node = part});
      if (!add_combinations(rule, root, into, start, reaches)) return whole_block();
    }
  }
  if (reaches.empty() && !add_combinations(rule, root, trail, start, reaches)) return whole_block();
  return reaches;
}

}  // namespace tfkeep::review
