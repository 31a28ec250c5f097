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
  SignedTokens(const state::Keyring& root, Clock& clock) : secret_(root.mac("tickets", {})), clock_(clock) {}

  std::string issue(std::string_view purpose, json::Message claims, Duration lifetime) const;
  // kUnidentified unless it was issued for `purpose` and is still good.
  Result<json::Message> open(std::string_view purpose, std::string_view ticket) const;

 private:
  Secret secret_;
  Clock& clock_;
};

}  // namespace tfkeep::server
