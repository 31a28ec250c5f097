#include "review/diff/diff.h"

#include "review/diff/match.h"

namespace tfkeep::review {
namespace {

using Kind = Value::Kind;

bool is_unset(const Value* node) { return node == nullptr || node->is(Kind::kNull); }

class Differ {
 public:
  explicit Differ(DiffOptions options) : options_(options) {}

  Diff run(const Value& before, const Value& after) && {
    compare(&before, &after, Place::kFixed);
    return std::move(diff_);
  }

 private:
  // A provider fills a block's unset attributes from whatever had its slot before. Nothing does that in a document.
  enum class Place : std::uint8_t { kFixed, kShifted, kInDocument };

  void compare(const Value* before, const Value* after, Place place) {
    if (before == nullptr || after == nullptr || before->kind != after->kind) {
      compare_unlike(before, after, place);
    } else if (same(*before, *after)) {
      return;
    } else if (before->secret || after->secret) {
      add(ChangeKind::kChange, before, after);
    } else if (before->is(Kind::kMap)) {
      compare_maps(*before, *after, place);
    } else if (before->is(Kind::kList)) {
      compare_lists(*before, *after, place);
    } else {
      compare_scalars(*before, *after);
    }
  }

  void compare_unlike(const Value* before, const Value* after, Place place) {
    const bool is_member = !trail_.empty() && trail_.back().into == Step::Into::kMember;
    const auto is_null = [&](const Value* node) { return node == nullptr ? options_.partial : node->is(Kind::kNull); };
    const auto is_blank = [](const Value* node) { return node != nullptr && node->is_blank(); };
    if (options_.partial && is_unset(before) && is_unset(after)) return;
    if (is_member && place == Place::kShifted && !options_.exact &&
        ((is_null(before) && is_blank(after)) || (is_blank(before) && is_null(after)))) {
      ++diff_.set_aside;
    } else if (before == nullptr || (is_member && before->is(Kind::kNull) && after != nullptr)) {
      add(ChangeKind::kAdd, before, after);
    } else if (after == nullptr || (is_member && after->is(Kind::kNull))) {
      add(ChangeKind::kRemove, before, after);
    } else {
      add(ChangeKind::kChange, before, after);
    }
  }

  void compare_scalars(const Value& before, const Value& after) {
    const bool layout_matters = options_.exact && !(before.is_canonical && after.is_canonical);
    if (!before.document || !after.document || layout_matters) {
      add(ChangeKind::kChange, &before, &after);
      return;
    }
    const std::size_t found = diff_.edits.size() + diff_.uncompared;
    descend({.into = Step::Into::kDocument, .node = after.document.get()}, before.document.get(), after.document.get(),
            Place::kInDocument);
    if (diff_.edits.size() + diff_.uncompared == found)
      add(ChangeKind::kChange, &before, &after).is_only_formatting = true;
  }

  void compare_maps(const Value& before, const Value& after, Place place) {
    auto left = before.children.begin();
    auto right = after.children.begin();
    while (left != before.children.end() || right != after.children.end()) {
      const bool has_left = left != before.children.end() && (right == after.children.end() || left->key <= right->key);
      const bool has_right = !has_left || (right != after.children.end() && left->key == right->key);
      const Value* const earlier = has_left ? &*left++ : nullptr;
      const Value* const later = has_right ? &*right++ : nullptr;
      const Value* const either = has_right ? later : earlier;
      if ((!has_left && before.has_hidden_members) || (!has_right && after.has_hidden_members)) {
        diff_.uncompared += either->is_blank() ? 0 : 1;
      } else {
        descend({.node = either}, earlier, later, place);
      }
    }
  }

  void compare_lists(const Value& before, const Value& after, Place place) {
    const Matching matching = match(before, after);
    const bool is_alone = before.children.size() <= 1 && after.children.size() <= 1;
    std::vector<Step> moved;
    for (const Matching::Row& row : matching.rows) {
      const Value* const earlier = row.before == kNowhere ? nullptr : &before.children[row.before];
      const Value* const later = row.after == kNowhere ? nullptr : &after.children[row.after];
      const Value& either = later == nullptr ? *earlier : *later;
      Step step = step_into(after, either, matching.key, is_alone);
      step.before = row.before;
      step.after = row.after;
      if (row.has_moved) moved.push_back(step);
      const bool has_shifted = place == Place::kFixed && row.before != row.after;
      if (options_.partial && either.is(Kind::kHidden) && (earlier == nullptr || later == nullptr)) {
        ++diff_.uncompared;
      } else {
        descend(std::move(step), earlier, later, has_shifted ? Place::kShifted : place);
      }
    }
    if (!moved.empty()) add(ChangeKind::kMove, nullptr, nullptr).moved = std::move(moved);
  }

  void descend(Step step, const Value* before, const Value* after, Place place) {
    trail_.push_back(std::move(step));
    compare(before, after, place);
    trail_.pop_back();
  }

  Edit& add(ChangeKind kind, const Value* before, const Value* after) {
    return diff_.edits.emplace_back(kind, trail_, before, after);
  }

  DiffOptions options_;
  Trail trail_;
  Diff diff_;
};

}  // namespace

Diff diff(const Value& before, const Value& after, DiffOptions options) { return Differ(options).run(before, after); }

Diff diff_whole(const Value& object, ChangeKind kind, DiffOptions options) {
  Diff whole;
  const auto add = [&](Trail trail, const Value& value) {
    const bool is_new = kind == ChangeKind::kAdd;
    whole.edits.emplace_back(kind, std::move(trail), is_new ? nullptr : &value, is_new ? &value : nullptr);
  };
  if (!object.is(Kind::kMap) || object.secret) {
    if (!object.is(Kind::kNull)) add({}, object);
    return whole;
  }
  for (const Value& attribute : object.children) {
    if (options.exact || !attribute.is_blank() || attribute.is_scalar()) add({{.node = &attribute}}, attribute);
  }
  return whole;
}

}  // namespace tfkeep::review
