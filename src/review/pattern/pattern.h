#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "review/plan/value.h"

namespace tfkeep::review {

// A regular expression that must match a whole text. One that was not given matches anything.
// It is compiled when it is first used, because most never are. Safe to use from any thread.
class Pattern {
 public:
  Pattern() = default;
  explicit Pattern(std::string expression);

  explicit operator bool() const { return lazy_ != nullptr; }
  // kInvalid if it is no regular expression. Then it matches nothing.
  Result<> check() const;
  bool matches(std::string_view text) const;
  // `text` as `form` rewrites it, where \1 is the first group; unchanged if it does not match.
  std::string rewrite(std::string_view text, std::string_view form) const;

 private:
  struct Lazy;
  std::shared_ptr<Lazy> lazy_;
};

// Each has a dotted path, and a pattern for the value there.
using Conditions = std::vector<std::pair<std::string, Pattern>>;

// The values at the dotted `path`, through any lists, in the nearest object around the trail's end that has any.
std::vector<const Value*> nodes_nearby(std::string_view path, const Value& root, const Trail& trail);
// Their texts.
std::vector<std::string_view> nearby(std::string_view path, const Value& root, const Trail& trail);
// A condition whose attribute is nowhere sees "".
bool meets(const Conditions& conditions, const Value& root, const Trail& trail);

}  // namespace tfkeep::review
