#pragma once

#include <memory>
#include <string>

#include "cloud/bearer.h"
#include "os/environment.h"

namespace tfkeep::gcp {

// Signs in as the google provider would. docs/reference/cloud-credentials.md has the order.
std::shared_ptr<cloud::Bearer> bearer_for(Environment environment, const net::Transport& transport);

// A service's URL, which ends in "/": `usual`, unless the provider's `variable` names another.
Result<std::string> endpoint_of(const Environment& environment, const char* variable, const char* usual);

// What Google says is wrong, on one line.
std::string complaint_in(const net::Response& response);

}  // namespace tfkeep::gcp
