#include "secrets/scan/needles.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/hash.h"
#include "secrets/scan/characters.h"

namespace tfkeep::secrets {
namespace {

bool is_inside_word(std::string_view text, std::size_t start, std::size_t end) {
  return (start > 0 && kAlphanumeric(text[start - 1])) || (end < text.size() && kAlphanumeric(text[end]));
}

std::uint32_t hash_of(std::string_view bytes) { return static_cast<std::uint32_t>(quick_hash(bytes)); }

struct Start {
  std::size_t place;
  std::uint32_t tag;
};

// `places` is a power of two.
Start hash_start(const char* start, std::size_t places) {
  std::uint32_t bytes = 0;
  static_assert(sizeof bytes == Needles::kShortestInText);
  std::memcpy(&bytes, start, sizeof bytes);
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const std::uint64_t hash = bytes * kGoldenRatio;
  return {.place = (hash >> 32U) & (places - 1), .tag = 1U << (hash >> 59U) | 1U << (hash >> 54U & 31U)};
}

}  // namespace

void Needles::add(std::string_view needle, Reason reason) {
  if (needle.empty()) return;
  // The ends of a long secret are often a header and a footer that it shares with harmless text.
  if (needle.size() > kLongest) needle = needle.substr((needle.size() - kLongest) / 2, kLongest);
  needles_.push_back({.offset = bytes_.size(),
                      .hash = hash_of(needle),
                      .size = static_cast<std::uint8_t>(needle.size()),
                      .reason = reason});
  bytes_ += needle;
  if (needle.size() >= kShortestInText) shortest_ = std::min(shortest_, needle.size());
}

std::optional<Reason> Needles::scan(std::string_view text, auto accepts) const {
  if (needles_.empty()) return std::nullopt;
  if (index_.count < needles_.size()) update_index();
  if (text.size() < kShortestInText) {
    const std::optional<Reason> reason = find(text);
    return reason && accepts(text) ? reason : std::nullopt;
  }
  const std::span<const std::uint32_t> tags = index_.tags;
  for (std::size_t start = 0; start + shortest_ <= text.size(); ++start) {
    const auto [place, tag] = hash_start(text.data() + start, tags.size());
    if ((tags[place] & tag) != tag) continue;
    for (std::uint64_t lengths = index_.lengths[place]; lengths != 0; lengths &= lengths - 1) {
      const std::size_t length = static_cast<std::size_t>(std::countr_zero(lengths)) + 1;
      if (start + length > text.size()) break;
      if (length < kShortestInWord && is_inside_word(text, start, start + length)) continue;
      const std::string_view candidate = text.substr(start, length);
      if (const std::optional<Reason> reason = find(candidate); reason && accepts(candidate)) return reason;
    }
  }
  return std::nullopt;
}

std::optional<Reason> Needles::find_in(std::string_view text) const {
  return scan(text, [](std::string_view /*found*/) { return true; });
}

void Needles::for_each_in(std::string_view text, const std::function<void(std::string_view)>& visit) const {
  scan(text, [&](std::string_view found) {
    visit(found);
    return false;
  });
}

std::size_t Needles::place_of(std::string_view bytes, std::uint32_t hash) const {
  const std::size_t mask = index_.table.size() - 1;
  for (std::size_t place = hash & mask;; place = (place + 1) & mask) {
    const Slot slot = index_.table[place];
    if (slot.number == 0 || (slot.hash == hash && bytes_of(needles_[slot.number - 1]) == bytes)) return place;
  }
}

void Needles::update_index() const {
  if (const std::size_t size = std::bit_ceil((needles_.size() * 3 / 2) + 256); size > index_.table.size()) {
    index_ = {std::vector<Slot>(size), std::vector<std::uint32_t>(size / 2), std::vector<std::uint64_t>(size / 2)};
  }
  while (index_.count < needles_.size()) {
    const Needle& needle = needles_[index_.count++];
    Slot& slot = index_.table[place_of(bytes_of(needle), needle.hash)];
    if (slot.number == 0) slot = {.hash = needle.hash, .number = static_cast<std::uint32_t>(index_.count)};
    if (needle.size < kShortestInText) continue;
    const auto [place, tag] = hash_start(&bytes_[needle.offset], index_.tags.size());
    index_.tags[place] |= tag;
    index_.lengths[place] |= std::uint64_t{1} << (needle.size - 1U);
  }
}

std::optional<Reason> Needles::find(std::string_view candidate) const {
  const std::uint32_t number = index_.table[place_of(candidate, hash_of(candidate))].number;
  return number == 0 ? std::nullopt : std::optional(needles_[number - 1].reason);
}

}  // namespace tfkeep::secrets
