#pragma once

#include <span>
#include <string_view>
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

Judgement judge_resource(const Subject& resource, std::span<const Edit> edits, std::span<const Rule> rules);
Judgement judge_output(const Subject& output);

}  // namespace tfkeep::review
