#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "json/field.h"
#include "review/plan/documents.h"
#include "secrets/finder.h"

namespace tfkeep::review {

// What is secret in some plans or states, and in the documents that their strings hold. They must outlive it.
// First mark what is known and `search` the rest, in all of them. Then ask.
class Sensitivity {
 public:
  // A document in a string in a document is read this many levels down. Below that it is text.
  static constexpr int kMaxEmbedding = 4;

  // `stand_in` takes the place of a secret.
  explicit Sensitivity(std::string_view stand_in) : stand_in_(stand_in) {}

  secrets::Finder& finder() { return finder_; }
  std::string_view stand_in() const { return stand_in_; }

  // Decoding YAML is slow, so a value that will not be shown is searched with kJsonOnly.
  enum class Reading : std::uint8_t { kJsonOnly, kEveryDocument };
  // `name` is what `value` itself is called.
  void search(json::Field value, std::string_view name, Reading reading);

  std::optional<secrets::Reason> why(json::Value value);
  std::optional<secrets::Reason> why(std::string_view text);

  // The document in `string`; null if it holds none.
  const Decoded* embedded(json::Value string) const;

 private:
  struct Known {
    std::unique_ptr<Decoded> decoded;
    std::optional<Reading> searched_with;
  };

  void search(json::Value value, std::string_view name, Reading reading, int embedding, std::size_t* budget);

  std::string_view stand_in_;
  secrets::Finder finder_{secrets::Finder::Grain::kPart};
  secrets::Names names_;
  secrets::Memo<std::optional<secrets::Reason>> copies_;
  secrets::Memo<std::optional<secrets::Reason>> texts_;
  std::unordered_map<std::string_view, Known> by_text_;
  std::unordered_map<const char*, const Decoded*> by_place_;  // By where the string is written.
};

}  // namespace tfkeep::review
