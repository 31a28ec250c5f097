#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "json/fields.h"

// Workload identity: a job proves who it is with tokens that the server signs, in place of keys that a workspace holds.
// A workspace asks for it with HCP Terraform's environment variables.
namespace tfkeep::api {

// What an agent says that it can do, in its claims.
inline constexpr std::string_view kWorkloadIdentity = "workload-identity";

// One use of a token, in one phase of a run.
struct WorkloadIdentity {
  std::string service;  // aws, azure, gcp or vault. Empty for a token that is only handed to the job.
  std::string tag;      // Tells several of one service apart. Empty for the default one.
  std::string audience;
  std::string role;                             // Or a service account, or a client's id.
  std::map<std::string, std::string> settings;  // The service's others, such as ADDR, without their prefix.
};
TFKEEP_FIELDS(WorkloadIdentity, service, tag, audience, role, settings)

struct WorkloadTokens {
  std::map<std::string, std::string> by_audience;
  std::int64_t lifetime_seconds = 0;
};
TFKEEP_FIELDS(WorkloadTokens, by_audience, lifetime_seconds)

// What a workspace's environment variables ask for. kInvalid, naming a variable and never its value, if they lack a
// setting, ask for a service that is not supported, or also hold a credential that would win.
Result<std::vector<WorkloadIdentity>> workload_identities_in(const std::map<std::string, std::string>& environment,
                                                             std::string_view phase);

// The variables by which a service's providers would sign in as someone else.
std::vector<std::string> rival_credentials_of(std::string_view service);

}  // namespace tfkeep::api
