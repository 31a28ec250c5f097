#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.h"
#include "json/reader.h"

namespace tfkeep::secrets {

// Remembers recent answers to one question about texts, in bounded memory. A state repeats most of its keys and values.
// With std::string_view as `Kept` it copies nothing, and the texts must outlive it.
template <typename Answer, typename Kept = std::string>
class Memo {
 public:
  // What `ask()` returned for this very text before, or returns now. It may be asked again at any time.
  Answer get(std::string_view text, auto ask) {
    if (text.size() > kLongest) return ask();
    const auto hash = static_cast<std::uint32_t>(quick_hash(text));
    Slot& slot = slots_[hash % kSlots];
    if (slot.hash == hash && slot.answer && is_same_text(slot.text, text)) return *slot.answer;
    const Answer answer = ask();
    slot.text = text;
    slot.hash = hash;
    slot.answer.emplace(answer);
    return answer;
  }

 private:
  static constexpr std::size_t kSlots = 1024;
  static constexpr std::size_t kLongest = 4096;

  struct Slot {
    Kept text;
    std::uint32_t hash = 0;
    std::optional<Answer> answer;
  };

  std::vector<Slot> slots_ = std::vector<Slot>(kSlots);
};

// A memo for the keys of members, which it knows by their address. Their documents must outlive it.
template <typename Answer>
class KeyMemo {
 public:
  Answer get(json::Value member, auto ask) {
    const std::string_view key = member.key();
    Slot& slot = slots_[std::bit_cast<std::uintptr_t>(key.data()) / 4 % kSlots];
    if (slot.key.data() != key.data() || slot.key.size() != key.size()) slot = {key, ask(key)};
    return slot.answer;
  }

 private:
  static constexpr std::size_t kSlots = 2048;

  struct Slot {
    std::string_view key;
    Answer answer{};
  };

  std::vector<Slot> slots_ = std::vector<Slot>(kSlots);
};

// The texts met lately.
class Recent {
 public:
  // Notes `text`. True only if it was met before; false says nothing for sure.
  bool repeats(std::string_view text) {
    bool known = true;
    texts_.get(text, [&known] { return known = false; });
    return known;
  }

 private:
  Memo<bool> texts_;
};

}  // namespace tfkeep::secrets
