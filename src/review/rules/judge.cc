#include "review/rules/judge.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "review/diff/walk.h"
#include "review/rules/reach.h"

namespace tfkeep::review {
namespace {

using Kind = Value::Kind;
using Fitting = Judge::Fitting;
using Rules = Fitting::Rules;

constexpr std::string_view kOnlyWriting = "changes only how a value is written";

void raise(Judgement& judgement, Verdict verdict, std::string_view reason) {
  if (verdict <= judgement.verdict) return;
  judgement.verdict = verdict;
  judgement.reason = reason;
}

// Notes the risks among the rules that `fit`, and gives the first verdict among them.
const Rule* apply(const Rules& rules, const Trail& trail, Judgement& judgement, auto fits) {
  const Rule* decisive = nullptr;
  for (const Rule* const rule : rules) {
    if ((decisive != nullptr && !rule->is_risk) || !fits(*rule)) continue;
    if (rule->is_risk) judgement.risks.push_back({rule, trail});
    if (decisive == nullptr && rule->verdict) decisive = rule;
  }
  return decisive;
}

// A rule for `user_data` also covers what is decoded inside it. One for a JSON document must name the path within.
Rules rules_along(const Trail& trail, Fitting& fitting) {
  Rules rules = fitting.at(plain_path(trail));
  for (std::size_t size = 1; size < trail.size(); ++size) {
    if (trail[size].into != Step::Into::kDocument || trail[size - 1].node->encoding == Value::Encoding::kJson) continue;
    rules.append_range(fitting.at(plain_path(std::span(trail).first(size))));
  }
  std::ranges::sort(rules);  // They are in one array, in their order.
  rules.erase(std::ranges::unique(rules).begin(), rules.end());
  return rules;
}

Judgement judge_edits(Fitting& fitting, const Value& root, const Diff& changes, Judgement& whole) {
  Judgement judgement;
  for (const Edit& edit : changes.edits) {
    const Rule* const rule = apply(rules_along(edit.trail, fitting), edit.trail, whole, [&](const Rule& candidate) {
      return !candidate.value && !candidate.was && meets(candidate.where, root, edit.trail);
    });
    if (rule != nullptr) {
      raise(judgement, *rule->verdict, rule->reason);
    } else if (edit.is_cosmetic()) {
      raise(judgement, Verdict::kPatch, kOnlyWriting);
    } else {
      raise(judgement, Verdict::kMajor, "changes how it runs or who can reach it");
    }
  }
  if (changes.edits.empty())
    raise(judgement, Verdict::kPatch, changes.set_aside.empty() ? "changes no value that can be seen" : kOnlyWriting);
  return judgement;
}

// Notes a value that `rule` has found.
void note(const Rule& rule, const Trail& trail, const Value& root, Judgement& judgement) {
  if (rule.verdict) raise(judgement, *rule.verdict, rule.reason);
  if (!rule.is_risk) return;
  const auto secret = std::ranges::find_if(trail, [](const Step& step) { return step.node->secret.has_value(); });
  const auto end = secret == trail.end() ? secret : std::next(secret);
  judgement.risks.push_back({&rule, root.secret ? Trail() : Trail(trail.begin(), end)});
}

// A rule, and the path at which it has matched.
using Site = std::pair<const Rule*, std::string>;

// Calls `visit` with each value that a rule matches.
void for_each_match(Fitting& fitting, const Value& root, bool needs_extent, auto visit) {
  Trail trail;
  walk(root, trail, [&](const Value& node) {
    if (!node.is_scalar()) return true;
    const std::string path = plain_path(trail);
    for (const Rule* const rule : fitting.at(path)) {
      if (!rule->value || rule->was || (needs_extent && !rule->extent)) continue;
      if (rule->value.matches(node.text) && meets(rule->where, root, trail)) visit(Site(rule, path), trail);
    }
    return true;
  });
}

// A reach is old if it was there before, or if it takes the place of a wider one.
void judge_new_values(Fitting& fitting, const Subject& resource, bool needs_extent, Judgement& judgement) {
  std::map<Site, std::multiset<Reach>> gone;
  for_each_match(fitting, resource.before, needs_extent, [&](const Site& site, const Trail& trail) {
    gone[site].insert_range(reaches_of(*site.first, resource.before, trail));
  });
  std::vector<std::tuple<Site, Trail, std::vector<Reach>>> gained;
  for_each_match(fitting, resource.after, needs_extent, [&](const Site& site, const Trail& trail) {
    std::vector<Reach> reaches = reaches_of(*site.first, resource.after, trail);
    std::erase_if(reaches, [&old = gone[site]](const Reach& reach) { return !old.extract(reach).empty(); });
    if (!reaches.empty()) gained.emplace_back(site, trail, std::move(reaches));
  });
  std::ptrdiff_t comparisons_left = 1'000'000;  // Past them, what is left counts as new.
  for (const auto& [site, trail, reaches] : gained) {
    const auto was_covered = [&, &wider = gone[site]](const Reach& reach) {
      comparisons_left -= std::ssize(wider);
      return comparisons_left >= 0 && std::ranges::any_of(wider, [&](const Reach& old) { return old.covers(reach); });
    };
    if (!std::ranges::all_of(reaches, was_covered)) note(*site.first, trail, resource.after, judgement);
  }
}

// A setting that goes away with one element of a list, such as a disk, has not been turned off.
bool removes_one_of_several(const Edit& edit) {
  if (edit.after != nullptr || edit.trail.empty()) return false;
  const Step& last = edit.trail.back();
  return last.into == Step::Into::kElement && (!last.is_only_block || !last.identity.empty());
}

void judge_lost_values(Fitting& fitting, const Subject& resource, const Edit& edit, Judgement& judgement) {
  if (edit.before == nullptr || removes_one_of_several(edit)) return;
  const bool remains = edit.after != nullptr && !(edit.after->is_blank() && edit.after->text.empty());
  // What is unknown, or was not compared part by part, may still be there.
  if (remains && (!edit.after->is_scalar() || !edit.before->is_scalar() || edit.before->document)) return;
  const std::string_view now = remains ? edit.after->text : "";
  Trail trail = edit.trail;
  walk(*edit.before, trail, [&](const Value& node) {
    if (!node.is_scalar()) return true;
    for (const Rule* const rule : fitting.at(plain_path(trail))) {
      const bool is_lost =
          rule->was && rule->was.matches(node.text) && !rule->was.matches(now) && rule->value.matches(now);
      if (is_lost && meets(rule->where, resource.after, trail)) note(*rule, trail, resource.after, judgement);
    }
    return true;
  });
}

// Whether code written for a value of type `before` may fail on one of type `after`.
bool breaks(const Value& before, const Value& after) {
  if (before.children.size() != 2 || after.children.size() != 2) return !same(before, after);
  const std::string_view constructor = before.children[0].text;
  if (constructor != after.children[0].text) return true;
  const Value& earlier = before.children[1];
  const Value& later = after.children[1];
  if (constructor == "tuple") {
    return std::ranges::any_of(std::views::zip(earlier.children, later.children),
                               [](const auto& both) { return breaks(std::get<0>(both), std::get<1>(both)); });
  }
  if (constructor != "object") return breaks(earlier, later);
  return std::ranges::any_of(earlier.children, [&](const Value& attribute) {
    const Value* const kept = later.find(attribute.key);
    return kept == nullptr || breaks(attribute, *kept);
  });
}

// For a plan that gives no types.
bool changes_shape(const Value& before, const Value& after) {
  const auto is_telling = [](const Value& node) {
    return node.is_scalar() || node.is(Kind::kList) || node.is(Kind::kMap);
  };
  if (!is_telling(before) || !is_telling(after)) return false;
  if (before.kind != after.kind) return true;
  if (before.is(Kind::kList)) {
    return !before.children.empty() && !after.children.empty() && changes_shape(before.children[0], after.children[0]);
  }
  return std::ranges::any_of(before.children, [&](const Value& member) {
    const Value* const kept = after.find(member.key);
    return kept != nullptr && changes_shape(member, *kept);
  });
}

}  // namespace

const Rules& Judge::Fitting::at(const std::string& path) {
  const auto [place, is_new] = by_path_.try_emplace(path);
  if (is_new) {
    const auto fits = [&](const Rule* rule) { return rule->path && rule->path.matches(path); };
    std::ranges::copy_if(all_, std::back_inserter(place->second), fits);
  }
  return place->second;
}

Judgement Judge::of_resource(const Subject& resource, const Diff& changes) {
  auto known = fitting_.find({resource.type, resource.action});
  if (known == fitting_.end()) {
    Rules rules;
    for (const Rule& rule : rules_) {
      if (!rule.standard && rule.applies_to(resource.type, resource.action)) rules.push_back(&rule);
    }
    known = fitting_.try_emplace({resource.type, resource.action}, std::move(rules)).first;
  }
  Fitting& fitting = known->second;
  const Value& root = resource.after.is(Kind::kNull) ? resource.before : resource.after;

  Judgement judgement;
  const Rule* const decisive =
      apply(fitting.all(), {}, judgement, [&](const Rule& rule) { return !rule.path && meets(rule.where, root, {}); });
  const bool has_both_sides = resource.action == Action::kUpdate || resource.action == Action::kReplace;
  const Judgement of_edits = has_both_sides ? judge_edits(fitting, root, changes, judgement) : Judgement();
  if (decisive != nullptr) raise(judgement, *decisive->verdict, decisive->reason);
  // Of equal verdicts the first stands, and a rule that names what is lost or gained says the most.
  if (has_both_sides) {
    for (const Edit& edit : changes.edits) judge_lost_values(fitting, resource, edit, judgement);
  }
  // A new tag changes the block around an old risk, and does not make it new.
  judge_new_values(fitting, resource, has_both_sides && of_edits.verdict <= Verdict::kPatch, judgement);
  if (decisive == nullptr) raise(judgement, of_edits.verdict, of_edits.reason);
  return judgement;
}

Judgement judge_output(const Subject& output) {
  if (output.action == Action::kCreate) return {Verdict::kMinor, "adds the output"};
  if (output.action == Action::kDelete) return {Verdict::kMajor, "removes the output"};
  const bool has_types = !output.type_before.is(Kind::kNull) && !output.type_after.is(Kind::kNull);
  if (has_types ? breaks(output.type_before, output.type_after) : changes_shape(output.before, output.after)) {
    return {Verdict::kMajor, "changes the type of the output"};
  }
  if (output.becomes_sensitive) return {Verdict::kMajor, "marks as sensitive the output"};
  return {Verdict::kPatch, "changes the value of the output"};
}

}  // namespace tfkeep::review
