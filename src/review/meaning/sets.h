#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/result.h"

// Which lists of a resource are sets. A plan and a state write both alike, and only the provider's schema tells.
//
// A table has a line for each type of resource: the type, and then its sets. A set is known by its own name, or by its
// path after a dot if a list of that type has the same name.
namespace tfkeep::review {

// Of every provider in the output of `providers schema -json`.
Result<std::string> table_of_sets(std::string_view schemas);

// Gives the table of the installed provider with this address, or nothing if it cannot.
using AskForSets = std::function<std::optional<std::string>(std::string_view provider)>;

class Sets {
 public:
  explicit Sets(AskForSets ask = {}) : ask_(std::move(ask)) {}

  // Asking is slow, so it is left to the caller, and happens at most once for a provider.
  bool may_ask_about(std::string_view provider) const;
  void ask_about(std::string_view provider);

  // By the provider's answer, or else by the built-in table.
  bool contains(std::string_view provider, std::string_view type, std::string_view path);

 private:
  AskForSets ask_;
  std::map<std::string, std::optional<std::string>, std::less<>> tables_;             // By provider.
  std::map<std::string, std::set<std::string_view, std::less<>>, std::less<>> rows_;  // By type.
};

}  // namespace tfkeep::review
