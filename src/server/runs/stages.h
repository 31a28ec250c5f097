#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "server/runs/run.h"

// A run is a list of stages, and a table says which step leads from one status to the next.
namespace tfkeep::server {

// A part of a run that an agent does as one job.
struct Stage {
  std::string_view name;
  Phase Run::* progress;
  Status waiting;  // For its turn.
  Status queued;   // For an agent.
  Status working;
  bool writes_state;
};

inline constexpr std::array kStages = {
    Stage{api::kPlan, &Run::plan, Status::kPending, Status::kPlanQueued, Status::kPlanning, false},
    Stage{api::kApply, &Run::apply, Status::kConfirmed, Status::kApplyQueued, Status::kApplying, true},
};

std::optional<Stage> find_stage(std::string_view name);
// The stage that a run which is not over is in, or is waiting for.
const Stage& stage_of(const Run& run);

enum class Step : std::uint8_t {
  kStart,     // The stage's turn has come.
  kClaim,     // An agent takes the stage.
  kPutBack,   // The stage is to be done again, or later.
  kHoldBack,  // The apply has come to need an admin.
  kAsk,       // The plan has changes, and waits for a yes.
  kSave,      // The plan has changes, and is kept for a later `apply`.
  kConfirm,
  kFinish,
  kDiscard,
  kCancel,
  kFail,
};

bool can_take(const Run& run, Step step);
// This is the only way in which a run's status changes. It does nothing unless the run can take the step.
void take(Run& run, Step step, Time now);

}  // namespace tfkeep::server
