#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>

namespace tfkeep::secrets {

// Rules out, in one cheap pass, most text that holds none of some words. Letter case does not matter.
class Sieve {
 public:
  // Only the first four bytes count. A word has at least three.
  void add(std::string_view word) {
    std::uint32_t window = 0;
    for (const char c : word.substr(0, 4)) window = slide(window, c);
    if (word.size() > 3) {
      windows_.set(window);
      return;
    }
    for (char next = 0; next < 1 << kBitsPerByte; ++next) windows_.set(slide(window, next));
  }

  friend Sieve operator|(Sieve one, const Sieve& other) {
    one.windows_ |= other.windows_;
    return one;
  }

  bool may_match(std::string_view text) const {
    std::uint32_t window = 0;
    for (const char c : text) {
      window = slide(window, c);
      if (windows_[window]) return true;
    }
    return windows_[slide(window, '\0')];
  }

 private:
  static constexpr unsigned kBitsPerByte = 5;  // ASCII's two cases differ only above these.
  static constexpr std::uint32_t kWindows = 1U << (4 * kBitsPerByte);

  static std::uint32_t slide(std::uint32_t window, char c) {
    return (window << kBitsPerByte | (static_cast<unsigned char>(c) % (1U << kBitsPerByte))) % kWindows;
  }

  std::bitset<kWindows> windows_;
};

}  // namespace tfkeep::secrets
