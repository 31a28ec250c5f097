#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "secrets/reason.h"

namespace tfkeep::secrets {

// Byte strings to look for, all at once, in time that does not grow with their number. For one thread at a time.
//
// Short ones occur by chance, so how a needle matches depends on its length:
//   1 to 3 bytes   only the whole text
//   4 or 5         anywhere but inside a longer word or number
//   6 to 64        anywhere
//   more           wherever its middle 64 bytes are
class Needles {
 public:
  static constexpr std::size_t kShortestInText = 4;
  static constexpr std::size_t kLongest = 64;

  // Adding a needle again keeps the first reason.
  void add(std::string_view needle, Reason reason);

  // The reason of some needle that is in `text`.
  std::optional<Reason> find_in(std::string_view text) const;
  // Calls `visit` with each part of `text` that is a needle.
  void for_each_in(std::string_view text, const std::function<void(std::string_view)>& visit) const;

  // No text shorter than this has a needle as a part of it.
  std::size_t shortest() const { return shortest_; }

 private:
  static constexpr std::size_t kShortestInWord = 6;

  struct Needle {
    std::size_t offset;  // In `bytes_`.
    std::uint32_t hash;
    std::uint8_t size;
    Reason reason;
  };
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t number = 0;  // One more than a position in `needles_`, or zero.
  };
  // Made when it is first needed, by when its size is usually known. Each vector is a power of two long.
  struct Index {
    std::vector<Slot> table;  // Open addressing.
    // These two are about the needles whose first four bytes hash to one place.
    std::vector<std::uint32_t> tags;     // Two bits for each, chosen by more of that hash.
    std::vector<std::uint64_t> lengths;  // Bit N is set if one has N + 1 bytes.
    std::size_t count = 0;               // Of the needles that are in it.
  };

  std::string_view bytes_of(const Needle& needle) const { return {&bytes_[needle.offset], needle.size}; }
  // The place in the table that has `bytes`, or else the free one where they belong.
  std::size_t place_of(std::string_view bytes, std::uint32_t hash) const;
  void update_index() const;
  // The reason of the first needle that `accepts`.
  std::optional<Reason> scan(std::string_view text, auto accepts) const;
  std::optional<Reason> find(std::string_view candidate) const;

  // A large state has tens of thousands of needles, so none has an allocation of its own.
  std::string bytes_;
  std::vector<Needle> needles_;
  mutable Index index_;
  std::size_t shortest_ = kLongest;
};

}  // namespace tfkeep::secrets
