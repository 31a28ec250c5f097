#pragma once

#include <map>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "review/diff/diff.h"
#include "review/plan/plan.h"
#include "review/rules/rules.h"

namespace tfkeep::review {

struct Risk {
  const Rule* rule;
  Trail trail;  // Never leads into a secret.
};

// Borrows from the rules and the subject.
struct Judgement {
  Verdict verdict = Verdict::kNone;
  std::string_view reason;
  std::vector<Risk> risks;
};

// Remembers which rules fit each type and path, because a plan repeats them. The rules must outlive it.
class Judge {
 public:
  explicit Judge(std::span<const Rule> rules) : rules_(rules) {}

  Judgement of_resource(const Subject& resource, const Diff& changes);

  // The rules for one type of resource and one action.
  class Fitting {
   public:
    using Rules = std::vector<const Rule*>;

    explicit Fitting(Rules rules) : all_(std::move(rules)) {}
    const Rules& all() const { return all_; }
    // Those that have a path, and that it matches.
    const Rules& at(const std::string& path);

   private:
    Rules all_;
    std::unordered_map<std::string, Rules> by_path_;
  };

 private:
  std::span<const Rule> rules_;
  std::map<std::pair<std::string_view, Action>, Fitting> fitting_;
};

Judgement judge_output(const Subject& output);

}  // namespace tfkeep::review
