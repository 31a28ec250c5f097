#pragma once

#include "protocol/api/nodes.h"
#include "server/nodes/nodes.h"

namespace tfkeep::server {

// kUnidentified unless the token is that of a node in good standing, for `path`.
Result<Node> identify_node(Services& services, std::string_view token, std::string_view path);

// Records what a node says, and answers with what it is to do. `node` has the address that it calls from.
Result<api::CheckInReply> check_in(Services& services, Node node, const api::CheckIn& said);

}  // namespace tfkeep::server
