#include "review/text/tokens.h"

#include <array>
#include <cctype>
#include <charconv>
#include <utility>

#include "base/text.h"

namespace tfkeep::review::text {
namespace {

constexpr auto kSigns = std::to_array<std::pair<std::string_view, Sign>>({
    {"+ ", Sign::kAdd},
    {"- ", Sign::kRemove},
    {"~ ", Sign::kChange},
    {"! ", Sign::kChange},  // What comment bots write, so that Markdown colours the line.
    {"<= ", Sign::kRead},
    {". ", Sign::kForget},
    {"-/+ ", Sign::kDeleteThenCreate},
    {"+/- ", Sign::kCreateThenDelete},
    {"+/. ", Sign::kCreateThenForget},
    {"./+ ", Sign::kForgetThenCreate},
});

std::string_view take_front(std::string_view& rest, std::size_t count) {
  const std::string_view front = rest.substr(0, count);
  rest.remove_prefix(front.size());
  return front;
}

std::optional<std::uint32_t> take_hex(std::string_view& rest, char letter, std::size_t digits) {
  if (!rest.starts_with(letter) || rest.size() <= digits) return std::nullopt;
  const std::string_view hex = rest.substr(1, digits);
  std::uint32_t value = 0;
  if (std::from_chars(hex.begin(), hex.end(), value, 16).ptr != hex.end()) return std::nullopt;
  rest.remove_prefix(1 + digits);
  return value;
}

// Decodes what follows a backslash. An escape that Go does not write stays as it is.
void take_escape(std::string_view& rest, std::string& out) {
  constexpr std::string_view kLetters = "abfnrtv\\\"";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\\"";
  if (const auto byte = take_hex(rest, 'x', 2)) {
    out += static_cast<char>(*byte);
  } else if (const auto code_point = take_hex(rest, 'u', 4).or_else([&] { return take_hex(rest, 'U', 8); })) {
    append_utf8(out, *code_point);
  } else if (!rest.empty() && kLetters.contains(rest[0])) {
    out += kMeanings[kLetters.find(take_front(rest, 1))];
  } else {
    out += '\\';
  }
}

}  // namespace

std::string_view take_any(std::string_view& rest, std::string_view characters) {
  return take_front(rest, rest.find_first_not_of(characters));
}

std::string_view take_until(std::string_view& rest, std::string_view characters) {
  return take_front(rest, rest.find_first_of(characters));
}

std::string_view take_digits(std::string_view& rest) { return take_any(rest, "0123456789"); }

void skip_spaces(std::string_view& rest) { take_any(rest, " \t"); }

Sign take_sign(std::string_view& rest) {
  skip_spaces(rest);
  for (const auto& [symbol, sign] : kSigns) {
    if (!take(rest, symbol)) continue;
    skip_spaces(rest);
    return sign;
  }
  return Sign::kNone;
}

std::optional<std::string> take_quoted(std::string_view& rest) {
  std::string_view ahead = rest;
  if (!take(ahead, "\"")) return std::nullopt;
  std::string out(take_until(ahead, "\"\\"));
  while (take(ahead, "\\")) {
    take_escape(ahead, out);
    out += take_until(ahead, "\"\\");
  }
  if (!take(ahead, "\"")) return std::nullopt;
  rest = ahead;
  return out;
}

std::string_view take_address(std::string_view& rest) {
  if (rest.empty() || std::isdigit(static_cast<unsigned char>(rest[0])) != 0 || rest[0] == '(') return {};
  std::string_view ahead = rest;
  const std::string_view start = take_until(ahead, " \"");
  while (take_quoted(ahead)) take_until(ahead, " \"");
  if (!start.contains('.') || start.ends_with('.') || ahead.starts_with('"')) return {};
  return take_front(rest, rest.size() - ahead.size());
}

}  // namespace tfkeep::review::text
