#include "review/rules/rules.h"

#include <algorithm>
#include <format>

#include "review/embedded.h"
#include "review/pattern/pattern_reader.h"

namespace tfkeep::review {
namespace {

Result<> set_part(Rule& rule, std::string_view name, const toml::node& node, PatternReader reader) {
  if (name == "id") {
    rule.id = TRY(text_of(node));
  } else if (name == "reason") {
    rule.reason = TRY(text_of(node));
  } else if (name == "type") {
    rule.type = TRY(reader.pattern_of(node));
  } else if (name == "path") {
    rule.path = TRY(reader.pattern_of(node));
  } else if (name == "value") {
    rule.value = TRY(reader.pattern_of(node));
  } else if (name == "risk" && node.is_boolean()) {
    rule.is_risk = node.as_boolean()->get();
  } else if (name == "where" && node.is_table()) {
    rule.where = TRY(reader.conditions_of(*node.as_table()));
  } else if (name == "was") {
    rule.was = TRY(reader.pattern_of(node));
  } else if (name == "extent") {
    rule.extent.emplace();
    for (const toml::node* const entry : entries_of(node)) rule.extent->push_back(TRY(text_of(*entry)));
  } else if (name == "per") {
    for (const toml::node* const entry : entries_of(node)) rule.per.push_back(TRY(text_of(*entry)));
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
                   "A rule has id, reason, type, action, path, value, was, extent, per, verdict, standard, "
                   "where = {…} and risk = true.");
  }
  return {};
}

Result<Rule> read_rule(const toml::node& node, PatternReader reader) {
  if (!node.is_table()) return fail_at(node, "this is not a rule", "Start each rule with [[review.rules]].");
  Rule rule;
  for (const auto& [name, part] : *node.as_table()) TRY(set_part(rule, name.str(), part, reader));
  if (rule.id.empty() || rule.reason.empty())
    return fail_at(node, "a rule needs an id and a reason", R"(Add id = "NAME" and reason = "what it does".)");
  if (rule.standard && (rule.verdict || rule.is_risk || rule.path || !rule.where.empty())) {
    return fail_at(node, "a rule with a standard has only id, reason, type and action besides",
                   "Move its other parts to a rule of their own.");
  }
  if (!rule.verdict && !rule.is_risk && !rule.standard)
    return fail_at(node, "a rule needs a verdict, or risk = true",
                   R"(Add verdict = "major", "minor", "patch" or "none".)");
  if (rule.extent && (!rule.value || rule.was))
    return fail_at(node, "only a rule with a value, and without `was`, has an extent", "Remove the extent.");
  if (!rule.per.empty() && !rule.extent)
    return fail_at(node, "a rule with `per` needs an extent",
                   R"(Name what each block gives, as in extent = ["ports"].)");
  if ((rule.value || rule.was) && !rule.path)
    return fail_at(node, "a rule with a value needs a path", R"(Name the attribute, as in path = "instance_type".)");
  return rule;
}

struct RuleFile {
  std::vector<Rule> rules;
  std::vector<const toml::node*> disabled;
};

Result<RuleFile> read_rules(const toml::table& root, PatternReader reader) {
  RuleFile file;
  const toml::node* const review = root.get("review");
  if (review == nullptr) return file;
  if (!review->is_table())
    return fail_at(*review, "`review` must be a table", "Start its settings with the line [review].");
  for (const auto& [name, node] : *review->as_table()) {
    if (name == "disable") {
      file.disabled = entries_of(node);
    } else if (name == "rules") {
      for (const toml::node* const entry : entries_of(node)) file.rules.push_back(TRY(read_rule(*entry, reader)));
    } else {
      return fail_at(node, std::format("`{}` is not a setting of [review]", name.str()),
                     "It has `rules` and `disable`. Other settings go above the first [review] line.");
    }
  }
  return file;
}

Result<std::vector<Rule>> merge_with_built_in(std::string_view settings) try {
  const toml::table own = toml::parse(settings);
  RuleFile file = TRY(read_rules(own, {}));
  file.rules.append_range(TRY(read_rules(toml::parse(built_in_rules()), {.checks = false})).rules);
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

bool Rule::applies_to(std::string_view resource_type, Action action) const {
  return (actions.empty() || std::ranges::contains(actions, action)) && type.matches(resource_type);
}

Result<std::vector<Rule>> load_rules(std::string_view settings, std::string_view name) {
  Result<std::vector<Rule>> rules = merge_with_built_in(settings);
  if (!rules) rules.error().message = std::format("{}:{}", name, rules.error().message);
  return rules;
}

}  // namespace tfkeep::review
