#pragma once

#include <optional>
#include <string_view>

#include "json/reader.h"
#include "secrets/scan/memo.h"
#include "secrets/scan/needles.h"

namespace tfkeep::secrets {

// Seeks one given secret, under each encoding and hash by which `Finder` knows a copy. For one thread at a time.
class Hunt {
 public:
  explicit Hunt(std::string_view secret);

  // The form in which it is there, if it is: "plain", "encoded" or "hashed".
  std::optional<std::string_view> find_in(std::string_view text);
  // Looks at every key and value at or below `value`, but not at its own key.
  std::optional<std::string_view> find_in(json::Value value);

  // Whether some text has expanded beyond the limit, and so may hold it unseen.
  bool has_given_up() const { return has_given_up_; }

 private:
  std::optional<std::string_view> examine(std::string_view text);

  Needles needles_;
  Memo<std::optional<std::string_view>> examined_;
  bool has_given_up_ = false;
};

}  // namespace tfkeep::secrets
