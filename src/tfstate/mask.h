#pragma once

#include <string>
#include <string_view>

#include "json/reader.h"
#include "secrets/finder.h"
#include "secrets/scan/memo.h"
#include "tfstate/view.h"

namespace tfkeep::tfstate {

inline constexpr std::string_view kHidden = "(sealed)";

// Whether `text` could be a name in a configuration.
bool is_identifier(std::string_view text);

// Decides which single values, keys and addresses of a state may be shown.
class Mask {
 public:
  // `finder` has seen every state concerned. It and they must outlive the mask. `mode` is not kNone.
  Mask(const secrets::Finder& finder, ViewMode mode) : finder_(finder), mode_(mode) {}

  // A container that may be shown can still hold keys and values that may not.
  bool shows(json::Value value) const;

  // A key that a user chose, which counts as a value.
  bool shows_key(std::string_view key);
  bool shows_key_of(json::Value member);
  // A key in a list's element. Without the schema, a block's attribute is told from a map's key by its looks.
  bool shows_block_key(std::string_view key);
  bool shows_block_key_of(json::Value member);
  // The key of a member of an instance's attributes.
  bool shows_attribute_name(json::Value member);
  // Whether no mode would show `key`.
  bool is_secret_key(std::string_view key);

  // `address` with the instance keys that may not be shown replaced.
  std::string address(std::string_view address) const;

  // `path` and one step more, as in `tags.Name`, `tags["a b"]` and `tags["(sealed)"]`.
  std::string member_path(const std::string& path, std::string_view key);

 private:
  bool allows(std::string_view text) const;

  const secrets::Finder& finder_;
  ViewMode mode_;
  mutable secrets::Memo<bool, std::string_view> shown_values_;
  secrets::Memo<bool> secret_keys_;
  secrets::KeyMemo<bool> shown_keys_;
  secrets::KeyMemo<bool> shown_block_keys_;
  secrets::KeyMemo<bool> shown_attribute_names_;
};

}  // namespace tfkeep::tfstate
