#include "review/pattern/pattern_reader.h"

#include <format>

namespace tfkeep::review {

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

Result<Pattern> PatternReader::pattern_of(const toml::node& node) const {
  std::string expression;
  for (const toml::node* const entry : entries_of(node)) {
    expression += std::format("{}(?:{})", expression.empty() ? "" : "|", TRY(text_of(*entry)));
  }
  Pattern pattern(std::move(expression));
  if (const Result<> checked = checks ? pattern.check() : Result<>(); !checked)
    return fail_at(node, checked.error().message, checked.error().hint);
  return pattern;
}

Result<Conditions> PatternReader::conditions_of(const toml::table& table) const {
  Conditions conditions;
  for (const auto& [member, pattern] : table) conditions.emplace_back(member.str(), TRY(pattern_of(pattern)));
  return conditions;
}

}  // namespace tfkeep::review
