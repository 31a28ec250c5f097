#include "hcl/tokens.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "base/text.h"

namespace tfkeep::hcl {
namespace {

std::size_t identifier_size(std::string_view text) {
  const auto ends_it = [](unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c != '-'; };
  return static_cast<std::size_t>(std::ranges::find_if(text, ends_it) - text.begin());
}

// Where the first `end` at or after `from` stops, or where `text` does.
std::size_t past(std::string_view text, std::string_view end, std::size_t from = 0) {
  const std::size_t at = text.find(end, from);
  return at == std::string_view::npos ? text.size() : at + end.size();
}

std::size_t comment_size(std::string_view text) {
  if (text.starts_with('#') || text.starts_with("//")) return past(text, "\n");
  return text.starts_with("/*") ? past(text, "*/", 2) : 0;
}

}  // namespace

void Tokens::skip_blanks() {
  do {
    rest_.remove_prefix(comment_size(rest_));
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  } while (comment_size(rest_) > 0);
}

std::size_t Tokens::string_size() const {
  std::string open = "\"";  // The quotes and braces that are still to be closed.
  std::size_t at = 1;
  while (!open.empty() && at < rest_.size()) {
    const std::string_view here = rest_.substr(at++);
    if (open.back() == '"') {
      if (here.starts_with('\\')) at += 1;
      if (here.starts_with("$${") || here.starts_with("%%{")) at += 2;
      if (here.starts_with("${") || here.starts_with("%{")) open += rest_[at++];
      if (here.starts_with('"')) open.pop_back();
    } else {
      if (here.starts_with('"') || here.starts_with('{')) open += here.front();
      if (here.starts_with('}')) open.pop_back();
      at += std::max<std::size_t>(comment_size(here), 1) - 1;
    }
  }
  return std::min(at, rest_.size());
}

std::size_t Tokens::heredoc_size() const {
  const std::string_view opening = rest_.substr(rest_.starts_with("<<-") ? 3 : 2);
  const std::string_view marker = opening.substr(0, identifier_size(opening));
  for (std::size_t line = past(rest_, "\n"); line < rest_.size();) {
    const std::size_t end = past(rest_, "\n", line);
    if (trim(rest_.substr(line, end - line)) == marker) return end;
    line = end;
  }
  return rest_.size();
}

std::optional<std::string_view> Tokens::next() {
  skip_blanks();
  if (rest_.empty()) return std::nullopt;
  std::size_t size = std::max<std::size_t>(identifier_size(rest_), 1);
  if (rest_.starts_with('"')) size = string_size();
  if (rest_.starts_with("<<")) size = heredoc_size();
  const std::string_view token = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return token;
}

}  // namespace tfkeep::hcl
