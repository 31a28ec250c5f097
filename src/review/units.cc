#include "review/units.h"

#include <algorithm>
#include <format>
#include <set>

#include "base/text.h"
#include "review/text/encoding.h"

namespace tfkeep::review {
namespace {

template <typename Item>
void move_into(std::vector<Item>& all, std::vector<Item>& items, const std::string& unit) {
  for (Item& item : items) {
    item.unit = unit;
    all.push_back(std::move(item));
  }
}

std::string name_of(std::string_view family, const std::vector<const Entry*>& members) {
  const bool is_one =
      std::ranges::all_of(members, [&](const Entry* one) { return one->address == members[0]->address; });
  std::string name = is_one ? members[0]->address : std::format("{} of {}", members.size(), family);
  std::set<std::string_view> units;
  for (const Entry* const member : members) units.insert(member->unit);
  if (members[0]->unit.empty()) return name;
  return std::format("{} in {}", name, units.size() == 1 ? members[0]->unit : counted(units.size(), "unit"));
}

// One sentence for each reason that carries the verdict, naming the first few that it applies to.
std::vector<std::string> reasons_for(const Report& report) {
  constexpr std::size_t kMostNamed = 3;
  std::map<std::string_view, std::map<std::string_view, std::vector<const Entry*>>> groups;  // By reason and family.
  for (const auto* const entries : {&report.resources, &report.outputs}) {
    for (const Entry& entry : *entries) {
      if (entry.verdict != report.verdict || entry.verdict == Verdict::kNone) continue;
      groups[entry.reason][entry.family].push_back(&entry);
    }
  }
  std::vector<std::string> reasons;
  for (const auto& [reason, families] : groups) {
    std::vector<std::string> names;
    for (const auto& [family, members] : families) {
      names.push_back(name_of(family, members));
    }
    reasons.push_back(std::format("{}: {}", reason, join_first(kMostNamed, std::move(names), ", ")));
  }
  return reasons;
}

}  // namespace

void Combiner::add(Unit unit, Result<Report> report) {
  for (std::string* const name : {&unit.name, &unit.file}) *name = text::valid_utf8(*name);
  for (const std::string name = unit.name; ++uses_[unit.name] > 1;)
    unit.name = std::format("{} ({})", name, uses_[name]);
  if (!report) {
    unit.problem = text::valid_utf8(report.error().message);
    unit.errored = all_.errored = true;
    std::string why = std::format("{}. {}", unit.problem, report.error().hint);
    std::ranges::replace(why, '\n', ' ');
    failures_[std::string(trim(why))].push_back(unit.name);
    all_.units.push_back(std::move(unit));
    return;
  }
  unit.verdict = report->verdict;
  unit.summary = report->summary;
  unit.errored = report->errored;
  unit.incomplete = report->incomplete;
  all_.verdict = std::max(all_.verdict, report->verdict);
  for (const auto count : {&Summary::add, &Summary::change, &Summary::destroy, &Summary::import, &Summary::forget})
    all_.summary.*count += report->summary.*count;
  for (const auto flag : {&Report::exact, &Report::partial, &Report::errored, &Report::incomplete})
    all_.*flag = all_.*flag || *report.*flag;
  all_.set_aside += report->set_aside;
  for (const auto list : {&Report::resources, &Report::outputs, &Report::drift})
    move_into(all_.*list, *report.*list, unit.name);
  for (const auto list : {&Report::leaks, &Report::risks, &Report::violations, &Report::checks, &Report::deferred})
    move_into(all_.*list, *report.*list, unit.name);
  for (const std::string& reason : report->reasons) all_.reasons.push_back(std::format("{} in {}", reason, unit.name));
  for (const std::string& note : report->notes) {
    const auto [place, is_new] = place_of_note_.emplace(note, notes_.size());
    if (is_new) notes_.emplace_back(note, 0);
    notes_[place->second].second.push_back(unit.name);
  }
  all_.units.push_back(std::move(unit));
}

Report Combiner::finish() && {
  for (const auto& [why, units] : failures_) {
    all_.notes.push_back(std::format("{} {} not reviewed: {}", describe_units(units, all_.units),
                                     units.size() == 1 ? "was" : "were", why));
  }
  for (const auto& [note, units] : notes_) {
    const bool is_common = units.size() == all_.units.size();
    all_.notes.push_back(is_common ? note : std::format("In {}: {}", describe_units(units, all_.units), note));
  }
  return std::move(all_);
}

Report concluded(Report report) {
  report.reasons.insert_range(report.reasons.begin(), reasons_for(report));
  if (report.set_aside > 0) report.notes.push_back(about_set_aside(report.set_aside));
  return report;
}

std::string describe_units(const std::vector<std::string>& some, const std::vector<Unit>& all) {
  constexpr std::size_t kMostAlwaysNamed = 3;
  if (some.size() <= kMostAlwaysNamed || some.size() * 3 < all.size() * 2) return join(some, ", ");
  if (some.size() == all.size()) return std::format("all {} units", all.size());
  const std::set<std::string_view> chosen(some.begin(), some.end());
  std::vector<std::string> others;
  for (const Unit& unit : all) {
    if (!chosen.contains(unit.name)) others.push_back(unit.name);
  }
  return "all units but " + join(others, ", ");
}

}  // namespace tfkeep::review
