#include "tfstate/mask.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "json/writer.h"
#include "secrets/characters.h"
#include "secrets/harmless.h"

namespace tfkeep::tfstate {
namespace {

using json::Kind;

// Short lower-case words joined by underscores, with hardly a digit.
bool looks_like_attribute_name(std::string_view key) {
  static constexpr secrets::Characters kInWord = secrets::kLower.with("0123456789");
  constexpr std::size_t kLongestWord = 15;
  if (key.empty() || !secrets::kLower(key.front())) return false;
  std::size_t word = 0;
  std::size_t digits = 0;
  for (const char c : key) {
    word = c == '_' ? 0 : word + 1;
    digits += secrets::kDigit(c) ? 1 : 0;
    if (word > kLongestWord || (word > 0 && !kInWord(c))) return false;
  }
  return digits <= 3 && (digits == 0 || !secrets::looks_random(key));
}

// Takes the rest of a string whose opening quote is already taken, and returns it without the closing one.
std::string_view take_quoted(std::string_view& text) {
  std::size_t end = 0;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  const std::string_view quoted = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return quoted;
}

// HCL doubles the first character of "${" and "%{". Its other escapes are JSON's, which the finder undoes.
std::string without_template_escapes(std::string_view key) {
  std::string plain;
  for (; !key.empty(); key.remove_prefix(1)) {
    if (!key.starts_with("$${") && !key.starts_with("%%{")) plain += key.front();
  }
  return plain;
}

// What follows is a provider's source, unless "provider" is the name of a module or a resource.
bool opens_provider_source(std::string_view before) {
  if (!take(before, "].")) take(before, "]");
  while (take(before, "module.")) {
    const std::size_t dot = before.find('.');
    if (dot == std::string_view::npos) return false;
    before.remove_prefix(dot + 1);
  }
  return before == "provider[";
}

}  // namespace

bool is_identifier(std::string_view text) {
  static constexpr secrets::Characters kInIdentifier = secrets::kAlphanumeric.with("_-");
  const auto allowed = [](char c) { return kInIdentifier(c) || static_cast<unsigned char>(c) >= 0x80; };
  return !text.empty() && std::ranges::all_of(text, allowed);
}

bool Mask::shows(json::Value value) const {
  if (finder_.is_marked(value)) return false;
  if (!value.is(Kind::kString) && !value.is(Kind::kNumber)) return true;
  return shown_values_.get(value.text(), [&] { return allows(value.text()) && !finder_.why(value); });
}

bool Mask::shows_key(std::string_view key) { return allows(key) && !is_secret_key(key); }

bool Mask::shows_key_of(json::Value member) {
  return shown_keys_.get(member, [this](std::string_view key) { return shows_key(key); });
}

bool Mask::shows_block_key(std::string_view key) {
  return (looks_like_attribute_name(key) || allows(key)) && !is_secret_key(key);
}

bool Mask::shows_block_key_of(json::Value member) {
  return shown_block_keys_.get(member, [this](std::string_view key) { return shows_block_key(key); });
}

bool Mask::shows_attribute_name(json::Value member) {
  return shown_attribute_names_.get(member, [&](std::string_view key) { return is_identifier(key) || shows_key(key); });
}

std::string Mask::address(std::string_view address) const {
  std::string shown;
  for (std::size_t quote = 0; (quote = address.find('"')) != std::string_view::npos;) {
    const std::string_view before = address.substr(0, quote);
    address.remove_prefix(quote + 1);
    const std::string_view key = take_quoted(address);
    const bool visible = opens_provider_source(before) ||
                         (allows(key) && !finder_.why(key) && !finder_.why(without_template_escapes(key)));
    shown.append(before).append("\"").append(visible ? key : kHidden).append("\"");
  }
  return shown.append(address);
}

std::string Mask::member_path(const std::string& path, std::string_view key) {
  if (!shows_key(key)) key = kHidden;
  if (!is_identifier(key)) return std::format("{}[{}]", path, json::quote(key));
  return std::format("{}{}{}", path, path.empty() ? "" : ".", key);
}

bool Mask::allows(std::string_view text) const { return mode_ == ViewMode::kRedacted || secrets::is_harmless(text); }

bool Mask::is_secret_key(std::string_view key) {
  return secret_keys_.get(key, [&] { return finder_.why(key).has_value(); });
}

}  // namespace tfkeep::tfstate
