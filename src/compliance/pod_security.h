#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compliance/checks.h"
#include "json/field.h"

namespace tfkeep::compliance {

struct Violation {
  std::string_view check;
  Standard standard;
  std::string detail;  // Quotes names and the offending setting, and nothing else of the pod.

  auto operator<=>(const Violation&) const = default;
};

// The 35 of Kubernetes 1.35: the latest release whose standards we know.
inline constexpr std::uint64_t kLatestKubernetes = 35;

// How a pod, or a template for one, breaks the Pod Security Standards of Kubernetes 1.`minor`. A release before 1.34 is
// held to the standards of 1.34.
// What breaks the baseline is not listed again under the restricted check that includes it.
std::vector<Violation> check_pod(json::Field pod, std::uint64_t minor = kLatestKubernetes);

}  // namespace tfkeep::compliance
