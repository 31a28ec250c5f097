#include "protocol/api/workload_identity.h"

#include "base/base_testing.h"

namespace tfkeep::api {
namespace {

using Given = std::map<std::string, std::string>;

std::vector<std::string> roles_in(const Given& given, std::string_view phase) {
  std::vector<std::string> roles;
  for (const WorkloadIdentity& one : must(workload_identities_in(given, phase)))
    roles.push_back(one.tag + '=' + one.role);
  return roles;
}

TEST(WorkloadIdentities, TakeThePhasesRoleThenTheRunsThenTheDefault) {
  const Given given = {{"TFC_AWS_PROVIDER_AUTH", "True "},        {"TFC_AWS_RUN_ROLE_ARN", "run"},
                       {"TFC_AWS_APPLY_ROLE_ARN", "apply"},       {"TFC_AWS_PROVIDER_AUTH_EAST", "true"},
                       {"TFC_DEFAULT_AWS_RUN_ROLE_ARN", "usual"}, {"TFC_AWS_PLAN_ROLE_ARN_EAST", "east"},
                       {"TFC_AWS_PROVIDER_AUTH_WEST", "false"}};
  EXPECT_THAT(roles_in(given, "plan"), testing::ElementsAre("=run", "EAST=east"));
  EXPECT_THAT(roles_in(given, "apply"), testing::ElementsAre("=apply", "EAST=usual"));
}

TEST(WorkloadIdentities, ThatCannotWorkAreRefusedByName) {
  for (const auto& [given, name] : std::vector<std::pair<Given, std::string>>{
           {{{"TFC_AWS_PROVIDER_AUTH", "yes"}}, "TFC_AWS_PROVIDER_AUTH"},
           {{{"TFC_AWS_PROVIDER_AUTH", "true"}, {"TFC_AWS_RUN_ROLE_ARN", "a\ncredential_process = b"}}, "RUN_ROLE_ARN"},
           {{{"TFC_VAULT_PROVIDER_AUTH", "true"}, {"TFC_VAULT_RUN_ROLE", "a"}}, "TFC_VAULT_ADDR"},
           {{{"TFC_GCP_PROVIDER_AUTH", "true"}, {"TFC_GCP_PRINCIPAL_TYPE", "workload_pool"}}, "WORKLOAD_PROVIDER_NAME"},
           {{{"TFC_VAULT_BACKED_AWS_AUTH", "true"}}, "TFC_VAULT_BACKED_AWS_AUTH"}})
    EXPECT_THAT(workload_identities_in(given, "plan"), FailsSaying(name));
}

}  // namespace
}  // namespace tfkeep::api
