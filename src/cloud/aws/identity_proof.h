#pragma once

#include <string>

#include "cloud/aws/credentials.h"
#include "json/fields.h"
#include "net/client.h"

// Proving who one is to a third party: one signs sts:GetCallerIdentity without sending it, and the other sends it.
namespace tfkeep::aws {

struct StsEndpoint {
  std::string url;  // With no path.
  std::string region;
};
TFKEEP_FIELDS(StsEndpoint, url, region)

// All that the prover chooses. The rest of the request is fixed, so the verifier can be made to send nothing else.
struct IdentityProof {
  std::string key_id;
  std::string session_token;
  std::string time;  // 20260102T030405Z
  std::string signature;
};
TFKEEP_FIELDS(IdentityProof, key_id, session_token, time, signature)

// `statement` is covered by the signature, and is what the proof is good for.
IdentityProof prove_identity(const Credentials& credentials, const StsEndpoint& sts, std::string_view statement,
                             Time now);

struct AssumedRole {
  std::string role;     // As `canonical_role` spells it.
  std::string session;  // For an instance profile, the instance's id.
};

// kUnidentified if STS rejects the proof, or it is not of a role.
Result<AssumedRole> verify_identity(const IdentityProof& proof, const StsEndpoint& sts, std::string_view statement,
                                    net::Client& http);

// arn:PARTITION:iam::ACCOUNT:role/NAME, without the path, which STS does not report.
Result<std::string> canonical_role(std::string_view arn);

}  // namespace tfkeep::aws
