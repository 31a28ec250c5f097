#pragma once

#include <string>
#include <string_view>

#include "json/message.h"
#include "secrets/masker.h"

namespace tfkeep::server::console {

inline constexpr std::size_t kLongestShown = 10'000;

// A value from a state, which has been through a mask, as people wrote it: without the escapes of the state's file.
struct PlainValue {
  std::string text;
  bool is_string = false;  // Then `text` has no quotes.
};
PlainValue plain_value(std::string_view json, const secrets::Masker& masker);

// What value.html prints.
Message shown_value(const PlainValue& value);
inline Message shown_value(std::string_view json, const secrets::Masker& masker) {
  return shown_value(plain_value(json, masker));
}

}  // namespace tfkeep::server::console
