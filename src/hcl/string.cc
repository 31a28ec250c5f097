#include "hcl/string.h"

#include <format>

namespace tfkeep::hcl {

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ') {
      quoted += std::format("\\u{:04x}", int{c});
    } else if (c == '{' && at > 0 && (text[at - 1] == '$' || text[at - 1] == '%')) {
      quoted += "\\u007b";  // It would start a template.
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

}  // namespace tfkeep::hcl
