#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

// The little that tfkeep reads from the inside of a state file in order to store and serve it.
namespace tfkeep::tfstate {

inline constexpr std::size_t kMaxStateSize = std::size_t{1} << 30;

// The engine's own bookkeeping. A member is absent if the state lacks it or cannot be interpreted.
struct Stamp {
  std::optional<std::uint64_t> serial;
  std::optional<std::string> lineage;

  bool operator==(const Stamp&) const = default;
};
// Reads only the start of a state that an engine wrote, so it is cheap enough for the commit path.
Stamp read_stamp(std::string_view state);

// `state` with another serial, and no other byte changed. None if it has no serial, or if tofu has encrypted it: tofu
// checks the serial against the one inside.
std::optional<std::string> with_serial(std::string_view state, std::uint64_t serial);

// Whether `bytes` is one whole JSON object that has the top-level members of a state of any version, or of tofu's
// encrypted envelope.
bool looks_like_state(std::string_view bytes);

// How many instances of managed resources it has. kInvalid if it cannot be interpreted.
Result<std::size_t> count_managed(std::string_view state);

// Whether it certainly has no output and no instance of a managed resource.
bool is_empty(std::string_view state);

// Whether tofu has encrypted it.
bool is_encrypted(std::string_view state);

// Whether `state` seems to have been made from `side` and not from `other`, which were both made from `base`. It judges
// by the resource instances and outputs that each has made and removed. `base` may be empty. False if any of the other
// three cannot be interpreted.
bool takes_side(std::string_view state, std::string_view side, std::string_view other, std::string_view base);

// Whether `other` has a resource instance or an output at an address where `state` has none. False if either cannot be
// interpreted.
bool lacks_any_of(std::string_view state, std::string_view other);

// A valid version 4 state with the outputs of `state`, their text unchanged, and no resources.
Result<std::string> outputs_only(std::string_view state);

}  // namespace tfkeep::tfstate
