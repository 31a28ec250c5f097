#pragma once

#include <map>
#include <optional>
#include <string>

#include "hcl/tokens.h"
#include "json/message.h"

namespace tfkeep::hcl {

// The attributes of a block. One in a nested block or object has a dotted name, as in "workspaces.name". A list is its
// elements in order of the alphabet. A value that only the engine can work out, such as `var.key`, is none.
using Attributes = std::map<std::string, std::optional<std::string>>;

// Reads up to the brace that closes the block, or to the end of the text.
Attributes read_attributes(Tokens& tokens);
// Reads the attributes of a body in HCL's JSON syntax.
Attributes attributes_in(const Message& body);

}  // namespace tfkeep::hcl
