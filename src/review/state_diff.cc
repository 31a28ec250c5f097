#include "review/state_diff.h"

#include <format>
#include <map>
#include <ranges>

#include "json/writer.h"
#include "review/format/layout.h"
#include "review/meaning/comparer.h"
#include "review/plan/tree.h"
#include "review/shown.h"
#include "secrets/instance_keys.h"
#include "tfstate/mask.h"
#include "tfstate/sensitivity.h"

namespace tfkeep::review {
namespace {

using tfstate::Object;

struct Versions {
  const Object* before = nullptr;
  const Object* after = nullptr;

  const Object& either() const { return before != nullptr ? *before : *after; }
  bool has_moved() const { return before != nullptr && after != nullptr && before->address != after->address; }
  ChangeKind kind() const {
    if (before == nullptr) return ChangeKind::kAdd;
    return after != nullptr ? ChangeKind::kChange : ChangeKind::kRemove;
  }
};

json::Field values_of(const Object* object) { return object == nullptr ? std::nullopt : object->values(); }

std::string_view status_of(const Object& instance) { return instance.is_tainted() ? "tainted" : "ready"; }

bool is_written_alike(Versions object) {
  const auto raw = [](const Object* one) { return one->values().transform(&json::Value::raw); };
  return object.kind() == ChangeKind::kChange && !object.has_moved() && raw(object.before) == raw(object.after) &&
         (object.before->is_output() || status_of(*object.before) == status_of(*object.after));
}

class StateDiffer {
 public:
  StateDiffer(Sensitivity& sensitivity, bool exact)
      : sensitivity_(sensitivity),
        comparer_({.exact = exact, .is_of_states = true}, {}),
        style_{sensitivity.stand_in(), exact} {}

  std::optional<ObjectChange> compare(Versions object) {
    const Object& either = object.either();
    const TreeBuilder trees(sensitivity_, TreeBuilder::Source::kState);
    const bool has_schema = !either.is_output() && !(either.record.find("attributes_flat") || either.record.find("id"));
    const Level level = has_schema ? Level::kResource : Level::kValue;
    Subject subject{.type = either.type,
                    .action = Action::kUpdate,
                    .before = trees.build(values_of(object.before), {}, level),
                    .after = trees.build(values_of(object.after), {}, level)};
    const Diff changes = object.kind() == ChangeKind::kChange ? comparer_.changes_of(subject) : whole(subject, object);

    ObjectChange change{.kind = object.kind(), .set_aside = changes.set_aside.size()};
    for (const Edit& edit : changes.edits) change.values.push_back(described(edit));
    if (!either.is_output() && object.kind() == ChangeKind::kChange &&
        status_of(*object.before) != status_of(*object.after)) {
      change.values.push_back({ChangeKind::kChange, "(status)", json::quote(status_of(*object.before)),
                               json::quote(status_of(*object.after)), "(status)"});
    }
    const auto address_of = [&](const Object& one) {
      return secrets::mask_instance_keys(one.address, style_.stand_in,
                                         [&](std::string_view key) { return sensitivity_.why(key).has_value(); });
    };
    if (object.has_moved()) {
      change.previous_address = address_of(either);
    } else if (object.kind() == ChangeKind::kChange && change.values.empty() && change.set_aside == 0) {
      return std::nullopt;
    }
    change.address = address_of(object.has_moved() ? *object.after : either);
    return change;
  }

 private:
  static Diff whole(const Subject& subject, Versions object) {
    const bool is_new = object.kind() == ChangeKind::kAdd;
    const Value& value = is_new ? subject.after : subject.before;
    if (object.either().is_output())
      return {.edits = {{object.kind(), {}, is_new ? nullptr : &value, is_new ? &value : nullptr}}};
    Diff all = diff_whole(value, object.kind(), {.exact = true});
    std::erase_if(all.edits,
                  [&](const Edit& edit) { return (is_new ? edit.after : edit.before)->is(Value::Kind::kNull); });
    return all;
  }

  std::string positions_of(Trail trail) const {
    for (Step& step : trail) {
      step.identity.clear();
      step.is_only_block = false;
    }
    return to_string(shown(trail, style_));
  }

  ValueChange described(const Edit& edit) const {
    const Change change = shown(edit, style_);
    const auto json_of = [](const std::optional<Shown>& side) {
      return side.transform([](const Shown& one) { return one.json; });
    };
    ValueChange value{.kind = change.before && change.after ? ChangeKind::kChange : change.kind,
                      .path = positions_of(edit.trail),
                      .before = json_of(change.before),
                      .after = json_of(change.after),
                      .label = to_string(change.path),
                      .lines = change.lines};
    if (edit.kind == ChangeKind::kMove) {
      value.kind = ChangeKind::kChange;
      value.before = style_.as_json(edit.reordered.first);
      value.after = style_.as_json(edit.reordered.second);
      value.moves = describe_moves(change);
    }
    return value;
  }

  Sensitivity& sensitivity_;
  Comparer comparer_;
  ValueText style_;
};

using ByAddress = std::map<std::string_view, Versions>;

// An id that several share on either side proves nothing. One address may pass to another resource, as when the keys
// of a `count` shift.
void pair_moves(ByAddress& objects) {
  using Identity = std::pair<std::string_view, std::string_view>;
  const auto identity_of = [](const Object* one) {
    const bool is_managed = one != nullptr && !one->is_output() && !one->is_data_source;
    return is_managed && !one->address.ends_with(')') ? Identity(one->type, values_of(one)["id"].text()) : Identity();
  };
  std::map<Identity, std::array<std::vector<Versions*>, 2>> strays;
  for (Versions& object : objects | std::views::values) {
    if (identity_of(object.before) == identity_of(object.after)) continue;
    strays[identity_of(object.before)][0].push_back(&object);
    strays[identity_of(object.after)][1].push_back(&object);
  }
  std::vector<std::pair<Versions*, const Object*>> arrivals;
  for (const auto& [identity, sides] : strays) {
    if (identity.second.empty() || sides[0].size() != 1 || sides[1].size() != 1) continue;
    arrivals.emplace_back(sides[1][0], std::exchange(sides[0][0]->before, nullptr));
  }
  for (const auto& [place, earlier] : arrivals) {
    // What was at the new address is gone, and needs a place of its own.
    if (place->before != nullptr) objects[place->before->record.raw()].before = place->before;
    place->before = earlier;
  }
  std::erase_if(objects, [](const auto& one) { return one.second.before == nullptr && one.second.after == nullptr; });
}

Result<std::vector<ObjectChange>> compare_states(std::string_view before, std::string_view after, bool exact,
                                                 bool finds_moves) {
  const json::Document before_document = TRY(tfstate::parse_state(before));
  const json::Document after_document = TRY(tfstate::parse_state(after));
  const tfstate::Contents before_contents = tfstate::contents_of(before_document);
  const tfstate::Contents after_contents = tfstate::contents_of(after_document);
  Sensitivity sensitivity(tfstate::kHidden);
  tfstate::find_secrets(before_contents, sensitivity.finder());
  tfstate::find_secrets(after_contents, sensitivity.finder());

  ByAddress objects;
  for (const Object& object : before_contents.objects) objects[object.address].before = &object;
  for (const Object& object : after_contents.objects) objects[object.address].after = &object;
  if (finds_moves) pair_moves(objects);
  std::erase_if(objects, [](const auto& one) { return is_written_alike(one.second); });
  for (const Versions object : objects | std::views::values) {
    for (const Object* const side : {object.before, object.after})
      sensitivity.search(values_of(side), {}, Sensitivity::Reading::kEveryDocument);
  }

  StateDiffer differ(sensitivity, exact);
  std::vector<ObjectChange> changes;
  for (const Versions object : objects | std::views::values) {
    if (std::optional<ObjectChange> change = differ.compare(object)) changes.push_back(*std::move(change));
  }
  return changes;
}

}  // namespace

Result<std::vector<ObjectChange>> diff_states(std::string_view before, std::string_view after, bool exact) {
  return compare_states(before, after, exact, /*finds_moves=*/false);
}

Result<std::vector<ObjectChange>> diff_states_with_moves(std::string_view before, std::string_view after) {
  return compare_states(before, after, /*exact=*/false, /*finds_moves=*/true);
}

ObjectChange masked(ObjectChange change, const secrets::Masker& masker) {
  change.previous_address = masker.mask(change.previous_address);
  change.address = masker.mask(change.address);
  for (ValueChange& value : change.values) {
    for (std::string* const text : {&value.path, &value.label, &value.moves}) *text = masker.mask(*text);
    for (std::optional<std::string>* const side : {&value.before, &value.after}) {
      if (*side && masker.mask(**side) != **side)
        *side = masker.mask_json(**side).value_or(json::quote(tfstate::kHidden));
    }
    for (std::string& line : value.lines) line = line.front() + masker.mask(line.substr(1));
  }
  return change;
}

}  // namespace tfkeep::review
