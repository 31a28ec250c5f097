#include "server/runs/stages.h"

#include <algorithm>

namespace tfkeep::server {
namespace {

using enum Status;
using enum Step;

struct Transition {
  Status from;
  Step step;
  Status to;
};

// Besides these, any run that is not over can be canceled or can fail.
constexpr auto kTransitions = std::to_array<Transition>({
    {kPending, kStart, kPlanQueued},
    {kPlanQueued, kClaim, kPlanning},
    {kPlanning, kPutBack, kPlanQueued},
    {kPlanning, kAsk, kPlanned},
    {kPlanning, kSave, kPlannedAndSaved},
    {kPlanning, kFinish, kPlannedAndFinished},
    {kPlanned, kConfirm, kConfirmed},
    {kPlanned, kDiscard, kDiscarded},
    {kPlannedAndSaved, kConfirm, kConfirmed},
    {kPlannedAndSaved, kDiscard, kDiscarded},
    {kConfirmed, kStart, kApplyQueued},
    {kApplyQueued, kHoldBack, kConfirmed},
    {kApplyQueued, kClaim, kApplying},
    {kApplying, kPutBack, kConfirmed},
    {kApplying, kFinish, kApplied},
});

std::optional<Status> status_after(const Run& run, Step step) {
  if (run.is_over()) return std::nullopt;
  if (step == kCancel || step == kFail) return step == kCancel ? kCanceled : kErrored;
  const auto* const found = std::ranges::find_if(
      kTransitions, [&](const Transition& one) { return one.from == run.status && one.step == step; });
  return found == kTransitions.end() ? std::nullopt : std::optional(found->to);
}

}  // namespace

std::optional<Stage> find_stage(std::string_view name) {
  const auto* const found = std::ranges::find(kStages, name, &Stage::name);
  return found == kStages.end() ? std::nullopt : std::optional(*found);
}

const Stage& stage_of(const Run& run) { return run.has_open_plan() ? kStages.back() : kStages.front(); }

bool can_take(const Run& run, Step step) { return status_after(run, step).has_value(); }

void take(Run& run, Step step, Time now) {
  const std::optional<Status> next = status_after(run, step);
  if (!next) return;
  run.status = *next;
  run.changed = now;
  for (const Stage& stage : kStages) {
    Phase& phase = run.*stage.progress;
    if (run.status == stage.waiting) phase.status = "pending";
    if (run.status == stage.queued) phase.status = "queued";
    if (run.status == stage.working) phase.status = "running";
    if (run.is_over() && !phase.is_over()) phase.status = "unreachable";  // The CLI polls until every phase is over.
  }
}

}  // namespace tfkeep::server
