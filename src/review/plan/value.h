#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "secrets/reason.h"

namespace tfkeep::review {

// One value of a plan, joined with what the plan says about it elsewhere. It is not masked, and borrows its text.
struct Value {
  enum class Kind : std::uint8_t { kNull, kBoolean, kNumber, kString, kList, kMap, kUnknown, kHidden };

  Kind kind = Kind::kNull;
  std::string_view key;             // Its name, if it is a member of a map.
  std::string_view text;            // A scalar; a number as it was written.
  std::vector<Value> children;      // A map's are sorted by key.
  std::unique_ptr<Value> document;  // What a string holds, if that is JSON.

  // Equal for values that differ only in members that are null, empty or zero. A hint, never a proof.
  std::uint64_t hash = 0;

  std::optional<secrets::Reason> secret;  // Why no part of it may be shown.
  bool holds_secret = false;              // It is a secret, or one is somewhere inside.
  bool has_secret_key = false;
  bool is_withheld = false;  // The engine knows not to print it.
  bool would_leak = false;   // If the engine prints it, that is worth a warning.

  bool has_hidden_members = false;  // Plan text left some out.
  bool is_canonical = false;        // `text` is what jsonencode makes of `document`.

  bool is(Kind wanted) const { return kind == wanted; }
  bool is_scalar() const { return is(Kind::kBoolean) || is(Kind::kNumber) || is(Kind::kString); }
  // Null, "", 0, false, [] or {}.
  bool is_blank() const;
  const Value* find(std::string_view name) const;
};

std::uint64_t combine(std::uint64_t hash, std::uint64_t more);
// `node`'s hash, given those of its children.
std::uint64_t hash_of(const Value& node);

// Exact equality. An unknown value equals nothing.
bool same(const Value& left, const Value& right);

inline constexpr std::size_t kNowhere = std::numeric_limits<std::size_t>::max();

// One step down from a value.
struct Step {
  enum class Into : std::uint8_t { kMember, kElement, kDocument };

  Into into = Into::kMember;
  const Value* node = nullptr;  // Where it leads: on the later side, if both have it.

  // For an element.
  std::size_t before = kNowhere;
  std::size_t after = kNowhere;
  std::vector<const Value*> identity;  // The members that tell it from its neighbours.
  bool is_only_block = false;
};
using Trail = std::vector<Step>;

// The members' names alone, as rules see a path: spec.container.env.value. It may hold a secret key.
std::string plain_path(const Trail& trail);

}  // namespace tfkeep::review
