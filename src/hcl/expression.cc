#include "hcl/expression.h"

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

#include "base/text.h"
#include "hcl/tokens.h"

namespace tfkeep::hcl {
namespace {

constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";

bool starts_with_one_of(std::string_view token, std::string_view characters) { return characters.contains(token[0]); }
bool is_name(std::string_view token) {
  return std::isalpha(static_cast<unsigned char>(token[0])) != 0 || token[0] == '_';
}
bool is_text(std::string_view token) { return token.starts_with('"') || token.starts_with("<<"); }
bool starts_a_value(std::string_view token) {
  return is_name(token) || is_text(token) || starts_with_one_of(token, "0123456789{");
}
bool ends_a_value(std::string_view token) {
  return is_text(token) || std::isalnum(static_cast<unsigned char>(token.back())) != 0 ||
         starts_with_one_of(token, ")]}_");
}

// A string that is never closed would take in whatever follows it.
bool is_closed(std::string_view token) {
  const std::string followed = std::string(token) + "\n,";
  const bool has_line_break = token.starts_with('"') && token.contains('\n') && !token.contains('{');
  return !has_line_break && Tokens(followed).next()->size() < followed.size();
}

// Empty if there is none. `open` has the brackets that are open at that place.
std::string_view fault_at(const std::vector<std::string_view>& tokens, std::size_t at, std::string_view open,
                          bool has_loop) {
  const std::string_view token = tokens[at];
  const std::string_view before = at == 0 ? "(" : tokens[at - 1];
  const std::string_view after = at + 1 == tokens.size() ? ")" : tokens[at + 1];
  if (is_text(token) && !is_closed(token)) return "a string in it is not closed";
  if (starts_with_one_of(token, "'`")) return "a string must be in double quotes";
  if (starts_with_one_of(token, ";@$\\")) return "it has a character that may stand only in a string";
  if (starts_with_one_of(token, kClosers)) {
    if (!open.ends_with(kOpeners[kClosers.find(token[0])])) return "its brackets do not match";
    if (starts_with_one_of(before, "=:+?")) return "a value is missing in it";
  }
  if (has_loop) return {};
  const bool is_key = open.ends_with('{') && starts_with_one_of(after, "=:");
  const bool is_literal = token == "true" || token == "false" || token == "null";
  const bool is_in_longer_name =
      static_cast<unsigned char>(before[0]) > 0x7f || static_cast<unsigned char>(after[0]) > 0x7f;
  if (is_name(token) && !is_key && !is_literal && before != "." && !is_in_longer_name)
    return "a word in it lacks quotes; it can use no variable and no function";
  if (!open.ends_with('{') && ends_a_value(before) && starts_a_value(token)) return "a comma is missing in it";
  return {};
}

}  // namespace

Result<> check_value(std::string_view text) {
  const auto refuse = [](std::string_view fault) {
    return fail(Code::kInvalid, "the value is not valid HCL: " + std::string(fault),
                R"(Write it as in a .tfvars file, such as ["a", "b"]. For plain text, do not mark it as HCL.)");
  };
  std::vector<std::string_view> tokens;
  for (Tokens all(text); const auto token = all.next();) tokens.push_back(*token);
  if (tokens.empty()) return refuse("it is empty");
  const bool has_loop = std::ranges::contains(tokens, "for");
  std::string open;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (const std::string_view fault = fault_at(tokens, at, open, has_loop); !fault.empty()) return refuse(fault);
    if (starts_with_one_of(tokens[at], kOpeners)) open += tokens[at];
    if (starts_with_one_of(tokens[at], kClosers)) open.pop_back();
  }
  if (!open.empty()) return refuse("a bracket in it is not closed");
  return ends_a_value(tokens.back()) ? Result<>() : refuse("it ends too soon");
}

}  // namespace tfkeep::hcl
