#include "review/diff/diff.h"

#include <algorithm>

#include "base/text.h"
#include "review/diff/match.h"

namespace tfkeep::review {
namespace {

using Kind = Value::Kind;

bool is_unset(const Value* node) { return node == nullptr || node->is(Kind::kNull); }

// A first line such as #cloud-config is a comment to YAML, and says what the document is for.
std::string_view directive_of(std::string_view yaml) {
  const bool has_one = yaml.starts_with('#') && !yaml.starts_with("# ");
  return has_one ? trim(yaml.substr(0, yaml.find('\n'))) : "";
}

class Differ {
 public:
  explicit Differ(DiffOptions options) : options_(options) {}

  Diff run(const Value& before, const Value& after) && {
    compare(&before, &after, Place::kFixed);
    return std::move(diff_);
  }

 private:
  // A provider fills a block's unset attributes from whatever had its slot before, or with zeros in a set. Nothing does
  // that in a document.
  enum class Place : std::uint8_t { kFixed, kShifted, kInDocument };

  void compare(const Value* before, const Value* after, Place place) {
    const bool is_alike = before != nullptr && after != nullptr && before->kind == after->kind;
    if (is_alike && same(*before, *after)) return;
    if (means_the_same(before, after)) {
      set_aside();
    } else if (!is_alike) {
      compare_unlike(before, after, place);
    } else if (before->secret || after->secret) {
      add(ChangeKind::kChange, before, after);
    } else if (before->is(Kind::kMap)) {
      compare_maps(*before, *after, place);
    } else if (before->is(Kind::kList)) {
      compare_lists(before->is_set ? *before : *after, before->children, after->children, place);
    } else {
      compare_scalars(*before, *after);
    }
  }

  bool is_at_member() const { return !trail_.empty() && trail_.back().into == Step::Into::kMember; }

  bool means_the_same(const Value* before, const Value* after) const {
    if (before != nullptr && after != nullptr && before->meant && after->meant && *before->meant == *after->meant)
      return true;
    const auto is_default = [](const Value* node) { return node != nullptr && node->is_default; };
    return is_at_member() && (is_default(before) || is_default(after)) && (is_default(before) || is_unset(before)) &&
           (is_default(after) || is_unset(after));
  }

  // Whether one side is a list, and the other what might be its only element.
  bool is_one_against_many(const Value* before, const Value* after) const {
    const auto is_many = [](const Value* node) {
      return node->is(Kind::kList) && node->is_one_or_many && !node->secret;
    };
    const auto is_one = [](const Value* node) { return node->is_scalar() || (node->is(Kind::kMap) && !node->secret); };
    return !options_.exact && before != nullptr && after != nullptr &&
           ((is_many(before) && is_one(after)) || (is_one(before) && is_many(after)));
  }

  void compare_unlike(const Value* before, const Value* after, Place place) {
    const auto is_null = [&](const Value* node) { return node == nullptr ? options_.partial : node->is(Kind::kNull); };
    const auto is_blank = [](const Value* node) { return node != nullptr && node->is_blank(); };
    if (options_.partial && is_unset(before) && is_unset(after)) return;
    if (is_one_against_many(before, after)) {
      const auto elements = [](const Value* node) {
        return node->is(Kind::kList) ? Elements(node->children) : Elements(node, 1);
      };
      const std::size_t found = diff_.edits.size();
      compare_lists(before->is(Kind::kList) ? *before : *after, elements(before), elements(after), place);
      if (diff_.edits.size() == found) set_aside();
    } else if (is_at_member() && place == Place::kShifted && !options_.exact &&
               ((is_null(before) && is_blank(after)) || (is_blank(before) && is_null(after)))) {
      set_aside();
    } else if (before == nullptr || (is_at_member() && before->is(Kind::kNull) && after != nullptr)) {
      add(ChangeKind::kAdd, before, after);
    } else if (after == nullptr || (is_at_member() && after->is(Kind::kNull))) {
      add(ChangeKind::kRemove, before, after);
    } else {
      add(ChangeKind::kChange, before, after);
    }
  }

  // Plain text inside base64 has no parts to descend into. With `exact`, the edits must give the very same text.
  bool are_comparable_documents(const Value& before, const Value& after) const {
    if (!before.document || before.encoding != after.encoding) return false;
    const bool is_rewritten = before.holds_secret || after.holds_secret;  // Then that text is not shown anyway.
    if (options_.exact && !is_rewritten) return before.is_canonical && after.is_canonical;
    if (before.encoding == Value::Encoding::kYaml) return directive_of(before.text) == directive_of(after.text);
    return before.encoding == Value::Encoding::kJson || (!before.document->secret && !after.document->secret &&
                                                         are_comparable_documents(*before.document, *after.document));
  }

  void compare_scalars(const Value& before, const Value& after) {
    if (!are_comparable_documents(before, after)) {
      add(ChangeKind::kChange, &before, &after);
      return;
    }
    const auto found = [&] { return diff_.edits.size() + diff_.uncompared + diff_.set_aside.size(); };
    const std::size_t known = found();
    descend({.into = Step::Into::kDocument, .node = after.document.get()}, before.document.get(), after.document.get(),
            Place::kInDocument);
    if (found() != known) return;
    if (after.ignores_formatting) {
      set_aside();
    } else {
      add(ChangeKind::kChange, &before, &after).is_only_formatting = after.decoded().encoding == Value::Encoding::kJson;
    }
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

  void compare_lists(const Value& list, Elements before, Elements after, Place place) {
    const Matching matching = match(before, after, list.is_set);
    const bool is_alone = before.size() <= 1 && after.size() <= 1;
    std::vector<Step> moved;
    for (const Matching::Row& row : matching.rows) {
      const Value* const earlier = row.before == kNowhere ? nullptr : &before[row.before];
      const Value* const later = row.after == kNowhere ? nullptr : &after[row.after];
      const Value& either = later == nullptr ? *earlier : *later;
      Step step = step_into(list, either, matching.key, is_alone);
      step.before = row.before;
      step.after = row.after;
      if (row.has_moved) moved.push_back(step);
      const bool has_shifted = place == Place::kFixed && (row.before != row.after || list.is_set);
      if (options_.partial && either.is(Kind::kHidden) && (earlier == nullptr || later == nullptr)) {
        ++diff_.uncompared;
      } else {
        descend(std::move(step), earlier, later, has_shifted ? Place::kShifted : place);
      }
    }
    if (moved.empty()) return;
    if (list.is_set) {
      set_aside();
    } else {
      Edit& edit = add(ChangeKind::kMove, nullptr, nullptr);
      edit.moved = std::move(moved);
      edit.reordered = {before, after};
    }
  }

  void set_aside() { diff_.set_aside.push_back(plain_path(trail_)); }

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

bool Edit::is_null_against_blank() const {
  return before != nullptr && after != nullptr && before->is_blank() && after->is_blank() &&
         (before->is(Kind::kNull) || after->is(Kind::kNull)) &&
         !std::ranges::contains(trail, Step::Into::kDocument, &Step::into);
}

bool Edit::is_cosmetic() const {
  return is_only_formatting || (is_null_against_blank() && before->text.empty() && after->text.empty());
}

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
