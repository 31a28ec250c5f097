#pragma once

#include "cloud/aws/caller.h"

namespace tfkeep::aws {

// Takes the first source that is configured, in the order of AWS's own tools: variables, web identity, the profile,
// the container, the instance. A source that is configured and fails is an error, never a reason to become someone
// else.
Result<Credentials> find_credentials(const Caller& caller);

// The role that an IAM Identity Center profile names, by the token that `aws sso login` cached.
Result<Credentials> sso_credentials(const Caller& caller, const std::string& profile);

}  // namespace tfkeep::aws
