#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "secrets/reason.h"

namespace tfkeep::review {

// One value of a plan, joined with what the plan says about it elsewhere. It is not masked, and borrows its text.
struct Value {
  enum class Kind : std::uint8_t { kNull, kBoolean, kNumber, kString, kList, kMap, kUnknown, kHidden };
  // kGzip is gzip inside base64.
  enum class Encoding : std::uint8_t { kNone, kJson, kYaml, kBase64, kGzip };

  Kind kind = Kind::kNull;
  std::string_view key;             // Its name, if it is a member of a map.
  std::string_view text;            // A scalar; a number as it was written.
  std::vector<Value> children;      // A map's are sorted by key.
  std::unique_ptr<Value> document;  // What a string holds, once it is decoded. For base64, that is a string too.
  Encoding encoding = Encoding::kNone;

  // Equal for values that differ only in members that are null, empty or zero, or in what the marks below set aside.
  // A hint, never a proof.
  std::uint64_t hash = 0;

  std::optional<secrets::Reason> secret;  // Why it may not be shown as it is.
  std::unique_ptr<std::string> masked;    // Its text without the secret, if there is more to it than that.
  bool holds_secret = false;              // It is a secret, or one is somewhere inside.
  bool has_secret_key = false;
  bool key_would_leak = false;
  bool is_withheld = false;  // The engine knows not to print it.
  bool would_leak = false;   // If the engine prints it, that is worth a warning.

  bool has_hidden_members = false;  // Plan text left some out.
  bool is_canonical = false;        // `text` is what jsonencode makes of `document`.
  bool is_stream = false;           // A list of several YAML documents.

  // What it means, which review/meaning marks.
  bool is_set = false;                 // One of a single element may lack this mark.
  bool is_one_or_many = false;         // A list of one element is the same as that element.
  bool ignores_formatting = false;     // It is known to be read as YAML, and does not only look like it.
  bool is_default = false;             // It is the same as leaving it out.
  std::unique_ptr<std::string> meant;  // The one spelling of a scalar that has several.

  bool is(Kind wanted) const { return kind == wanted; }
  bool is_scalar() const { return is(Kind::kBoolean) || is(Kind::kNumber) || is(Kind::kString); }
  // Null, "", 0, false, [] or {}.
  bool is_blank() const;
  const Value* find(std::string_view name) const;
  // The text inside base64, or else this value itself.
  const Value& decoded() const;
};

using Elements = std::span<const Value>;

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
std::string plain_path(std::span<const Step> trail);

}  // namespace tfkeep::review
