#pragma once

#include "crypto/key_pair.h"
#include "protocol/api/nodes.h"
#include "server/nodes/nodes.h"

namespace tfkeep::server {

// kUnidentified unless the certificate is that of a node in good standing.
Result<Node> identify_node(const Fleet& fleet, const crypto::Holder& holder);

// Records what a node says, and answers with what it is to do. `node` has the address that it calls from.
Result<api::CheckInReply> check_in(const Fleet& fleet, Node node, const api::CheckIn& said);

}  // namespace tfkeep::server
