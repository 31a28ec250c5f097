#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/sink.h"

namespace tfkeep::tfstate {

// How much of a state may be read without a key.
enum class ViewMode : std::uint8_t {
  kOutline,   // Structure, and only those values known to be harmless.
  kRedacted,  // Everything that is not found to be a secret.
  kNone,      // No view is stored.
};

std::string_view to_string(ViewMode mode);
// Letter case does not matter.
std::optional<ViewMode> parse_view_mode(std::string_view text);

// The view of `state`: the same JSON, indented, with what `mode` hides replaced by "(sealed)".
// A state that cannot be interpreted gives a view with nothing in it but its own heading. `mode` is not kNone.
std::string render_view(std::string_view state, ViewMode mode, std::uint64_t version);
void render_view(std::string_view state, ViewMode mode, std::uint64_t version, const Sink& sink);

struct ViewHeading {
  ViewMode mode = ViewMode::kOutline;
  std::uint64_t version = 0;
};
// What a stored view says it shows. Nothing vouches for it.
std::optional<ViewHeading> read_view_heading(std::string_view view);

}  // namespace tfkeep::tfstate
