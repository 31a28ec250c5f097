#include "json/message.h"

#include <algorithm>

namespace tfkeep::json {
namespace {

bool is_deeper_than(int depth, const Message& message) {
  if (depth < 0) return true;
  return message.is_structured() &&
         std::ranges::any_of(message, [&](const Message& inner) { return is_deeper_than(depth - 1, inner); });
}

}  // namespace

std::string to_text(const Message& message) { return message.dump(-1, ' ', false, Message::error_handler_t::replace); }

std::string to_ascii_text(const Message& message) {
  return message.dump(-1, ' ', true, Message::error_handler_t::replace);
}

std::string to_indented_text(const Message& message) {
  return message.dump(2, ' ', false, Message::error_handler_t::replace) + '\n';
}

std::string as_stored(std::string_view text) { return parse_message(to_text(text)).get<std::string>(); }

Message parse_message(std::string_view text) {
  constexpr int kDeepestMessage = 100;  // Parsing and destroying a message do not recurse, but copying one does.
  Message message = Message::parse(text, nullptr, /*allow_exceptions=*/false);
  if (is_deeper_than(kDeepestMessage, message)) return Message::value_t::discarded;
  return message;
}

}  // namespace tfkeep::json
