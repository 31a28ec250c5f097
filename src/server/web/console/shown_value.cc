#include "server/web/console/shown_value.h"

#include <algorithm>

#include "base/text.h"
#include "tfstate/mask.h"

namespace tfkeep::server::console {
namespace {

// The engines escape these three, though JSON does not ask it.
std::string without_html_escapes(std::string_view json) {
  std::string text;
  while (!json.empty()) {
    if (take(json, "\\u0026")) {
      text += '&';
    } else if (take(json, "\\u003c")) {
      text += '<';
    } else if (take(json, "\\u003e")) {
      text += '>';
    } else {
      const std::string_view next = json.substr(0, json.starts_with('\\') ? 2 : 1);
      text += next;
      json.remove_prefix(next.size());
    }
  }
  return text;
}

}  // namespace

PlainValue plain_value(std::string_view json, const secrets::Masker& masker) {
  const std::string masked = masker.mask(json);
  const Message string = masked.starts_with('"') ? json::parse_message(masked) : Message();
  return {masker.mask(string.is_string() ? string.get<std::string>() : without_html_escapes(masked)),
          string.is_string()};
}

Message shown_value(const PlainValue& value) {
  return {{"text", value.text.substr(0, kLongestShown)},
          {"cut", value.text.size() - std::min(value.text.size(), kLongestShown)},
          {"is_string", value.is_string},
          {"is_sealed", value.text == tfstate::kHidden}};
}

}  // namespace tfkeep::server::console
