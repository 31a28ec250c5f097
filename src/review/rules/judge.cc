#include "review/rules/judge.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "review/diff/walk.h"

namespace tfkeep::review {
namespace {

using Kind = Value::Kind;
using Rules = std::vector<const Rule*>;

void raise(Judgement& judgement, Verdict verdict, std::string_view reason) {
  if (verdict <= judgement.verdict) return;
  judgement.verdict = verdict;
  judgement.reason = reason;
}

// The scalars at a dotted path, through any lists.
void collect(const Value& node, std::string_view path, std::vector<std::string_view>& texts) {
  if (node.is(Kind::kList)) {
    for (const Value& element : node.children) collect(element, path, texts);
  } else if (path.empty()) {
    texts.push_back(node.text);
  } else if (const Value* const inner = node.find(path.substr(0, path.find('.')))) {
    collect(*inner, path.substr(std::min(path.size(), inner->key.size() + 1)), texts);
  }
}

// Each condition is put to the nearest object around the trail's end that has its member. If none has, it sees "".
bool meets_conditions(const Rule& rule, const Value& root, const Trail& trail) {
  return std::ranges::all_of(rule.where, [&](const auto& condition) {
    std::vector<std::string_view> texts;
    for (auto step = trail.rbegin(); step != trail.rend() && texts.empty(); ++step) {
      if (step->node->is(Kind::kMap)) collect(*step->node, condition.first, texts);
    }
    if (texts.empty()) collect(root, condition.first, texts);
    if (texts.empty()) texts.emplace_back();
    return std::ranges::any_of(texts, [&](std::string_view text) { return condition.second.matches(text); });
  });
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

// No text, no elements: unlike false and 0, that hardly ever means something other than null.
bool is_cosmetic(const Edit& edit) {
  const auto is_empty = [](const Value* node) { return node != nullptr && node->is_blank() && node->text.empty(); };
  return edit.is_only_formatting || (is_empty(edit.before) && is_empty(edit.after));
}

Judgement judge_edits(const Rules& rules, const Value& root, std::span<const Edit> edits, Judgement& whole) {
  Judgement judgement;
  for (const Edit& edit : edits) {
    const std::string path = plain_path(edit.trail);
    const Rule* const rule = apply(rules, edit.trail, whole, [&](const Rule& candidate) {
      return candidate.path && !candidate.value && candidate.path.matches(path) &&
             meets_conditions(candidate, root, edit.trail);
    });
    if (rule != nullptr) {
      raise(judgement, *rule->verdict, rule->reason);
    } else if (is_cosmetic(edit)) {
      raise(judgement, Verdict::kPatch, "changes only how a value is written");
    } else {
      raise(judgement, Verdict::kMajor, "changes how it runs or who can reach it");
    }
  }
  if (edits.empty()) raise(judgement, Verdict::kPatch, "changes no value that can be seen");
  return judgement;
}

// A value is the same one as before if the block around it is.
using Sighting = std::tuple<const Rule*, std::string, std::string_view, std::uint64_t>;

void for_each_sighting(const Rules& rules, const Value& root, auto visit) {
  Trail trail;
  walk(root, trail, [&](const Value& node) {
    if (!node.is_scalar()) return true;
    const std::string path = plain_path(trail);
    for (const Rule* const rule : rules) {
      if (!rule->value || !rule->path.matches(path) || !rule->value.matches(node.text)) continue;
      if (!meets_conditions(*rule, root, trail)) continue;
      const auto block = std::ranges::find_last_if(trail, [](const Step& step) { return step.node->is(Kind::kMap); });
      visit(Sighting(rule, path, node.text, block.empty() ? root.hash : block.front().node->hash), trail);
    }
    return true;
  });
}

void judge_new_values(const Rules& rules, const Subject& resource, Judgement& judgement) {
  std::map<Sighting, std::size_t> old;
  for_each_sighting(rules, resource.before, [&](const Sighting& sighting, const Trail& /*trail*/) { ++old[sighting]; });
  for_each_sighting(rules, resource.after, [&](const Sighting& sighting, const Trail& trail) {
    if (std::size_t& count = old[sighting]; count > 0) {
      --count;
      return;
    }
    const Rule* const rule = std::get<const Rule*>(sighting);
    if (rule->verdict) raise(judgement, *rule->verdict, rule->reason);
    if (!rule->is_risk) return;
    const auto secret = std::ranges::find_if(trail, [](const Step& step) { return step.node->secret.has_value(); });
    const auto end = secret == trail.end() ? secret : std::next(secret);
    judgement.risks.push_back({rule, resource.after.secret ? Trail() : Trail(trail.begin(), end)});
  });
}

// The provider repeats the whole of `manifest` in `object`.
void drop_echoed_risks(Judgement& judgement) {
  const auto is_under = [](const auto& risk, std::string_view key) {
    return !risk.trail.empty() && risk.trail.front().node->key == key;
  };
  std::set<const Rule*> in_manifest;
  for (const auto& risk : judgement.risks) {
    if (is_under(risk, "manifest")) in_manifest.insert(risk.rule);
  }
  std::erase_if(judgement.risks,
                [&](const auto& risk) { return is_under(risk, "object") && in_manifest.contains(risk.rule); });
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

Judgement judge_resource(const Subject& resource, std::span<const Edit> edits, std::span<const Rule> rules) {
  Rules fitting;
  for (const Rule& rule : rules) {
    if (!rule.standard && rule.applies_to(resource.type, resource.action)) fitting.push_back(&rule);
  }
  const Value& root = resource.after.is(Kind::kNull) ? resource.before : resource.after;

  Judgement judgement;
  const Rule* const decisive =
      apply(fitting, {}, judgement, [&](const Rule& rule) { return !rule.path && meets_conditions(rule, root, {}); });
  const bool has_both_sides = resource.action == Action::kUpdate || resource.action == Action::kReplace;
  const Judgement of_edits = has_both_sides ? judge_edits(fitting, root, edits, judgement) : Judgement();
  if (decisive != nullptr) {
    raise(judgement, *decisive->verdict, decisive->reason);
  } else {
    raise(judgement, of_edits.verdict, of_edits.reason);
  }
  // A new tag does not make an old risk new.
  if (!has_both_sides || of_edits.verdict > Verdict::kPatch) judge_new_values(fitting, resource, judgement);
  if (resource.type == "kubernetes_manifest") drop_echoed_risks(judgement);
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
