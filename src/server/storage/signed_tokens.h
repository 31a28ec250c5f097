#pragma once

#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/secret.h"
#include "json/message.h"
#include "state/format/keyring.h"

namespace tfkeep::server {

// Claims that a client carries from one request to the next, perhaps to another server, and can neither read nor
// change. A signed token is safe in a URL. Nothing stops it from being shown twice.
class SignedTokens {
 public:
  SignedTokens(const state::Keyring& root, Clock& clock)
      : root_(root), secret_(root.mac("tickets", {})), clock_(clock) {}

  std::string issue(std::string_view purpose, Message claims, Duration lifetime) const;
  // kUnidentified unless it was issued for `purpose` and is still good.
  Result<Message> open(std::string_view purpose, std::string_view ticket) const;
  // Stands for `text` in a place that anyone with access to the store can read.
  std::string digest(std::string_view purpose, const std::string& text) const { return root_.mac(purpose, {&text, 1}); }

 private:
  const state::Keyring& root_;
  Secret secret_;
  Clock& clock_;
};

}  // namespace tfkeep::server
