#include "review/format/layout.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <ranges>

#include "base/text.h"
#include "review/address.h"
#include "review/diff/excerpt.h"
#include "review/format/across_units.h"

namespace tfkeep::review {
namespace {

constexpr std::size_t kMostNamed = 8;

struct Wording {
  std::string_view sign;
  Tone tone;
  std::string_view planned;
  std::string_view drifted;
};
// In the order of Action.
constexpr auto kWordings = std::to_array<Wording>({
    {"=", Tone::kPlain, "stays as it is", "is as it was"},
    {"<=", Tone::kPlain, "will be read", "was read"},
    {".", Tone::kPlain, "will be forgotten, not destroyed", "was forgotten"},
    {"+", Tone::kAdded, "will be created", "has appeared"},
    {"~", Tone::kChanged, "will be updated", "has changed"},
    {"-/+", Tone::kRemoved, "will be replaced", "was replaced"},
    {"-", Tone::kRemoved, "will be destroyed", "has been deleted"},
});

constexpr auto kBecause = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"replace_because_tainted", "it is tainted"},
    {"replace_by_request", "as requested"},
    {"replace_by_triggers", "by replace_triggered_by"},
    {"delete_because_no_resource_config", "not in the configuration"},
    {"delete_because_no_module", "its module is not in the configuration"},
    {"delete_because_wrong_repetition", "count or for_each was added or removed"},
    {"delete_because_count_index", "out of range for count"},
    {"delete_because_each_key", "its key is not in for_each"},
    {"delete_because_no_move_target", "moved to an address that is not in the configuration"},
    {"delete_because_enabled_false", "no longer enabled"},
});

enum class Part : std::uint8_t { kResources, kOutputs, kDrift };

Line line(Tone tone, std::string_view sign, std::string_view text, int depth = 0) {
  return {tone, std::string(sign), printable(text), depth};
}

std::string first_few(std::vector<std::string> names) { return join_first(kMostNamed, std::move(names), ", "); }

std::string describe_values(const Change& change, bool exact) {
  if (change.kind == ChangeKind::kMove) return describe_moves(change);
  if (!change.lines.empty()) return "";
  if (change.is_only_formatting) return "the same JSON, written differently";
  if (change.kind == ChangeKind::kAdd) return change.after->text;
  if (change.kind == ChangeKind::kRemove) return change.before->text + (change.after ? " -> null" : "");
  if (change.before->text == kSensitiveText && change.after->text == kSensitiveText) return "(sensitive), changed";
  const std::string_view before = change.before->text;
  const std::string_view after = change.after->text;
  if (before == after && after.contains(kSensitiveText)) return shortened(after) + ", changed where it is sensitive";
  if (exact) return std::format("{} -> {}", before, after);
  if (change.becomes_unknown() || after == kSensitiveText) return std::format("{} -> {}", shortened(before), after);
  const auto [earlier, later] = excerpts(before, after);
  return std::format("{} -> {}", earlier, later);
}

void add_change(const Change& change, std::size_t prefix, bool exact, std::vector<Line>& body) {
  static constexpr std::array<std::pair<std::string_view, Tone>, 4> kMarks = {
      {{"+", Tone::kAdded}, {"-", Tone::kRemoved}, {"~", Tone::kChanged}, {">", Tone::kChanged}}};
  const auto& [sign, tone] = kMarks.at(std::to_underlying(change.kind));
  const std::string path = to_string(change.path, prefix);
  const std::string values = describe_values(change, exact);
  std::string_view between = values.empty() ? ":" : ": ";
  if (path.empty()) between = "";
  body.push_back(line(
      tone, sign,
      std::format("{}{}{}{}", path, between, values, change.forces_replacement ? " # forces replacement" : ""), 1));
  for (const std::string_view text : exact ? change.lines : with_excerpts(change.lines)) {
    Tone line_tone = text[0] == '+' ? Tone::kAdded : Tone::kFaint;
    if (text[0] == '-') line_tone = Tone::kRemoved;
    body.push_back(text[0] == '@' ? line(line_tone, " ", std::format("({})", text.substr(1)), 2)
                                  : line(line_tone, text.substr(0, 1), std::format("| {}", text.substr(1)), 2));
  }
}

// How many pieces all the paths start with, if leaving them out is worth it. What is left starts with a name.
std::size_t common_prefix(const std::vector<const Change*>& changes) {
  if (changes.size() < 3) return 0;
  const PathPieces& first = changes.front()->path;
  std::size_t size = first.size();
  for (const Change* const change : changes) {
    size = std::min(size, static_cast<std::size_t>(std::ranges::mismatch(first, change->path).in1 - first.begin()));
  }
  const auto goes_on = [&](const Change* change) { return size < change->path.size() && change->path[size][0] == '.'; };
  while (size > 0 && !std::ranges::all_of(changes, goes_on)) --size;
  return size;
}

// Paths that differ only in their elements become one: rule[*].id.
std::vector<std::string> gathered(const std::vector<std::string>& paths) {
  std::map<std::string, std::size_t> members;
  const auto family = [](const std::string& path) { return path.ends_with("\"]") ? path : family_of(path); };
  for (const std::string& path : paths) ++members[family(path)];
  std::vector<std::string> all;
  for (const std::string& path : paths) {
    const std::size_t count = std::exchange(members[family(path)], 0);
    if (count > 0) all.push_back(count == 1 ? path : family(path));
  }
  return all;
}

// The body, and the path that it is under.
std::pair<std::vector<Line>, std::string> describe_changes(const Entry& entry, Part part, bool exact) {
  const auto is_computed = [](const Change& change) {
    return change.becomes_unknown() && !change.forces_replacement && !change.path.empty();
  };
  const bool gathers_unknowns =
      !exact && (entry.action == Action::kCreate || std::ranges::count_if(entry.changes, is_computed) > 2);
  std::vector<const Change*> listed;
  std::vector<std::string> unknowns;
  std::size_t normalised = 0;
  for (const Change& change : entry.changes) {
    if (!exact && entry.action == Action::kDelete && part != Part::kOutputs) {
      const std::string path = to_string(change.path);
      if (path == "name" || path == "id") listed.push_back(&change);
    } else if (gathers_unknowns && is_computed(change)) {
      unknowns.push_back(to_string(change.path));
    } else if (!exact && part == Part::kDrift && change.is_null_against_blank) {
      ++normalised;
    } else {
      listed.push_back(&change);
    }
  }
  std::vector<Line> body;
  // Units are merged by their headings, so those must not depend on the changes.
  const std::size_t prefix = unknowns.empty() && entry.unit.empty() ? common_prefix(listed) : 0;
  for (const Change* const change : listed) add_change(*change, prefix, exact, body);
  if (!unknowns.empty())
    body.push_back(line(Tone::kFaint, "?", "known after apply: " + join(gathered(unknowns), ", "), 1));
  if (entry.changes.empty() && entry.action == Action::kUpdate && !entry.reason.empty())
    body.push_back(line(Tone::kFaint, " ", std::format("({})", entry.reason), 1));
  if (normalised > 0) {
    body.push_back(line(Tone::kFaint, "~", counted(normalised, "value") + " between null and empty or zero", 1));
  }
  return {std::move(body),
          prefix == 0 ? "" : to_string(PathPieces(std::from_range, listed[0]->path | std::views::take(prefix)))};
}

std::string describe_action(const Entry& entry, Part part) {
  const Wording& wording = kWordings.at(std::to_underlying(entry.action));
  if (part == Part::kOutputs) return entry.verdict == Verdict::kMajor ? std::format(" ({})", entry.reason) : "";
  std::vector<std::string> remarks;
  if (!entry.deposed.empty()) remarks.push_back("deposed object " + entry.deposed);
  if (!entry.previous_address.empty()) remarks.push_back("moved from " + entry.previous_address);
  if (entry.import_id) remarks.push_back(entry.import_id->empty() ? "imported" : "imported from " + *entry.import_id);
  if (entry.creates_first) remarks.emplace_back("the new one first");
  if (entry.also_forgets) remarks.emplace_back("the old one is forgotten");
  if (!entry.forced_by.empty()) remarks.push_back("forced by " + first_few(entry.forced_by));
  if (!entry.needlessly_forced_by.empty()) {
    remarks.push_back(std::format("the provider {}forces it for {}, where nothing really changes",
                                  entry.forced_by.empty() ? "" : "also ", first_few(entry.needlessly_forced_by)));
  }
  const auto* const because = std::ranges::find(kBecause, entry.action_reason, [](auto& row) { return row.first; });
  if (because != kBecause.end()) remarks.emplace_back(because->second);
  return std::format(" {}{}", part == Part::kDrift ? wording.drifted : wording.planned,
                     remarks.empty() ? "" : std::format(" ({})", join(remarks, "; ")));
}

// Gathers the instances of a resource that read alike, in the order in which each group first comes.
class Folder {
 public:
  // `block`'s heading is what follows the address. Its body is dropped if it `differs` from one instance to the next.
  void add(const std::string& address, const std::string& family, Block block, bool differs = false) {
    std::string key = std::format("{}\n{}{}", family, block.heading.sign, block.heading.text);
    for (const Line& one : block.body | std::views::take(differs ? 0 : block.body.size()))
      key += "\n" + one.sign + one.text;
    const auto [place, is_new] = places_.emplace(std::move(key), groups_.size());
    if (is_new) groups_.push_back({std::move(block), family, differs});
    groups_[place->second].addresses.push_back(address);
  }

  std::vector<Block> blocks() && {
    std::vector<Block> blocks;
    for (Group& group : groups_) {
      const std::size_t count = group.addresses.size();
      const std::string name = count == 1 ? group.addresses[0] : std::format("{} ({} instances)", group.family, count);
      group.block.heading.text.insert(0, printable(name));
      if (count > 1 && group.differs) group.block.body.clear();
      if (count > 1) {
        // Up to its first key, every address is the family's.
        for (std::string& address : group.addresses) address.erase(0, std::min(address.find('['), address.size()));
        if (!group.addresses[0].empty()) {
          group.block.body.push_back(line(Tone::kFaint, " ", "instances: " + first_few(std::move(group.addresses)), 1));
        }
      }
      blocks.push_back(std::move(group.block));
    }
    return blocks;
  }

 private:
  struct Group {
    Block block;
    std::string family;
    bool differs;
    std::vector<std::string> addresses;
  };
  std::map<std::string, std::size_t> places_;
  std::vector<Group> groups_;
};

std::vector<Block> entry_blocks(std::span<const Entry> entries, Part part, bool exact) {
  auto ordered =
      entries | std::views::transform([](const Entry& entry) { return &entry; }) | std::ranges::to<std::vector>();
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const Entry* entry) { return std::pair(entry->verdict, entry->action); });
  Folder folder;
  for (const Entry* const entry : ordered) {
    const Wording& wording = kWordings.at(std::to_underlying(entry->action));
    auto [body, under] = describe_changes(*entry, part, exact);
    const std::string text = describe_action(*entry, part) + (under.empty() ? "" : ", under " + under);
    folder.add(
        entry->address, entry->family,
        {line(wording.tone, entry->creates_first ? "+/-" : wording.sign, text), std::move(body),
         (std::to_underlying(entry->verdict) * static_cast<int>(kWordings.size())) + std::to_underlying(entry->action)},
        entry->action == Action::kDelete && !exact);
  }
  return std::move(folder).blocks();
}

std::vector<Block> finding_blocks(std::span<const Finding> findings) {
  Folder folder;
  for (const Finding& finding : findings) {
    const std::string where = finding.path.empty() ? "" : " at " + finding.path;
    Block block{line(Tone::kWarning, "!", std::format("{}: {}", where, finding.reason))};
    if (!finding.fix.empty()) block.body.push_back(line(Tone::kPlain, " ", "Fix: " + finding.fix, 1));
    folder.add(finding.address, finding.family, std::move(block));
  }
  return std::move(folder).blocks();
}

// A resource's last violation gets the fixes of them all, each once.
std::vector<Finding> with_fixes_gathered(std::vector<Finding> violations) {
  for (const auto resource : violations | std::views::chunk_by([](const Finding& one, const Finding& next) {
                               return one.address == next.address && one.unit == next.unit;
                             })) {
    std::vector<std::string> fixes;
    for (Finding& violation : resource) {
      if (!std::ranges::contains(fixes, violation.fix)) fixes.push_back(violation.fix);
      violation.fix.clear();
    }
    resource.back().fix = join(fixes, " ");
  }
  return violations;
}

std::vector<Block> sentences(const std::vector<std::string>& texts) {
  std::vector<Block> blocks;
  blocks.reserve(texts.size());
  for (const std::string& text : texts) blocks.push_back({line(Tone::kPlain, "*", text)});
  return blocks;
}

// `blocks_of` lays out the items of one unit, which stand together.
template <typename Item>
std::vector<Block> by_unit(const Report& report, const std::vector<Item>& items, auto blocks_of) {
  if (report.units.empty()) return blocks_of(std::span(items));
  std::vector<BlocksOfUnit> all;
  for (const auto some :
       items | std::views::chunk_by([](const Item& one, const Item& next) { return one.unit == next.unit; }))
    all.push_back({some.front().unit, blocks_of(std::span(some))});
  return merge_across_units(std::move(all), report.units);
}

std::string counts_of(const Report& report) {
  std::string counts = describe(report.summary);
  if (!report.units.empty()) counts += ", in " + counted(report.units.size(), "unit");
  const auto unread = std::ranges::count_if(report.units, [](const Unit& unit) { return !unit.problem.empty(); });
  if (unread > 0) counts += std::format("; {} not reviewed", unread);
  const auto failed = std::ranges::count_if(report.units, &Unit::errored) - unread;
  if (failed > 0) counts += std::format("; planning failed in {}", failed);
  if (report.errored && report.units.empty()) counts += "; planning failed";
  return report.incomplete ? counts + "; incomplete" : counts;
}

}  // namespace

std::string describe_moves(const Change& change) {
  if (change.moves.size() == 1) {
    const Move& move = change.moves.front();
    const std::string value = move.element.starts_with('[') ? "" : move.element + " ";
    return std::format("{}moved from position {} to {}", value, move.from, move.to);
  }
  std::vector<std::string> moves;
  moves.reserve(change.moves.size());
  for (const Move& move : change.moves) moves.push_back(std::format("{} {} -> {}", move.element, move.from, move.to));
  return "reordered: " + join(moves, ", ");
}

Layout lay_out(const Report& report) {
  Layout layout{.title = printable(report.title),
                .verdict = report.errored && !report.units.empty() ? kErrorVerdict : to_string(report.verdict),
                .units = unit_rows(report),
                .counts = counts_of(report)};
  const auto add = [&](std::string_view title, std::vector<Block> blocks) {
    if (!blocks.empty()) layout.sections.push_back({title, std::move(blocks)});
  };
  const auto findings = [&](const std::vector<Finding>& all) { return by_unit(report, all, finding_blocks); };
  const auto entries = [&](const std::vector<Entry>& all, Part part) {
    return by_unit(report, all, [&](std::span<const Entry> some) { return entry_blocks(some, part, report.exact); });
  };
  add("", sentences(report.reasons));
  add("Leaks: secrets that the engine prints", findings(report.leaks));
  std::vector<Block> risks = findings(report.risks);
  risks.append_range(findings(with_fixes_gathered(report.violations)));
  add("Risks", std::move(risks));
  add("Failed checks", findings(report.checks));
  add("Changes", entries(report.resources, Part::kResources));
  add("Outputs", entries(report.outputs, Part::kOutputs));
  add("Deferred", findings(report.deferred));

  // Refreshing often turns a null into an empty value, though nobody has touched the object.
  std::vector<Entry> drift = report.drift;
  const std::size_t untouched = std::erase_if(drift, [&](const Entry& entry) {
    return !report.exact && entry.action == Action::kUpdate && !entry.changes.empty() &&
           std::ranges::all_of(entry.changes, &Change::is_null_against_blank);
  });
  std::vector<std::string> notes = report.notes;
  if (untouched > 0) {
    notes.push_back(std::format("{} drifted only between null and empty or zero.", counted(untouched, "resource")));
  }
  add("Drift: changed outside the engine", entries(drift, Part::kDrift));
  add("Notes", sentences(notes));
  return layout;
}

std::vector<std::string_view> wrap(std::string_view text, std::size_t width) {
  std::vector<std::string_view> pieces;
  std::size_t start = 0;
  std::size_t last_space = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_quoted && text[at] == '\\') {
      ++at;
    } else if (text[at] == '"') {
      is_quoted = !is_quoted;
    } else if (text[at] == ' ' && !is_quoted && !text.substr(at).starts_with(" ::")) {  // GitHub obeys such a line.
      last_space = at;
    }
    if (at - start >= width && last_space > start) {
      pieces.push_back(text.substr(start, last_space - start));
      start = last_space + 1;
    }
  }
  pieces.push_back(text.substr(start));
  return pieces;
}

}  // namespace tfkeep::review
