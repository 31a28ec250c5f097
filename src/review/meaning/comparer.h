#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "review/diff/diff.h"
#include "review/meaning/equivalences.h"
#include "review/meaning/sets.h"
#include "review/plan/plan.h"

namespace tfkeep::review {

// Finds what changes in a resource or an output, and sets aside what means the same. For one thread at a time.
class Comparer {
 public:
  Comparer(DiffOptions options, AskForSets ask) : options_(options), sets_(std::move(ask)) {}

  // Marks in `subject` what its values mean. The result points into it.
  Diff changes_of(Subject& subject);

  // Whether the provider computes this attribute from others.
  bool is_computed(std::string_view type, std::string_view attribute) { return computing(type, attribute) != nullptr; }

 private:
  using Entries = std::vector<const Equivalence*>;
  struct OfType {
    Entries all;
    std::unordered_map<std::string, Entries> by_path;
  };
  class Marker;

  const Entries& entries_at(std::string_view type, const std::string& path);
  const Equivalence* computing(std::string_view type, std::string_view attribute);
  void mark(Subject& subject);
  void set_echoes_aside(const Subject& subject, Diff& changes);

  DiffOptions options_;
  Sets sets_;
  std::map<std::string, OfType, std::less<>> by_type_;
};

}  // namespace tfkeep::review
