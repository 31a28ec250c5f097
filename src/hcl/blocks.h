#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tfkeep::hcl {

// A block at the top level of a file, such as `variable "name" { … }`.
struct Block {
  std::string type;
  std::string label;                              // The first, without its quotes.
  std::map<std::string, std::string> attributes;  // Each value as it is written. Nested blocks are passed over.
};

// Malformed text gives some blocks, or none.
std::vector<Block> blocks_in(std::string_view text);

// What a quoted string or a heredoc says, near enough for a person to read. Any other expression stays as it is.
std::string readable(std::string_view expression);

}  // namespace tfkeep::hcl
