#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <string>
#include <string_view>

#include "base/hash.h"
#include "index/facts.h"

namespace tfkeep::index {

struct TextHash {
  using is_transparent = void;  // NOLINT(readability-identifier-naming): the containers look for this name.
  std::size_t operator()(std::string_view text) const { return quick_hash(text); }
};
template <typename Key, typename Value>
using ByText = boost::unordered_flat_map<Key, Value, TextHash, std::equal_to<>>;

// Takes the rows of an object, and then the object. They must come in the order of their addresses.
class FactsBuilder {
 public:
  Facts::Text text(std::string_view text) {
    if (const auto known = ids_.find(text); known != ids_.end()) return known->second;
    return ids_.emplace(text, facts_.add_text(text)).first->second;
  }
  // Quicker, for a text that is not likely to have been given before.
  Facts::Text new_text(std::string_view text) { return facts_.add_text(text); }

  void add(Facts::Attribute attribute) { facts_.attributes_.push_back(attribute); }
  void add(Facts::Secret secret) { facts_.secrets_.push_back(secret); }
  void add_dependency(Facts::Text address) { facts_.dependencies_.push_back(address); }
  void add(Facts::Object object) {
    object.attributes_end = static_cast<std::uint32_t>(facts_.attributes_.size());
    object.dependencies_end = static_cast<std::uint32_t>(facts_.dependencies_.size());
    object.secrets_end = static_cast<std::uint32_t>(facts_.secrets_.size());
    facts_.objects_.push_back(object);
  }
  // With its rows. The paths in `shown` get those values, and are no longer secrets.
  void copy(const Facts& from, const Facts::Object& object, const std::map<Facts::Text, std::string_view>& shown = {});

  Facts finish() && { return std::move(facts_); }

 private:
  Facts facts_;
  ByText<std::string, Facts::Text> ids_;
};

}  // namespace tfkeep::index
