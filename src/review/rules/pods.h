#pragma once

#include <vector>

#include "compliance/pod_security.h"
#include "review/plan/plan.h"

namespace tfkeep::review {

// How a Kubernetes resource will break the Pod Security Standards, and did not before. A detail that would show a
// secret is masked. What the plan does not know is given the benefit of the doubt.
std::vector<compliance::Violation> new_violations(const Subject& resource, Sensitivity& sensitivity);

}  // namespace tfkeep::review
