#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "json/field.h"

namespace tfkeep::review {

// The elements of an array; none for anything else.
inline std::vector<json::Value> elements(json::Field array) {
  if (!array || !array->is(json::Kind::kArray)) return {};
  return {array->begin(), array->end()};
}

// The members of an object in the order of their keys, for many look-ups; none for anything else.
class Members {
 public:
  explicit Members(json::Field object) {
    if (!object || !object->is(json::Kind::kObject)) return;
    members_.assign(object->begin(), object->end());
    if (!std::ranges::is_sorted(members_, {}, &json::Value::key)) {
      std::ranges::stable_sort(members_, {}, &json::Value::key);
    }
  }

  // A member that is null is found, too.
  std::optional<json::Value> find(std::string_view name) const {
    const auto found = std::ranges::lower_bound(members_, name, {}, &json::Value::key);
    return found != members_.end() && found->key() == name ? std::optional(*found) : std::nullopt;
  }
  bool has_duplicate() const { return std::ranges::adjacent_find(members_, {}, &json::Value::key) != members_.end(); }

  auto begin() const { return members_.begin(); }
  auto end() const { return members_.end(); }

 private:
  std::vector<json::Value> members_;
};

}  // namespace tfkeep::review
