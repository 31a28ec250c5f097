#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace tfkeep {

// The bytes of `text` from `at` on, as a number. The caller has checked that there are enough.
template <typename Word>
[[gnu::always_inline]] inline std::uint64_t word_at(std::string_view text, std::size_t at) {
  Word word = 0;
  std::memcpy(&word, text.data() + at, sizeof word);
  return word;
}

// For tables in memory. Unlike std::hash it is inlined, which matters for texts as short as a state's.
[[gnu::always_inline]] inline std::uint64_t quick_hash(std::string_view text) {
  const auto mix = [](std::uint64_t word) {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    word *= kGoldenRatio;
    return word ^ word >> 32U;
  };
  std::uint64_t hash = mix(text.size());
  if (text.size() >= 8) {
    for (std::size_t at = 0; at + 8 < text.size(); at += 8) hash = mix(hash ^ word_at<std::uint64_t>(text, at));
    hash = mix(hash ^ word_at<std::uint64_t>(text, text.size() - 8));
  } else if (text.size() >= 4) {
    hash = mix(hash ^ (word_at<std::uint32_t>(text, 0) << 32U | word_at<std::uint32_t>(text, text.size() - 4)));
  } else {
    for (const char c : text) hash = mix(hash ^ static_cast<unsigned char>(c));
  }
  return mix(hash);
}

// Compares as == does, but without a call.
[[gnu::always_inline]] inline bool is_same_text(std::string_view one, std::string_view other) {
  const std::size_t size = one.size();
  if (size != other.size()) return false;
  if (size >= 8) {
    std::uint64_t difference = word_at<std::uint64_t>(one, size - 8) ^ word_at<std::uint64_t>(other, size - 8);
    for (std::size_t at = 0; at + 8 < size && difference == 0; at += 8) {
      difference = word_at<std::uint64_t>(one, at) ^ word_at<std::uint64_t>(other, at);
    }
    return difference == 0;
  }
  if (size >= 4) {
    return word_at<std::uint32_t>(one, 0) == word_at<std::uint32_t>(other, 0) &&
           word_at<std::uint32_t>(one, size - 4) == word_at<std::uint32_t>(other, size - 4);
  }
  return size == 0 || (one[0] == other[0] && one[size / 2] == other[size / 2] && one[size - 1] == other[size - 1]);
}

}  // namespace tfkeep
