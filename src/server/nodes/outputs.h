#pragma once

#include <string>

#include "server/nodes/roles.h"

namespace tfkeep::server {

// The outputs that a role names, as {"WORKSPACE": {"OUTPUT": VALUE}}, with each value's own text. The reads are audited
// as the caller's. kNotFound if one is missing.
Result<std::string> read_outputs(const Fleet& fleet, const Caller& caller, const NodeRole& role);

// The output that nodes have last been found to wait for, in words, if it is still missing. It opens no state.
Result<std::string> missing_output_of(const Fleet& fleet, const NodeRole& role);

// Makes the role's rollout know the present outputs. States are opened only if one has changed.
Result<NodeRole> refresh_outputs(const Fleet& fleet, NodeRole role);

}  // namespace tfkeep::server
