#include "review/format/across_units.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>

#include "base/text.h"
#include "review/units.h"

namespace tfkeep::review {
namespace {

using Names = std::vector<std::string>;

// Keeps its values in the order in which their keys first came.
template <typename Key, typename Value>
class Gathering {
 public:
  Value& operator[](const Key& key) {
    const auto [place, is_new] = places_.try_emplace(key, values_.size());
    if (is_new) values_.emplace_back();
    return values_[place->second];
  }
  auto begin() { return values_.begin(); }
  auto end() { return values_.end(); }

 private:
  std::map<Key, std::size_t> places_;
  std::vector<Value> values_;
};

// A line of a body, with the quoted lines below it.
struct Item {
  std::vector<Line> lines;
  Names units;
};

struct Merged {
  Block block;
  Names units;
  Gathering<std::string, Item> items;
};

bool is_context(const Line& line) { return line.depth > 1 && line.sign == " "; }

// Units that change the same lines of a text share the change, though not the lines around it if those differ.
void add_items(std::vector<Line>& body, const std::string& unit, Merged& merged) {
  std::map<std::string, std::size_t> repeats;
  for (const auto lines :
       body | std::views::chunk_by([](const Line& /*one*/, const Line& next) { return next.depth > 1; })) {
    std::string key;
    for (const Line& line : lines) key += is_context(line) ? "" : std::format("{}{}\n", line.sign, line.text);
    key += std::to_string(++repeats[key]);
    Item& item = merged.items[key];
    if (item.units.empty()) item.lines.assign_range(lines);
    if (!std::ranges::equal(item.lines, lines, {}, &Line::text, &Line::text)) std::erase_if(item.lines, is_context);
    item.units.push_back(unit);
  }
}

Block finished(Merged& merged, const std::vector<Unit>& units) {
  Gathering<Names, Item> groups;
  groups[merged.units].units = merged.units;
  for (Item& item : merged.items) {
    groups[item.units].units = item.units;
    groups[item.units].lines.append_range(item.lines);
  }
  Block block = std::move(merged.block);
  block.heading.text = std::format("[{}] {}", printable(describe_units(merged.units, units)), block.heading.text);
  for (const Item& group : groups) {
    if (group.units != merged.units)
      block.body.push_back({Tone::kChanged, " ", std::format("only in {}:", printable(join(group.units, ", "))), 1});
    block.body.append_range(group.lines);
  }
  return block;
}

}  // namespace

std::vector<Block> merge_across_units(std::vector<BlocksOfUnit> all, const std::vector<Unit>& units) {
  Gathering<std::string, Merged> by_heading;
  for (auto& [unit, blocks] : all) {
    std::map<std::string, std::size_t> repeats;  // One unit's instances may read alike in the heading only.
    for (Block& block : blocks) {
      const std::string heading = block.heading.sign + block.heading.text;
      Merged& merged = by_heading[std::format("{}\n{}", heading, ++repeats[heading])];
      merged.block = {.heading = block.heading, .gravity = std::max(merged.block.gravity, block.gravity)};
      merged.units.push_back(unit);
      add_items(block.body, unit, merged);
    }
  }
  std::vector<Block> blocks;
  for (Merged& merged : by_heading) blocks.push_back(finished(merged, units));
  std::ranges::stable_sort(blocks, std::greater(), &Block::gravity);
  return blocks;
}

std::vector<UnitRow> unit_rows(const Report& report) {
  std::map<std::string_view, Names> remarks;
  for (const auto& [findings, noun] : {std::pair(&report.leaks, "leak"),
                                       {&report.risks, "risk"},
                                       {&report.violations, "violation"},
                                       {&report.checks, "failed check"}}) {
    std::map<std::string_view, std::size_t> counts;
    for (const Finding& finding : *findings) ++counts[finding.unit];
    for (const auto& [unit, count] : counts) remarks[unit].push_back(counted(count, noun));
  }
  std::vector<Unit> units = report.units;
  std::ranges::stable_sort(units, std::greater(),
                           [](const Unit& unit) { return std::pair(unit.errored, unit.verdict); });
  std::vector<UnitRow> rows;
  for (const Unit& unit : units) {
    Names& said = remarks[unit.name];
    if (unit.errored) said.emplace_back(unit.problem.empty() ? "planning failed" : "not reviewed");
    if (unit.incomplete) said.emplace_back("incomplete");
    rows.push_back({printable(unit.name), unit.errored ? kErrorVerdict : to_string(unit.verdict),
                    unit.problem.empty() ? describe(unit.summary) : "", join(said, ", ")});
  }
  return rows;
}

std::string describe(const Summary& summary) {
  return std::format("{}{} to add, {} to change, {} to destroy{}",
                     summary.import == 0 ? "" : std::format("{} to import, ", summary.import), summary.add,
                     summary.change, summary.destroy,
                     summary.forget == 0 ? "" : std::format(", {} to forget", summary.forget));
}

}  // namespace tfkeep::review
