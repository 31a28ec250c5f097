#include "review/plan/sensitivity.h"

#include "secrets/scan/decode.h"

namespace tfkeep::review {

void Sensitivity::search(json::Field value, std::string_view name, Reading reading) {
  if (value) search(*value, name, reading, 0, nullptr);
}

// A document is searched value by value, so that one secret in it does not hide the rest.
// All the documents inside one string share its `budget`.
void Sensitivity::search(json::Value value, std::string_view name, Reading reading, int embedding,
                         std::size_t* budget) {
  names_.for_each_text(value, name, [&](json::Value string, bool named) {
    if (named) finder_.mark(string, secrets::Reason::kNamed);
    const std::string_view text = string.text();
    const bool is_tried =
        embedding < kMaxEmbedding && (reading == Reading::kJsonOnly ? may_hold_json(text) : may_hold_document(text));
    std::size_t own_budget = (text.size() * secrets::kMaxExpansion) + secrets::kDecodingAllowance;
    std::size_t& left = budget == nullptr ? own_budget : *budget;
    Known* known = nullptr;
    if (is_tried) {
      const auto [place, is_new] = by_text_.try_emplace(text);
      known = &place->second;
      if (is_new) known->decoded = decode(text, left);
    }
    if (known == nullptr || !known->decoded) {
      finder_.search(string, {});
      return;
    }
    by_place_.emplace(string.raw().data(), known->decoded.get());
    if (finder_.is_wholly_marked(string) || known->searched_with >= reading) return;
    known->searched_with = reading;
    search(known->decoded->document->root(), {}, reading, embedding + 1, &left);
  });
}

std::optional<secrets::Reason> Sensitivity::why(json::Value value) {
  const auto ask = [&] { return finder_.why(value); };
  return finder_.is_marked(value) || !value.is(json::Kind::kString) ? ask() : copies_.get(value.text(), ask);
}

std::optional<secrets::Reason> Sensitivity::why(std::string_view text) {
  return texts_.get(text, [&] { return finder_.why(text); });
}

const Decoded* Sensitivity::embedded(json::Value string) const {
  const auto found = string.is(json::Kind::kString) ? by_place_.find(string.raw().data()) : by_place_.end();
  return found == by_place_.end() ? nullptr : found->second;
}

}  // namespace tfkeep::review
