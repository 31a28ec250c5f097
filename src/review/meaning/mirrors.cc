#include "review/meaning/mirrors.h"

#include <algorithm>
#include <ranges>

namespace tfkeep::review {
namespace {

using Kind = Value::Kind;

const Value* inside(const Value* node) {
  return node != nullptr && node->document ? inside(node->document.get()) : node;
}

const Value* element_of(const Value& list, const Step& step, std::size_t position) {
  if (!list.is(Kind::kList)) return nullptr;
  const auto is_it = [&](const Value& element) {
    return std::ranges::all_of(step.identity, [&](const Value* part) {
      const Value* const member = element.find(part->key);
      return member != nullptr && member->text == part->text;
    });
  };
  if (position < list.children.size() && is_it(list.children[position])) return &list.children[position];
  constexpr std::size_t kLongestSearched = 1000;  // Keeps the whole linear. Past it, a change shows twice.
  if (step.identity.empty() || list.children.size() > kLongestSearched) return nullptr;
  const auto found = std::ranges::find_if(list.children, is_it);
  return found == list.children.end() ? nullptr : &*found;
}

// What the original has where `edit` is in the mirror.
const Value* counterpart(const Value* node, const Edit& edit, std::size_t Step::* side) {
  for (const Step& step : edit.trail | std::views::drop(1)) {
    if (node == nullptr || node->is(Kind::kUnknown)) break;
    if (step.into == Step::Into::kMember) node = inside(node)->find(step.node->key);
    if (step.into == Step::Into::kElement) node = element_of(*inside(node), step, step.*side);
  }
  return node;
}

// Whether `whole` has every value of `part` that is known and not empty. A provider may turn a number into text.
bool has_all_of(const Value* part, const Value* whole) {
  part = inside(part);
  whole = inside(whole);
  if (part == nullptr || part->is(Kind::kUnknown) || (part->is_blank() && part->text.empty())) return true;
  if (part->is_scalar()) return whole != nullptr && whole->text == part->text;
  for (std::size_t position = 0; const Value& child : part->children) {
    const Value* other = nullptr;
    if (whole != nullptr && part->is(Kind::kMap)) other = whole->find(child.key);
    if (whole != nullptr && part->is(Kind::kList)) other = element_of(*whole, {}, position++);
    if (!has_all_of(&child, other)) return false;
  }
  return true;
}

bool have_same_values(const Value* one, const Value* other) { return has_all_of(one, other) && has_all_of(other, one); }

}  // namespace

std::string path_within(const Edit& edit) { return plain_path(std::span(edit.trail).subspan(1)); }

bool is_echo(const Edit& edit, const Original& original) {
  if (!original.has_changed) return false;
  if (edit.after != nullptr && edit.after->is(Kind::kUnknown)) return true;
  if (original.attribute.empty()) return false;
  if (edit.kind == ChangeKind::kMove) return original.reordered.contains(path_within(edit));
  if (have_same_values(edit.before, edit.after)) return true;  // Null against empty.
  const Value* const before = counterpart(original.before, edit, &Step::before);
  const Value* const after = counterpart(original.after, edit, &Step::after);
  // The service may have filled in more than the original had, so an old value need not be in the original.
  return !have_same_values(before, after) && has_all_of(before, edit.before) && has_all_of(edit.after, after);
}

bool has_no_effect(const Edit& edit, const Value& mirror_before, const Value* mirror_after) {
  const Value* const before = counterpart(&mirror_before, edit, &Step::before);
  const Value* const after = counterpart(mirror_after, edit, &Step::after);
  if (before == nullptr || after == nullptr || before->is_blank()) return false;
  if (edit.after == nullptr && after->is_scalar())
    return true;  // A default takes its place, and the mirror shows that.
  return same(*before, *after) && has_all_of(edit.after, after);
}

}  // namespace tfkeep::review
