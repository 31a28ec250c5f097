#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "json/reader.h"

// What is where in a state file of versions 1 to 4.
namespace tfkeep::tfstate {

inline constexpr std::uint64_t kCurrentFormat = 4;

// `state` must outlive the result. kInvalid, with the reason, unless it is a state whose layout is known.
Result<json::Document> parse_state(std::string_view state);

bool is_encrypted_envelope(json::Value root);

// The role of a value. The elements of an array have the array's own.
enum class Part : std::uint8_t {
  // Objects whose members the format defines.
  kState,
  kOutput,
  kResource,
  kInstance,
  kCheck,
  kLegacyModule,
  kLegacyResource,
  // Objects keyed by names from the configuration.
  kOutputs,
  kLegacyResources,
  // Written from the configuration's text or by the engine itself, so never computed from a secret.
  kLiteral,
  // The engine's notation, with users' map keys or instance keys inside.
  kAddress,
  kType,
  kLabels,
  // An instance's values. Flat ones are a single map with dotted keys.
  kAttributes,
  kFlatAttributes,
  kPrivate,
  // Anything at all. Whatever is unknown or of an unexpected kind is this, so that it is treated with suspicion.
  kData,
};

// The role of `child`, a member or element of `parent`.
Part part_of(json::Value child, json::Value parent, Part parent_part);

// Whether the format gives a meaning to members of `parent` called `key`.
bool is_defined_member(Part parent, std::string_view key);

bool is_sensitive_output(json::Value output);

// "module.a.module.b." for a module of versions 1 to 3; empty for the root.
std::string module_prefix(json::Value legacy_module);

// An attribute of no fixed type is stored as {"value": …, "type": …}. Returns that value, if `value` is such a pair.
std::optional<json::Value> dynamic_value(json::Value value);

}  // namespace tfkeep::tfstate
