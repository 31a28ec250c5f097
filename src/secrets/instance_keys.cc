#include "secrets/instance_keys.h"

#include <algorithm>

#include "base/text.h"

namespace tfkeep::secrets {
namespace {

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

std::string mask_instance_keys(std::string_view address, std::string_view stand_in,
                               const std::function<bool(std::string_view key)>& is_secret) {
  std::string shown;
  for (std::size_t quote = 0; (quote = address.find('"')) != std::string_view::npos;) {
    const std::string_view before = address.substr(0, quote);
    address.remove_prefix(quote + 1);
    const std::string_view key = take_quoted(address);
    const bool is_hidden = !opens_provider_source(before) &&
                           (is_secret(key) || (key.contains('{') && is_secret(without_template_escapes(key))));
    shown.append(before).append("\"").append(is_hidden ? stand_in : key).append("\"");
  }
  return shown.append(address);
}

}  // namespace tfkeep::secrets
