#pragma once

#include <cstdint>

#include "review/plan/members.h"
#include "review/plan/sensitivity.h"
#include "review/plan/value.h"

namespace tfkeep::review {

// Where an object stands, which says whether its keys are a schema's or may be someone's data.
enum class Level : std::uint8_t { kResource, kElement, kValue };
// Whether `key` is shown even if a secret has the same text.
bool is_schema_key(std::string_view key, Level level);

// Makes trees that say what in them is secret. It must not be used before `sensitivity` has searched everything.
class TreeBuilder {
 public:
  // In a state, a value of no fixed type is wrapped together with that type.
  enum class Source : std::uint8_t { kPlan, kState };
  TreeBuilder(Sensitivity& sensitivity, Source source) : sensitivity_(sensitivity), source_(source) {}

  // Joins `value` with its mirror in `after_unknown`. An absent value is null.
  Value build(json::Field value, json::Field unknown = {}, Level level = Level::kValue) const;

 private:
  void add_members(Value& map, json::Value value, json::Field unknown, Level level) const;
  void add_elements(Value& list, json::Value value, json::Field unknown) const;
  void add_contents(Value& string, json::Value value) const;
  void add_document(Value& string, const Decoded& decoded) const;

  Sensitivity& sensitivity_;
  Source source_;
};

}  // namespace tfkeep::review
