#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// Lining up two sequences, in time close to linear in their length.
namespace tfkeep::review {

// Positions in the earlier sequence and in the later one.
struct Pair {
  std::size_t before = 0;
  std::size_t after = 0;

  auto operator<=>(const Pair&) const = default;
};

// Equal items in the same order on both sides: as many as there can be, unless both are long and much has changed.
std::vector<Pair> common_subsequence(std::span<const std::uint64_t> before, std::span<const std::uint64_t> after);

// The first copy of each item with its first copy on the other side, the second with the second, and so on.
std::vector<Pair> pair_copies(std::span<const std::uint64_t> before, std::span<const std::uint64_t> after);

// The most pairs that keep their order. `pairs` and the result are sorted.
std::vector<Pair> longest_in_order(std::span<const Pair> pairs);

}  // namespace tfkeep::review
