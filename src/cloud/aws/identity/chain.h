#pragma once

#include "cloud/aws/caller.h"

namespace tfkeep::aws {

// Takes the first source that is configured, in the order of AWS's own tools: variables, web identity, the profile,
// the container, the instance. A source that is configured and fails is an error, never a reason to become someone
// else. So is a set-up in which the AWS CLI and the AWS provider would take different sources.
Result<Credentials> find_credentials(const Caller& caller);

}  // namespace tfkeep::aws
