#include "review/diff/replacement.h"

#include <algorithm>

#include "base/text.h"

namespace tfkeep::review {
namespace {

// As far as `path` can be followed.
Trail follow(const Value& root, const Value& path) {
  Trail trail;
  const Value* at = &root;
  for (const Value& name : path.children) {
    if (at->secret) break;
    const std::size_t index = parse_unsigned(name.text).value_or(kNowhere);
    if (at->is(Value::Kind::kList) && index < at->children.size()) {
      const bool is_only_block = at->children.size() == 1 && at->children[0].is(Value::Kind::kMap);
      trail.push_back(
          {.into = Step::Into::kElement, .node = &at->children[index], .after = index, .is_only_block = is_only_block});
    } else if (const Value* const member = at->find(name.text)) {
      trail.push_back({.node = member});
    } else {
      break;
    }
    at = trail.back().node;
  }
  return trail;
}

// Whether one of `paths` is at, above or below `path`, which has a dot at the end.
bool touches(const Replacement::Paths& paths, const std::string& path) {
  if (const auto below = paths.lower_bound(path); below != paths.end() && below->starts_with(path)) return true;
  for (std::size_t dot = path.find('.'); dot != std::string::npos; dot = path.find('.', dot + 1)) {
    if (paths.contains(std::string_view(path).substr(0, dot + 1))) return true;
  }
  return false;
}

}  // namespace

Replacement::Replacement(const Subject& subject, const Diff& changes) {
  if (subject.replace_paths.children.empty()) return;
  Paths edited;
  Paths set_aside;
  for (const Edit& edit : changes.edits) edited.insert(plain_path(edit.trail) + ".");
  for (const std::string& path : changes.set_aside) set_aside.insert(path + ".");
  for (const Value& steps : subject.replace_paths.children) {
    Trail trail = std::ranges::max(follow(subject.after, steps), follow(subject.before, steps), {}, &Trail::size);
    if (trail.empty()) continue;
    const std::string path = plain_path(trail) + ".";
    paths_.insert(path);
    (touches(set_aside, path) && !touches(edited, path) ? needless_causes_ : causes_).push_back(std::move(trail));
  }
}

bool Replacement::is_forced_by(const Edit& edit) const {
  return !paths_.empty() && touches(paths_, plain_path(edit.trail) + ".");
}

}  // namespace tfkeep::review
