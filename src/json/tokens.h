#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/hash.h"

namespace tfkeep::json {

// Cuts JSON into tokens. simdjson's own parsers would want a padded copy of a whole state, and an index of half its
// size.
class Tokens {
 public:
  explicit Tokens(std::string_view text);
  Tokens(const Tokens&) = delete;
  Tokens& operator=(const Tokens&) = delete;
  ~Tokens();

  bool is_utf8() const;
  bool is_at_end() { return peek() == '\0' && at_ == text_.size(); }
  // Where the next token starts, once `peek` has been called.
  std::uint32_t offset() const { return static_cast<std::uint32_t>(at_); }

  // The first byte of the next token, or zero at the end.
  [[gnu::always_inline]] char peek() {
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t')) return c;
      ++at_;
      if (c == '\n') skip_until([](std::uint64_t bytes) { return bytes ^ (kOnes * ' '); });
    }
    return '\0';
  }

  [[gnu::always_inline]] bool take(char punctuation) {
    const bool found = peek() == punctuation;
    if (found) ++at_;
    return found;
  }

  // The next token, which starts with a quote, with both its quotes. Empty if it is not closed or has a control
  // character.
  [[gnu::always_inline]] std::string_view take_string(bool& has_escapes) {
    for (const std::size_t start = at_++; at_ < text_.size();) {
      skip_until([](std::uint64_t bytes) {
        return ((((bytes ^ (kOnes * '"')) - kOnes) | ((bytes ^ (kOnes * '\\')) - kOnes) | (bytes - (kOnes * ' '))) &
                ~bytes) &
               (kOnes << 7U);
      });
      const auto c = static_cast<unsigned char>(text_[at_++]);
      if (c == '"') return {text_.data() + start, at_ - start};
      if (c < ' ') break;
      if (c == '\\') ++at_;
      has_escapes = has_escapes || c == '\\';
    }
    return {};
  }

  // The next token, which may be a number, true, false or null.
  std::string_view take_word() {
    const std::size_t start = at_;
    while (at_ < text_.size() && text_[at_] > ' ' && text_[at_] != ',' && text_[at_] != ']' && text_[at_] != '}') ++at_;
    return {text_.data() + start, at_ - start};
  }

  // Appends what the string `token` stands for. False if it has a bad escape.
  bool unescape(std::string_view token, std::string& out);

 private:
  struct Unescaper;
  static constexpr std::uint64_t kOnes = 0x0101010101010101;
  static_assert(std::endian::native == std::endian::little);

  // Goes eight bytes at a time to the first in which `marks` sets a bit. It never passes the last byte.
  [[gnu::always_inline]] void skip_until(auto marks) {
    for (; at_ + 8 < text_.size(); at_ += 8) {
      if (const std::uint64_t marked = marks(word_at<std::uint64_t>(text_, at_)); marked != 0) {
        at_ += static_cast<std::size_t>(std::countr_zero(marked)) / 8;
        return;
      }
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::unique_ptr<Unescaper> unescaper_;
};

}  // namespace tfkeep::json
