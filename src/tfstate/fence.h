#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tfstate/document.h"

// A fence stands in an old backend for a state that has moved away. Its outputs can be read. No engine can plan or
// apply on it, because its one resource needs a provider that cannot exist.
namespace tfkeep::tfstate {

// The engines print this when they fail, so it is also the message to whoever meets a fence.
inline constexpr std::string_view kFenceProvider = "tfkeep.invalid/this-state-has-moved-to-tfkeep/update-your-checkout";

enum class Outputs : std::uint8_t { kNone, kNotSensitive, kAll };

// Those outputs of `state`, as a JSON object. Numbers keep their text.
Result<std::string> outputs_of(std::string_view state, Outputs which);
// None if `state` cannot be interpreted.
std::vector<std::string> sensitive_outputs(std::string_view state);

// `outputs` is from `outputs_of`.
std::string make_fence(std::string_view outputs, std::uint64_t serial, std::string_view lineage);
bool is_fence(std::string_view state);

}  // namespace tfkeep::tfstate
