#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

// Sees through the encodings that carry a secret from one value into another.
namespace tfkeep::secrets {

// Decoding a text may produce this many bytes for each of its own, and kDecodingAllowance more.
inline constexpr std::size_t kMaxExpansion = 64;
inline constexpr std::size_t kDecodingAllowance = 4096;

struct Decoding {
  // Shorter results of base64 and hex are of no interest. At least 1.
  std::size_t shortest = 1;
  // Whether to decode base64 and hex from every starting point, and keep binary results. Otherwise only what starts
  // like text or gzip is kept, which is enough to read names and much cheaper.
  bool exhaustive = false;
};

// Calls `visit` with `text`, then with whatever comes of undoing JSON escapes, percent escapes, base64, hex and gzip
// in any part of it, layer upon layer. Returns false if it stopped at the limit above, with forms unseen.
[[nodiscard]] bool for_each_form(std::string_view text, Decoding decoding,
                                 const std::function<void(std::string_view)>& visit);

// What `bytes` hold, if they are one whole gzip stream of at most `limit` bytes.
std::optional<std::string> gunzip_whole(std::string_view bytes, std::size_t limit);

// `digits` are of either base64 alphabet, without padding. Bits left over are dropped.
std::string decode_base64(std::string_view digits);

}  // namespace tfkeep::secrets
