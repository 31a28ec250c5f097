#pragma once

#include <format>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/result.h"

// Small JSON documents of our own and of the services that we call. Never a state or a plan: these lose number text.
namespace tfkeep::json {

using Message = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Message& message);
std::string to_ascii_text(const Message& message);
std::string to_indented_text(const Message& message);

// `text` as it would come back from being written and read.
std::string as_stored(std::string_view text);

// A discarded value if `text` is not JSON, or nests deeper than any message does.
Message parse_message(std::string_view text);

// Gives what `read` makes of `message`. `read` returns a Result, and may use accessors that throw: a missing member or
// a wrong type is kCorrupt, naming `what` and quoting nothing.
template <typename Read>
std::invoke_result_t<Read, const Message&> interpret(const Message& message, std::string_view what, Read read) {
  const auto malformed = [&] { return fail(Code::kCorrupt, std::format("{} is malformed", what)); };
  if (message.is_discarded()) return malformed();
  try {
    return read(message);
  } catch (const Message::exception&) {
    return malformed();
  }
}

// Reads a struct that has TFKEEP_FIELDS, or a container of them, and fails as `interpret` does.
template <typename T>
Result<T> interpret_as(const Message& message, std::string_view what) {
  return interpret(message, what, [](const Message& whole) -> Result<T> { return whole.get<T>(); });
}

// These two parse `text`, and then interpret it.
template <typename Read>
std::invoke_result_t<Read, const Message&> decode(std::string_view text, std::string_view what, Read read) {
  return interpret(parse_message(text), what, read);
}
template <typename T>
Result<T> decode_as(std::string_view text, std::string_view what) {
  return interpret_as<T>(parse_message(text), what);
}

}  // namespace tfkeep::json

namespace tfkeep {
using json::Message;
}
