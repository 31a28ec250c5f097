#pragma once

#include <string_view>

#include "base/text.h"
#include "json/message.h"
#include "secrets/masker.h"
#include "tfstate/mask.h"

namespace tfkeep::server::console {

inline constexpr std::size_t kLongestShown = 10'000;

// What value.html prints of a value from a state, which has been through a mask.
inline Message shown_value(std::string_view json, const secrets::Masker& masker) {
  const std::string text = masker.mask(json);
  return {{"text", text.substr(0, kLongestShown)},
          {"cut", text.size() - std::min(text.size(), kLongestShown)},
          {"is_sealed", text == std::format("\"{}\"", tfstate::kHidden)}};
}

}  // namespace tfkeep::server::console
