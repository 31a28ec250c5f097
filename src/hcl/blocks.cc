#include "hcl/blocks.h"

#include <optional>
#include <utility>

#include "base/text.h"
#include "hcl/tokens.h"
#include "json/message.h"

namespace tfkeep::hcl {
namespace {

int depth_change_of(std::string_view token) {
  if (token == "{" || token == "[" || token == "(") return 1;
  return token == "}" || token == "]" || token == ")" ? -1 : 0;
}

// A heredoc ends with its line break.
bool has_line_break(std::string_view before, std::string_view after) {
  return std::string_view(before.end() - 1, after.begin()).contains('\n');
}

// Reads up to the brace that closes the block. An attribute ends with its line, unless a bracket is open.
void read_body(Tokens& tokens, Block& block) {
  std::vector<std::string_view> line;  // The first two tokens, the third and the last.
  const auto end_line = [&] {
    if (line.size() > 2 && line[1] == "=")
      block.attributes.emplace(line[0], trim({line[2].begin(), line.back().end()}));
    line.clear();
  };
  for (int depth = 0; const std::optional<std::string_view> token = tokens.next();) {
    if (depth == 0 && !line.empty() && has_line_break(line.back(), *token)) end_line();
    depth += depth_change_of(*token);
    if (depth < 0) break;
    if (line.size() == 4) line.pop_back();
    line.push_back(*token);
  }
  end_line();
}

}  // namespace

std::vector<Block> blocks_in(std::string_view text) {
  std::vector<Block> blocks;
  Tokens tokens(without_byte_order_mark(text));
  for (Block block; const std::optional<std::string_view> token = tokens.next();) {
    if (token == "{") {
      read_body(tokens, block);
      blocks.push_back(std::exchange(block, {}));
    } else if (block.type.empty()) {
      block.type = *token;
    } else if (block.label.empty()) {
      block.label = readable(*token);
    }
  }
  return blocks;
}

std::string readable(std::string_view expression) {
  if (const Message text = json::parse_message(expression); text.is_string()) return text.get<std::string>();
  const std::vector<std::string_view> all = lines(expression);
  if (!expression.starts_with("<<") || all.size() < 2) return std::string(expression);
  return join(std::vector<std::string>(all.begin() + 1, all.end() - 1), " ");
}

}  // namespace tfkeep::hcl
