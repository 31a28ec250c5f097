#pragma once

#include <string>
#include <string_view>

#include "review/plan/sensitivity.h"

// The instance keys in a resource's address.
namespace tfkeep::review {

struct MaskedAddress {
  std::string address;
  std::string family;
  bool had_secret = false;
};
// Instance keys are values, and may be secrets.
MaskedAddress mask_address(std::string_view address, Sensitivity& sensitivity);
// `address` with [*] for each instance key.
std::string family_of(std::string_view address);
// `address` without its instance keys: as the configuration names it, and so as a state's dependencies do.
std::string resource_of(std::string_view address);

}  // namespace tfkeep::review
