#include "base/console.h"

#include <format>

#include "base/text.h"

namespace tfkeep {
namespace {

std::string compose(std::string_view label, std::string_view message, std::string_view hint) {
  std::string text = std::format("tfkeep: {}{}\n", label, printable(message));
  if (hint.empty()) return text;
  for (const std::string_view line : split(hint, '\n')) text += std::format("  {}\n", printable(line));
  return text;
}

}  // namespace

void Console::notice(std::string_view message, std::string_view hint) { write(compose("", message, hint)); }
void Console::warning(std::string_view message, std::string_view hint) { write(compose("warning: ", message, hint)); }
void Console::error(const Error& error) { write(compose("error: ", error.message, hint_for(error))); }

}  // namespace tfkeep
