#include "review/pattern/pattern.h"

#include <re2/re2.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <ranges>

namespace tfkeep::review {
namespace {

void collect(const Value& node, std::string_view path, std::vector<const Value*>& nodes) {
  if (node.is(Value::Kind::kList)) {
    for (const Value& element : node.children) collect(element, path, nodes);
  } else if (path.empty()) {
    nodes.push_back(&node);
  } else if (const Value* const inner = node.find(path.substr(0, path.find('.')))) {
    collect(*inner, path.substr(std::min(path.size(), inner->key.size() + 1)), nodes);
  }
}

}  // namespace

struct Pattern::Lazy {
  std::string expression;
  std::once_flag once;
  std::optional<RE2> compiled;

  const RE2& get() {
    std::call_once(once, [this] {
      RE2::Options options(RE2::Quiet);
      options.set_dot_nl(true);
      options.set_longest_match(true);  // So that `rewrite` sees the match that `matches` does.
      compiled.emplace(expression, options);
    });
    return *compiled;
  }
};

Pattern::Pattern(std::string expression) : lazy_(std::make_shared<Lazy>()) {
  lazy_->expression = std::move(expression);
}

Result<> Pattern::check() const {
  if (!lazy_ || lazy_->get().ok()) return {};
  return fail(Code::kInvalid, "this is not a regular expression: " + lazy_->get().error(),
              "Write .* for any text, and \\* for a star.");
}

bool Pattern::matches(std::string_view text) const { return !lazy_ || RE2::FullMatch(text, lazy_->get()); }

std::string Pattern::rewrite(std::string_view text, std::string_view form) const {
  std::string rewritten;
  return lazy_ && matches(text) && RE2::Extract(text, lazy_->get(), form, &rewritten) ? rewritten : std::string(text);
}

std::vector<const Value*> nodes_nearby(std::string_view path, const Value& root, const Trail& trail) {
  std::vector<const Value*> nodes;
  for (auto step = trail.rbegin(); step != trail.rend() && nodes.empty(); ++step) {
    if (step->node->is(Value::Kind::kMap)) collect(*step->node, path, nodes);
  }
  if (nodes.empty()) collect(root, path, nodes);
  return nodes;
}

std::vector<std::string_view> nearby(std::string_view path, const Value& root, const Trail& trail) {
  return nodes_nearby(path, root, trail) | std::views::transform(&Value::text) | std::ranges::to<std::vector>();
}

bool meets(const Conditions& conditions, const Value& root, const Trail& trail) {
  return std::ranges::all_of(conditions, [&](const auto& condition) {
    std::vector<std::string_view> texts = nearby(condition.first, root, trail);
    if (texts.empty()) texts.emplace_back();
    return std::ranges::any_of(texts, [&](std::string_view text) { return condition.second.matches(text); });
  });
}

}  // namespace tfkeep::review
