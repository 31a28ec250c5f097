#pragma once

#include <string>

#include "protocol/api/nodes.h"
#include "server/nodes/roles.h"

// How a host becomes a node. Every refusal is kUnidentified, which the router audits and limits.
namespace tfkeep::server {

api::Challenge new_challenge(const Fleet& fleet);

// Good for one host.
Result<Secret> issue_join_token(const Fleet& fleet, const Caller& caller, const NodeRole& role, Duration lifetime);
Result<> sweep_join_tokens(const Fleet& fleet);

// Gives the node's certificate.
Result<std::string> let_join(const Fleet& fleet, const api::Join& request, const std::string& address);

}  // namespace tfkeep::server
