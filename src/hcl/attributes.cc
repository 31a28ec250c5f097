#include "hcl/attributes.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/text.h"

namespace tfkeep::hcl {
namespace {

constexpr int kDeepestBlock = 8;

std::string_view peek(Tokens tokens, int skipping = 0) {
  for (; skipping > 0; --skipping) tokens.next();
  return tokens.next().value_or("");
}

std::optional<std::string> literal_of(const Message& value) {
  if (value.is_discarded() || value.is_structured()) return std::nullopt;
  if (!value.is_string()) return json::to_text(value);
  const std::string text = value;
  return text.contains("${") || text.contains("%{") ? std::nullopt : std::optional(text);
}

std::optional<std::string> list_of(const std::vector<std::optional<std::string>>& elements) {
  std::vector<std::string> texts;
  for (const std::optional<std::string>& element : elements) {
    if (!element) return std::nullopt;
    texts.push_back(*element);
  }
  std::ranges::sort(texts);
  return join(texts, ",");
}

// Line breaks are not tokens, so an expression ends where the next attribute or block begins.
bool is_at_end_of_expression(const Tokens& tokens) {
  const std::string_view next = peek(tokens);
  if (next.empty() || next == "}" || next == ",") return true;
  const bool is_name = next.starts_with('"') || next.starts_with('_') || std::isalpha(next.front() & 0x7F) != 0;
  return is_name && (peek(tokens, 1) == "{" || (peek(tokens, 1) == "=" && peek(tokens, 2) != "="));
}

std::optional<std::string> read_expression(Tokens& tokens) {
  std::vector<std::string_view> words;
  for (int depth = 0; words.empty() || depth > 0 || !is_at_end_of_expression(tokens);) {
    const std::optional<std::string_view> word = tokens.next();
    if (!word) break;
    if (*word == "(" || *word == "[" || *word == "{") ++depth;
    if (*word == ")" || *word == "]" || *word == "}") --depth;
    words.push_back(*word);
  }
  // A string, a whole number, true, false and null are written as in JSON.
  if (words.size() == 1) return literal_of(json::parse_message(words[0]));
  if (words.size() < 2 || words.front() != "[" || words.back() != "]") return std::nullopt;
  std::vector<std::optional<std::string>> elements;
  for (const std::string_view word : std::span(words).subspan(1, words.size() - 2)) {
    if (word != ",") elements.push_back(literal_of(json::parse_message(word)));
  }
  return list_of(elements);
}

void read_body(Tokens& tokens, const std::string& prefix, int depth, Attributes& found) {
  for (std::optional<std::string_view> token; (token = tokens.next()) && *token != "}";) {
    if (*token == ",") continue;
    const std::string name = prefix + literal_of(json::parse_message(*token)).value_or(std::string(*token));
    if (peek(tokens) == "=" || peek(tokens) == ":") tokens.next();
    if (peek(tokens) == "{" && depth < kDeepestBlock) {
      tokens.next();
      read_body(tokens, name + '.', depth + 1, found);
    } else if (std::optional<std::string> value = read_expression(tokens); value != "null") {
      found[name] = std::move(value);
    }
  }
}

void flatten(const Message& value, const std::string& name, Attributes& found) {
  if (value.is_object()) {
    const std::string prefix = name.empty() ? "" : name + '.';
    for (const auto& [key, member] : value.items()) flatten(member, prefix + key, found);
  } else if (value.is_array() && std::ranges::any_of(value, &Message::is_object)) {
    for (const Message& block : value) flatten(block, name, found);
  } else if (value.is_array()) {
    std::vector<std::optional<std::string>> elements;
    for (const Message& element : value) elements.push_back(literal_of(element));
    found[name] = list_of(elements);
  } else if (!value.is_null()) {
    found[name] = literal_of(value);
  }
}

}  // namespace

Attributes read_attributes(Tokens& tokens) {
  Attributes found;
  read_body(tokens, "", 0, found);
  return found;
}

Attributes attributes_in(const Message& body) {
  Attributes found;
  flatten(body, "", found);
  return found;
}

}  // namespace tfkeep::hcl
