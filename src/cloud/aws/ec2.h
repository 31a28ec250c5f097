#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/result.h"
#include "cloud/aws/session.h"

namespace tfkeep::aws {

// The private address of each instance of an autoscaling group that is not terminated or about to be.
Result<std::set<std::string>> addresses_in_group(Session& session, std::string_view group);

}  // namespace tfkeep::aws
