#pragma once

#include <string>
#include <string_view>

namespace tfkeep::aws {

struct EndpointVariant {
  bool is_fips = false;
  bool is_dual_stack = false;  // Reached over IPv6 too.
};

// The URL of one of AWS's own endpoints, with no final slash. `service` is spelled as in a profile: "sso_oidc".
std::string standard_endpoint(std::string_view service, std::string_view region, EndpointVariant variant = {});

}  // namespace tfkeep::aws
