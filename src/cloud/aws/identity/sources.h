#pragma once

#include <optional>
#include <string>

#include "cloud/aws/caller.h"
#include "json/message.h"

// The sources of AWS credentials. `profile` names the profile whose settings describe the source.
namespace tfkeep::aws {

// Signs the request with what `source` gives. If the profile has `mfa_serial`, it first looks for a session that the
// AWS CLI has cached, and otherwise asks for a code.
Result<Credentials> assume_role(const Caller& caller, const std::string& profile,
                                const std::function<Result<Credentials>()>& source);
// For a role that no profile names.
Result<Credentials> assume_named_role(const Caller& caller, const std::string& role,
                                      const std::optional<std::string>& external_id, const Credentials& signer);
Result<Credentials> web_identity_credentials(const Caller& caller, const Path& token_file,
                                             const std::optional<std::string>& role,
                                             const std::optional<std::string>& session);

// These two use what `aws sso login` and `aws login` have cached. They renew it, and write it back for other tools.
Result<Credentials> sso_credentials(const Caller& caller, const std::string& profile);
Result<Credentials> login_credentials(const Caller& caller, const std::string& profile);

// Runs `command` in a shell. Its prompts and errors go to our standard error.
Result<Credentials> process_credentials(const Caller& caller, const std::string& command);

// Reads the AWS_CONTAINER_ variables of this process.
Result<Credentials> container_credentials();
Result<Credentials> instance_credentials(const Caller& caller);

// Reads AccessKeyId, SecretAccessKey, SessionToken and Expiration. For use within `json::decode`.
Result<Credentials> credentials_in(const Message& document);

}  // namespace tfkeep::aws
