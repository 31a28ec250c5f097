#include "tfstate/mask.h"

#include <algorithm>
#include <format>

#include "json/writer.h"
#include "secrets/harmless.h"
#include "secrets/instance_keys.h"
#include "secrets/scan/characters.h"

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
  return secrets::mask_instance_keys(address, kHidden,
                                     [&](std::string_view key) { return !allows(key) || finder_.why(key); });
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
