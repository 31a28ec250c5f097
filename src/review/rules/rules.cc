#include "review/rules/rules.h"

#include <re2/re2.h>
#include <toml++/toml.h>

#include <algorithm>
#include <format>

#include "review/embedded.h"

namespace tfkeep::review {
namespace {

std::unexpected<Error> fail_at(const toml::node& node, std::string_view message, std::string_view hint) {
  return fail(Code::kInvalid, std::format("{}: {}", node.source().begin.line, message), std::string(hint));
}

Result<std::string> text_of(const toml::node& node) {
  if (const auto* const text = node.as_string()) return text->get();
  return fail_at(node, "this must be text", "Write it in quotes.");
}

std::vector<const toml::node*> entries_of(const toml::node& node) {
  if (!node.is_array()) return std::vector{&node};
  std::vector<const toml::node*> entries;
  for (const toml::node& entry : *node.as_array()) entries.push_back(&entry);
  return entries;
}

// A list stands for any one of its patterns.
Result<Pattern> pattern_of(const toml::node& node) {
  std::string expression;
  for (const toml::node* const entry : entries_of(node)) {
    expression += std::format("{}(?:{})", expression.empty() ? "" : "|", TRY(text_of(*entry)));
  }
  const Result<Pattern> pattern = Pattern::compile(expression);
  return pattern ? pattern : fail_at(node, pattern.error().message, pattern.error().hint);
}

Result<> set_part(Rule& rule, std::string_view name, const toml::node& node) {
  if (name == "id") {
    rule.id = TRY(text_of(node));
  } else if (name == "reason") {
    rule.reason = TRY(text_of(node));
  } else if (name == "type") {
    rule.type = TRY(pattern_of(node));
  } else if (name == "path") {
    rule.path = TRY(pattern_of(node));
  } else if (name == "value") {
    rule.value = TRY(pattern_of(node));
  } else if (name == "risk" && node.is_boolean()) {
    rule.is_risk = node.as_boolean()->get();
  } else if (name == "where" && node.is_table()) {
    for (const auto& [member, pattern] : *node.as_table())
      rule.where.emplace_back(member.str(), TRY(pattern_of(pattern)));
  } else if (name == "verdict") {
    rule.verdict = parse_verdict(TRY(text_of(node)));
    if (!rule.verdict) return fail_at(node, "this is not a verdict", "Use major, minor, patch or none.");
  } else if (name == "standard") {
    const Result<compliance::Standard> standard = compliance::parse_standard(TRY(text_of(node)));
    if (!standard) return fail_at(node, standard.error().message, standard.error().hint);
    rule.standard = *standard;
  } else if (name == "action") {
    for (const toml::node* const entry : entries_of(node)) {
      const std::optional<Action> action = parse_action(TRY(text_of(*entry)));
      if (!action)
        return fail_at(node, "this is not an action", "Use create, update, replace, delete, forget, read or no-op.");
      rule.actions.push_back(*action);
    }
  } else {
    return fail_at(node, std::format("`{}` is not a part of a rule, or has the wrong type", name),
                   "A rule has id, reason, type, action, path, value, verdict, standard, where = {…} and risk = true.");
  }
  return {};
}

Result<Rule> read_rule(const toml::node& node) {
  if (!node.is_table()) return fail_at(node, "this is not a rule", "Start each rule with [[review.rules]].");
  Rule rule;
  for (const auto& [name, part] : *node.as_table()) TRY(set_part(rule, name.str(), part));
  if (rule.id.empty() || rule.reason.empty())
    return fail_at(node, "a rule needs an id and a reason", R"(Add id = "NAME" and reason = "what it does".)");
  if (rule.standard && (rule.verdict || rule.is_risk || rule.path || !rule.where.empty())) {
    return fail_at(node, "a rule with a standard has only id, reason, type and action besides",
                   "Move its other parts to a rule of their own.");
  }
  if (!rule.verdict && !rule.is_risk && !rule.standard)
    return fail_at(node, "a rule needs a verdict, or risk = true",
                   R"(Add verdict = "major", "minor", "patch" or "none".)");
  if (rule.value && !rule.path)
    return fail_at(node, "a rule with a value needs a path", R"(Name the attribute, as in path = "instance_type".)");
  return rule;
}

struct RuleFile {
  std::vector<Rule> rules;
  std::vector<const toml::node*> disabled;
};

Result<RuleFile> read_rules(const toml::table& root) {
  RuleFile file;
  const toml::node* const review = root.get("review");
  if (review == nullptr) return file;
  if (!review->is_table())
    return fail_at(*review, "`review` must be a table", "Start its settings with the line [review].");
  for (const auto& [name, node] : *review->as_table()) {
    if (name == "disable") {
      file.disabled = entries_of(node);
    } else if (name == "rules") {
      for (const toml::node* const entry : entries_of(node)) file.rules.push_back(TRY(read_rule(*entry)));
    } else {
      return fail_at(node, std::format("`{}` is not a setting of [review]", name.str()),
                     "It has `rules` and `disable`. Other settings go above the first [review] line.");
    }
  }
  return file;
}

Result<std::vector<Rule>> merge_with_built_in(std::string_view settings) try {
  const toml::table own = toml::parse(settings);
  RuleFile file = TRY(read_rules(own));
  file.rules.append_range(TRY(read_rules(toml::parse(built_in_rules()))).rules);
  for (const toml::node* const entry : file.disabled) {
    const std::string id = TRY(text_of(*entry));
    if (std::erase_if(file.rules, [&](const Rule& rule) { return rule.id == id; }) == 0) {
      return fail_at(*entry, std::format("there is no rule \"{}\" to disable", id),
                     "Use the `rule` that `tfkeep review --json` shows for a risk, or the id of a rule of your own.");
    }
  }
  return std::move(file.rules);
} catch (const toml::parse_error& error) {
  return fail(Code::kInvalid, std::format("{}: {}", error.source().begin.line, error.description()),
              "Save it as UTF-8 with straight quotes, and write patterns in single ones: 'tags\\..*'");
}

}  // namespace

Result<Pattern> Pattern::compile(std::string_view expression) {
  re2::RE2::Options options(re2::RE2::Quiet);
  options.set_dot_nl(true);
  Pattern pattern;
  pattern.compiled_ = std::make_shared<re2::RE2>(expression, options);
  if (pattern.compiled_->ok()) return pattern;
  return fail(Code::kInvalid, "this is not a regular expression: " + pattern.compiled_->error(),
              "Write .* for any text, and \\* for a star.");
}

bool Pattern::matches(std::string_view text) const { return !compiled_ || re2::RE2::FullMatch(text, *compiled_); }

bool Rule::applies_to(std::string_view resource_type, Action action) const {
  return (actions.empty() || std::ranges::contains(actions, action)) && type.matches(resource_type);
}

Result<std::vector<Rule>> load_rules(std::string_view settings, std::string_view name) {
  Result<std::vector<Rule>> rules = merge_with_built_in(settings);
  if (!rules) rules.error().message = std::format("{}:{}", name, rules.error().message);
  return rules;
}

}  // namespace tfkeep::review
