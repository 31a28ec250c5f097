#pragma once

#include <string>
#include <vector>

#include "server/identity/signing_keys.h"
#include "server/web/mount.h"

namespace tfkeep::server {

void mount_identity(Mount& mount);

std::vector<Route> identity_pages(SigningKeys& keys);

// The issuer, and its keys without their private parts.
Result<Message> describe_issuer(SigningKeys& keys, const IdentityOptions& options);

}  // namespace tfkeep::server
