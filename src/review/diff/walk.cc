#include "review/diff/walk.h"

#include "review/diff/identity.h"

namespace tfkeep::review {

void walk(const Value& node, Trail& trail, const std::function<bool(const Value&)>& visit) {
  if (!visit(node)) return;
  const auto descend = [&](Step step) {
    trail.push_back(std::move(step));
    walk(*trail.back().node, trail, visit);
    trail.pop_back();
  };
  if (node.document) descend({.into = Step::Into::kDocument, .node = node.document.get()});
  if (node.is(Value::Kind::kList)) {
    for (Step& step : steps_into(node)) descend(std::move(step));
  } else {
    for (const Value& child : node.children) descend({.node = &child});
  }
}

std::vector<Step> steps_into(const Value& list) {
  const Key key = infer_key({}, list.children);
  std::vector<Step> steps;
  steps.reserve(list.children.size());
  for (const Value& element : list.children) {
    steps.push_back(step_into(list, element, key, list.children.size() == 1));
    steps.back().after = steps.size() - 1;
  }
  return steps;
}

}  // namespace tfkeep::review
