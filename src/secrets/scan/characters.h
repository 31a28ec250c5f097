#pragma once

#include <array>
#include <string_view>

namespace tfkeep::secrets {

// A set of bytes that is cheap to test and independent of the locale.
class Characters {
 public:
  constexpr explicit Characters(std::string_view members) { add(members); }

  constexpr Characters with(std::string_view more) const {
    Characters larger = *this;
    larger.add(more);
    return larger;
  }

  constexpr bool operator()(char c) const { return members_[static_cast<unsigned char>(c)]; }

  // How many leading bytes of `text` are in the set.
  constexpr std::size_t span(std::string_view text) const {
    std::size_t count = 0;
    while (count < text.size() && (*this)(text[count])) ++count;
    return count;
  }
  // Adds and does not branch, because the bytes may be random.
  constexpr std::size_t count_in(std::string_view text) const {
    std::size_t count = 0;
    for (const char c : text) count += static_cast<std::size_t>((*this)(c));
    return count;
  }
  constexpr bool covers(std::string_view text) const { return span(text) == text.size(); }

  // Removes the first run of at least `least` members from `text`, with all before it, and returns it. Empty, and
  // so is `text`, if there is none.
  constexpr std::string_view take_run(std::string_view& text, std::size_t least = 1) const {
    // Looking backwards from where a run would have to reach skips most of the text.
    while (text.size() >= least) {
      std::size_t start = least;
      while (start > 0 && (*this)(text[start - 1])) --start;
      if (start == 0) {
        const std::string_view run = text.substr(0, least + span(text.substr(least)));
        text.remove_prefix(run.size());
        return run;
      }
      text.remove_prefix(start);
    }
    text = {};
    return text;
  }

 private:
  constexpr void add(std::string_view more) {
    for (const char c : more) members_[static_cast<unsigned char>(c)] = true;
  }

  std::array<bool, 256> members_{};
};

inline constexpr Characters kDigit("0123456789");
inline constexpr Characters kLower("abcdefghijklmnopqrstuvwxyz");
inline constexpr Characters kUpper("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
inline constexpr Characters kLetter = kLower.with("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
inline constexpr Characters kAlphanumeric = kLetter.with("0123456789");
inline constexpr Characters kLowerHex = kDigit.with("abcdef");
inline constexpr Characters kHex = kLowerHex.with("ABCDEF");
// The standard alphabet and the one for URLs, without padding.
inline constexpr Characters kBase64 = kAlphanumeric.with("+/-_");
inline constexpr Characters kBlank(" \t");
inline constexpr Characters kSpace = kBlank.with("\r\n");

}  // namespace tfkeep::secrets
