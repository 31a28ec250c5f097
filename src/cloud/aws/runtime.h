#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cloud/aws/credentials.h"
#include "os/environment.h"

struct aws_profile_collection;

// What we use of AWS's own C runtime: the profile files, and the sources of credentials that are local to a machine.
// It starts on first use, and leaves no thread behind.
namespace tfkeep::aws {

// ~/.aws/config and ~/.aws/credentials, merged.
class Profiles {
 public:
  static Result<Profiles> load(const Environment& environment);

  bool has(const std::string& profile) const;
  std::optional<std::string> get(const std::string& profile, const std::string& property) const;
  std::optional<std::string> get_of_sso_session(const std::string& session, const std::string& property) const;

  Result<Credentials> run_credential_process(const std::string& profile) const;

 private:
  std::shared_ptr<aws_profile_collection> merged_;  // Null if there is neither file.
};

// Reads the AWS_CONTAINER_ variables of this process.
Result<Credentials> container_credentials();

// With no `endpoint`, asks the standard link-local address.
Result<Credentials> instance_credentials(const std::optional<std::string>& endpoint);

}  // namespace tfkeep::aws
