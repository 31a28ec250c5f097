#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace tfkeep::hcl {

// Just enough of HCL's lexical grammar to find blocks. Comments are dropped; a string or heredoc, with whatever it
// interpolates, is one token. Malformed text gives some tokens and ends; judging it is the engine's job.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  // An identifier, a quoted string with its quotes, a heredoc, or one other character.
  std::optional<std::string_view> next();

 private:
  void skip_blanks();
  std::size_t string_size() const;
  std::size_t heredoc_size() const;

  std::string_view rest_;
};

}  // namespace tfkeep::hcl
