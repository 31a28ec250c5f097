#include "tfstate/diff.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>
#include <utility>

#include "tfstate/masked_writer.h"
#include "tfstate/sensitivity.h"

namespace tfkeep::tfstate {
namespace {

using json::Kind;
using Side = std::optional<json::Value>;

template <typename T>
struct Sides {
  T before{};
  T after{};

  ChangeKind kind() const {
    if (!before) return ChangeKind::kAdd;
    return after ? ChangeKind::kChange : ChangeKind::kRemove;
  }
};

// Of duplicate keys the last counts, as it does for the engines.
std::map<std::string_view, Sides<Side>> pair_members(Side before, Side after) {
  std::map<std::string_view, Sides<Side>> pairs;
  if (before) std::ranges::for_each(*before, [&](json::Value member) { pairs[member.key()].before = member; });
  if (after) std::ranges::for_each(*after, [&](json::Value member) { pairs[member.key()].after = member; });
  return pairs;
}

// White space, escapes and the order of members make no difference. Numbers are compared as written.
bool same(json::Value a, json::Value b) {
  if (a.raw() == b.raw()) return true;
  if (a.kind() != b.kind()) return false;
  if (a.is(Kind::kArray)) return std::ranges::equal(a, b, same);
  if (!a.is(Kind::kObject)) return a.text() == b.text();
  return std::ranges::all_of(pair_members(a, b) | std::views::values, [](const Sides<Side>& member) {
    return member.before && member.after && same(*member.before, *member.after);
  });
}

Side unwrapped(Side value) {
  return value.and_then(dynamic_value).or_else([&] { return value; });
}

std::string_view status_of(const Object& instance) { return instance.is_tainted() ? "tainted" : "ready"; }

class Differ {
 public:
  explicit Differ(const secrets::Finder& finder) : finder_(finder), mask_(finder, ViewMode::kRedacted) {}

  std::optional<ObjectChange> compare(Sides<const Object*> object) {
    const Object& either = object.before ? *object.before : *object.after;
    const Sides<Side> values{object.before ? object.before->values() : std::nullopt,
                             object.after ? object.after->values() : std::nullopt};
    if (either.is_output() || object.kind() == ChangeKind::kChange) {
      compare(values, "");
    } else if (is_secret(values)) {
      report(values, "");
    } else {
      list_attributes(values);
    }
    if (!either.is_output() && object.kind() == ChangeKind::kChange) compare_status(*object.before, *object.after);
    if (object.kind() == ChangeKind::kChange && changes_.empty()) return std::nullopt;
    return ObjectChange{object.kind(), mask_.address(either.address), std::exchange(changes_, {})};
  }

 private:
  void list_attributes(Sides<Side> attributes) {
    for (const auto& [key, member] : pair_members(attributes.before, attributes.after)) {
      if (!(member.before ? member.before : member.after)->is(Kind::kNull)) compare(member, mask_.member_path("", key));
    }
  }

  void compare_status(const Object& before, const Object& after) {
    if (status_of(before) == status_of(after)) return;
    changes_.push_back(
        {ChangeKind::kChange, "(status)", json::quote(status_of(before)), json::quote(status_of(after))});
  }

  void compare(Sides<Side> value, const std::string& path) {
    value = {unwrapped(value.before), unwrapped(value.after)};
    if (!value.before && !value.after) return;
    const bool alike = value.before && value.after && value.before->kind() == value.after->kind();
    if (alike && same(*value.before, *value.after)) return;
    if (!alike || !value.before->is_container() || is_secret(value)) {
      report(value, path);
    } else if (value.before->is(Kind::kArray)) {
      compare_elements(*value.before, *value.after, path);
    } else {
      for (const auto& [key, member] : pair_members(value.before, value.after)) {
        compare(member, mask_.member_path(path, key));
      }
    }
  }

  // By position, after setting aside a common end, so that one insertion or removal is one change.
  void compare_elements(json::Value before_array, json::Value after_array, const std::string& path) {
    std::vector<json::Value> before(before_array.begin(), before_array.end());
    std::vector<json::Value> after(after_array.begin(), after_array.end());
    while (!before.empty() && !after.empty() && same(before.back(), after.back())) {
      before.pop_back();
      after.pop_back();
    }
    for (std::size_t i = 0; i < std::max(before.size(), after.size()); ++i) {
      compare({i < before.size() ? Side(before[i]) : std::nullopt, i < after.size() ? Side(after[i]) : std::nullopt},
              std::format("{}[{}]", path, i));
    }
  }

  bool is_secret(Sides<Side> value) const {
    return (value.before && finder_.why(*value.before)) || (value.after && finder_.why(*value.after));
  }

  void report(Sides<Side> value, const std::string& path) {
    const bool hidden = is_secret(value);
    const auto text = [&](json::Value side) {
      if (hidden && !side.is(Kind::kNull)) return json::quote(kHidden);
      json::Writer out(json::Writer::Style::kCompact);
      MaskedWriter(out, mask_).write(side, Part::kData);
      return std::move(out).finish();
    };
    changes_.push_back({value.kind(), path, value.before.transform(text), value.after.transform(text)});
  }

  const secrets::Finder& finder_;
  Mask mask_;
  std::vector<ValueChange> changes_;  // Of the object at hand.
};

}  // namespace

std::string_view to_string(ChangeKind kind) {
  switch (kind) {
    case ChangeKind::kAdd: return "add";
    case ChangeKind::kRemove: return "remove";
    case ChangeKind::kChange: return "change";
  }
  std::unreachable();
}

Result<std::vector<ObjectChange>> diff_states(std::string_view before, std::string_view after) {
  const json::Document before_document = TRY(parse_state(before));
  const json::Document after_document = TRY(parse_state(after));
  const Contents before_contents = contents_of(before_document);
  const Contents after_contents = contents_of(after_document);
  secrets::Finder finder;
  find_secrets(before_contents, finder);
  find_secrets(after_contents, finder);

  std::map<std::string_view, Sides<const Object*>> objects;
  for (const Object& object : before_contents.objects) objects[object.address].before = &object;
  for (const Object& object : after_contents.objects) objects[object.address].after = &object;

  Differ differ(finder);
  std::vector<ObjectChange> changes;
  for (const Sides<const Object*>& object : objects | std::views::values) {
    if (std::optional<ObjectChange> change = differ.compare(object)) changes.push_back(*std::move(change));
  }
  return changes;
}

}  // namespace tfkeep::tfstate
