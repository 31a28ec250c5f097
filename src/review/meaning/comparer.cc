#include "review/meaning/comparer.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <set>

#include "base/clock.h"
#include "base/text.h"
#include "review/meaning/mirrors.h"
#include "secrets/scan/characters.h"

namespace tfkeep::review {
namespace {

// What a `default` is matched against. A map counts as empty if it has nothing but defaults.
std::optional<std::string_view> default_text_of(const Value& node) {
  if (node.is(Value::Kind::kNull)) return "null";
  if (node.is_scalar()) return node.text;
  if (node.is(Value::Kind::kList) && node.children.empty()) return "[]";
  const bool is_bare =
      node.is(Value::Kind::kMap) && !node.has_hidden_members && std::ranges::all_of(node.children, &Value::is_default);
  return is_bare ? std::optional<std::string_view>("{}") : std::nullopt;
}

// "1h30m" as "5400s". Anything else stays as it is.
std::string in_seconds(std::string_view text) {
  constexpr std::size_t kLongest = 12;
  Duration total{};
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view part = rest.substr(0, secrets::kDigit.span(rest) + 1);
    const Result<Duration> length = parse_duration(part);
    if (!length || !secrets::kLower(part.back()) || text.size() > kLongest) return std::string(text);
    total += *length;
    rest.remove_prefix(part.size());
  }
  return text.empty() ? "" : std::format("{}s", std::chrono::floor<std::chrono::seconds>(total).count());
}

void mark_spelling(const Equivalence& entry, Value& scalar) {
  if (!entry.ignores_case && !entry.ignores_type && !entry.ignores_indentation && !entry.is_duration &&
      entry.spellings.empty())
    return;
  std::string text = scalar.meant ? *scalar.meant : std::string(scalar.text);
  if (entry.ignores_case) text = to_lower(text);
  if (entry.ignores_indentation) text = join(lines(text) | std::ranges::to<std::vector<std::string>>(), "\n");
  if (entry.is_duration) text = in_seconds(text);
  for (const auto& [form, pattern] : entry.spellings) text = pattern.rewrite(text, form);
  scalar.meant = std::make_unique<std::string>(std::move(text));
}

std::string_view attribute_of(const Edit& edit) { return edit.trail.empty() ? "" : edit.trail.front().node->key; }

// Whoever is to avoid such a replacement needs to see the difference, however little it means.
bool is_cause_of_replacement(const Subject& subject, const Trail& trail) {
  return trail.size() == 1 && std::ranges::any_of(subject.replace_paths.children, [&](const Value& steps) {
           return steps.children.size() == 1 && steps.children[0].text == trail[0].node->key;
         });
}

// Whether `edit` would read differently if its list were a set.
bool depends_on_order(const Edit& edit) {
  if (std::ranges::contains(edit.trail, Step::Into::kDocument, &Step::into)) return false;
  const auto is_one_of_several = [](const Step& step) {
    return step.into == Step::Into::kElement && !step.is_only_block;
  };
  return edit.kind == ChangeKind::kMove ||
         (edit.is_null_against_blank() && std::ranges::any_of(edit.trail, is_one_of_several));
}

// A replacement is planned from the configuration alone, so whatever that leaves out becomes null.
void set_blanks_aside(const Subject& subject, DiffOptions options, Diff& changes) {
  const bool has_real_change = options.is_of_states || !std::ranges::all_of(changes.edits, &Edit::is_cosmetic);
  std::erase_if(changes.edits, [&](const Edit& edit) {
    const bool is_noise =
        (has_real_change && edit.is_cosmetic()) || (subject.action == Action::kReplace && edit.is_null_against_blank());
    if (!is_noise || is_cause_of_replacement(subject, edit.trail)) return false;
    changes.set_aside.push_back(plain_path(edit.trail));
    return true;
  });
}

Original original_called(std::string_view name, const Subject& subject, std::span<const Edit* const> edits) {
  Original original{name, subject.before.find(name), subject.after.find(name), !edits.empty()};
  for (const Edit* const edit : edits) {
    if (edit->kind == ChangeKind::kMove) original.reordered.insert(path_within(*edit));
  }
  return original;
}

}  // namespace

// Marks one side of a resource.
class Comparer::Marker {
 public:
  Marker(Comparer& comparer, const Subject& subject, const Value& root)
      : comparer_(comparer), subject_(subject), root_(root) {}

  void mark_member(Value& member, std::string path, bool has_schema) {
    path.append(path.empty() ? "" : ".").append(member.key);
    mark_at({.node = &member}, member, path, has_schema);
  }

 private:
  void mark_at(Step step, Value& node, const std::string& path, bool has_schema) {
    trail_.push_back(std::move(step));
    if (node.document)
      mark_at({.into = Step::Into::kDocument, .node = node.document.get()}, *node.document, path, false);
    for (Value& child : node.children) {
      if (node.is(Value::Kind::kMap)) {
        mark_member(child, path, has_schema);
      } else {
        mark_at({.into = Step::Into::kElement, .node = &child}, child, path, has_schema);
      }
    }
    if (node.is(Value::Kind::kList) && has_schema && node.children.size() > 1)  // One has no order.
      node.is_set = comparer_.sets_.contains(subject_.provider, subject_.type, path);
    for (const Equivalence* const entry : comparer_.entries_at(subject_.type, path)) {
      if (entry->value.matches(node.text) && meets(entry->where, root_, trail_)) apply(*entry, node);
    }
    node.hash = hash_of(node);
    trail_.pop_back();
  }

  void apply(const Equivalence& entry, Value& node) const {
    node.is_set = node.is_set || (entry.is_set && node.is(Value::Kind::kList));
    node.ignores_formatting = node.ignores_formatting || entry.ignores_formatting;
    node.is_one_or_many = node.is_one_or_many || entry.is_one_or_many;
    if (node.is_scalar() && !node.document && !is_cause_of_replacement(subject_, trail_)) mark_spelling(entry, node);
    const std::optional<std::string_view> text = default_text_of(node);
    if (!text || trail_.back().into != Step::Into::kMember) return;
    node.is_default = node.is_default || (entry.default_value && entry.default_value.matches(*text)) ||
                      (!entry.default_from.empty() &&
                       nearby(entry.default_from, root_, trail_) == std::vector<std::string_view>{*text});
  }

  Comparer& comparer_;
  const Subject& subject_;
  const Value& root_;
  Trail trail_;
};

const Comparer::Entries& Comparer::entries_at(std::string_view type, const std::string& path) {
  auto known = by_type_.find(type);
  if (known == by_type_.end()) {
    known = by_type_.try_emplace(std::string(type)).first;
    for (const Equivalence& entry : built_in_equivalences()) {
      if (entry.type.matches(type)) known->second.all.push_back(&entry);
    }
  }
  const auto [place, is_new] = known->second.by_path.try_emplace(path);
  if (is_new) {
    std::ranges::copy_if(known->second.all, std::back_inserter(place->second),
                         [&](const Equivalence* entry) { return entry->path.matches(path); });
  }
  return place->second;
}

// Only what differs needs a meaning.
void Comparer::mark(Subject& subject) {
  if (sets_.may_ask_about(subject.provider) &&
      std::ranges::any_of(diff(subject.before, subject.after, options_).edits, depends_on_order))
    sets_.ask_about(subject.provider);
  for (const auto& [side, other] : {std::pair(&subject.before, &subject.after), {&subject.after, &subject.before}}) {
    Marker marker(*this, subject, *side);
    if (subject.type.empty()) {
      marker.mark_member(*side, "", /*has_schema=*/false);
      continue;
    }
    for (Value& attribute : side->children) {
      const Value* const counterpart = other->find(attribute.key);
      if (counterpart == nullptr || !same(attribute, *counterpart))
        marker.mark_member(attribute, "", /*has_schema=*/true);
    }
    side->hash = hash_of(*side);
  }
}

const Equivalence* Comparer::computing(std::string_view type, std::string_view attribute) {
  for (const Equivalence* const entry : entries_at(type, std::string(attribute))) {
    if (entry->is_recomputed || !entry->mirror_of.empty()) return entry;
  }
  return nullptr;
}

void Comparer::set_echoes_aside(const Subject& subject, Diff& changes) {
  // The edits of each attribute, and under "" those of all that are not computed.
  std::map<std::string_view, std::vector<const Edit*>> edits;
  std::vector<const Edit*> computed;
  for (const Edit& edit : changes.edits) {
    if (attribute_of(edit).empty()) return;
    edits[attribute_of(edit)].push_back(&edit);
    (is_computed(subject.type, attribute_of(edit)) ? computed : edits[""]).push_back(&edit);
  }
  std::set<const Edit*> echoes;
  std::map<std::string_view, Original> originals;
  for (const Edit* const edit : computed) {
    // That a new resource's mirror is unknown costs a reader only its name.
    if (subject.before.is(Value::Kind::kNull) && edit->after != nullptr && edit->after->is(Value::Kind::kUnknown))
      continue;
    const std::string_view name = computing(subject.type, attribute_of(*edit))->mirror_of;
    if (!originals.contains(name)) originals[name] = original_called(name, subject, edits[name]);
    if (is_echo(*edit, originals[name])) echoes.insert(edit);
  }
  for (const Value& attribute : subject.before.children) {
    const Equivalence* const entry = computing(subject.type, attribute.key);
    if (entry == nullptr || !entry->is_effective) continue;
    for (const Edit* const edit : edits[entry->mirror_of]) {
      if (has_no_effect(*edit, attribute, subject.after.find(attribute.key))) echoes.insert(edit);
    }
  }
  std::vector<Edit> kept;
  for (Edit& edit : changes.edits) {
    if (echoes.contains(&edit)) {
      changes.set_aside.push_back(plain_path(edit.trail));
    } else {
      kept.push_back(std::move(edit));
    }
  }
  changes.edits = std::move(kept);
}

Diff Comparer::changes_of(Subject& subject) {
  if (subject.action == Action::kForget) return {};
  if (subject.action == Action::kDelete) return diff_whole(subject.before, ChangeKind::kRemove, options_);
  const bool is_new = subject.before.is(Value::Kind::kNull) && subject.action != Action::kUpdate;
  if (!is_new && !options_.exact) mark(subject);
  Diff changes =
      is_new ? diff_whole(subject.after, ChangeKind::kAdd, options_) : diff(subject.before, subject.after, options_);
  if (options_.exact || subject.type.empty()) return changes;
  set_echoes_aside(subject, changes);
  set_blanks_aside(subject, options_, changes);
  return changes;
}

}  // namespace tfkeep::review
