#include "server/runs/queue_rules.h"

#include <algorithm>
#include <format>

#include "review/report.h"
#include "server/runs/stages.h"

namespace tfkeep::server {
namespace {

using enum Status;
using enum Step;
using Kind = Run::Kind;

constexpr std::string_view kStale = "the state has changed since this plan was made; plan again";
constexpr int kMaxPlanAttempts = 3;
constexpr Duration kLongestWait = 24h;
constexpr Duration kLongestSaved = std::chrono::days(7);

Phase& current_phase(Run& run) { return run.*stage_of(run).progress; }

void end(Run& run, Step step, std::string_view why, Time now) {
  Phase& phase = current_phase(run);
  if (!why.empty()) phase.note(why);
  if (step == kFail) phase.status = "errored";
  if (step == kCancel) phase.status = "canceled";
  take(run, step, now);
}

// The CLI exits with 0 after a discard, so a run whose user has said yes must end in another way.
void drop(Run& run, std::string_view why, Time now) { end(run, can_take(run, kDiscard) ? kDiscard : kFail, why, now); }

std::unexpected<Error> fail_cannot(const Run& run, std::string_view verb) {
  if (run.is_from_later_release()) {
    return fail(Code::kConflict,
                std::format("{} cannot be {} here: a later release of tfkeep has it in hand", run.id, verb),
                "Use an upgraded server, or upgrade this one.");
  }
  return fail(Code::kConflict,
              std::format("{} cannot be {}: its status is {}", run.id, verb, Message(run.status).get<std::string>()),
              "Look at the run again: someone else may have acted on it.");
}

// A CLI exits with 0 after a cancel, which would hide that the job did not get done.
void end_as_asked(Run& run, std::string_view why, Time now) {
  const std::string_view reason =
      run.is_out_of_time ? "this job was stopped, because it ran for longer than the workspace's job-timeout" : why;
  end(run, run.is_cancel_wanted && !run.is_out_of_time ? kCancel : kFail, reason, now);
}

void note_need_of_approval(Run& run, Phase& phase) {
  phase.note(std::format("this plan is {}, so it will wait for an admin: tfkeep admin run approve {}",
                         run.planned.verdict, run.id));
}

bool is_stricter(std::string_view threshold, std::string_view than) {
  return review::parse_verdict(threshold).value_or(review::Verdict::kMajor) <
         review::parse_verdict(than).value_or(review::Verdict::kMajor);
}

void give_up_on_agent(Run& run, std::string_view why, Step ending, Time now) {
  if (run.status == kApplying) {
    end(run, ending,
        std::format(
            "{}, so the state may lack some of this apply. The workspace stays locked until the agent hands its "
            "state over, or an admin force-unlocks it.",
            why),
        now);
  } else if (run.is_cancel_wanted || run.attempt.count >= kMaxPlanAttempts) {
    end_as_asked(run, why, now);
  } else {
    run.plan.note(std::format("{}; the plan starts again", why));
    take(run, kPutBack, now);
  }
}

// The facts may be older than the run, so a lower number means nothing.
bool has_state_changed(const Run& run, const Facts& facts) {
  return facts.version >= run.base && !run.base_id().is({facts.version, facts.version_mac});
}

bool is_stale(const Run& run, const Facts& facts) { return run.is_waiting_to_apply() && has_state_changed(run, facts); }

void end_if_hopeless(Run& run, const Facts& facts) {
  if (run.is_over() || run.is_from_later_release()) return;
  if (run.is_working()) {
    if (!run.is_cancel_wanted && facts.now - run.changed > facts.job_timeout)
      run.is_cancel_wanted = run.is_out_of_time = true;
    if (std::chrono::abs(facts.now - run.attempt.seen) <= facts.agent_timeout) return;
    give_up_on_agent(run, std::format("the agent {} has stopped answering", run.attempt.agent), kFail, facts.now);
  } else if (is_stale(run, facts)) {
    drop(run, kStale, facts.now);
  } else if (facts.is_clock_settled &&
             facts.now - run.changed > (run.status == kPlannedAndSaved ? kLongestSaved : kLongestWait)) {
    drop(run, "this run has waited too long; plan again", facts.now);
  }
}

bool may_start(const Queue& queue, const Run& run, const Facts& facts) {
  if (run.is_from_later_release()) return false;
  if (run.status == kPending && run.kind == Kind::kPlanOnly) return true;
  if (facts.is_locked || run.awaits_approval()) return false;
  return run_ahead_of(queue, run) == nullptr;
}

// The runs that were ahead of a triggered one may have applied newer files, whose work older ones would undo.
void take_latest_configuration(const Queue& queue, Run& run, const Facts& facts) {
  if (queue.applied.configuration.empty()) {
    end(run, kCancel, "the workspace has been destroyed since this run was triggered", facts.now);
    return;
  }
  std::tie(run.configuration, run.request) = std::tie(queue.applied.configuration, queue.applied.request);
  const bool is_written_since = queue.applied.version != 0 && facts.version > queue.applied.version;
  if ((queue.last_apply.failed_run.empty() && !is_written_since) || run.confirmer.empty()) return;
  run.confirmer.clear();
  run.plan.note(
      std::format("{}, and these older files could undo that work, so this run will wait for a yes",
                  is_written_since ? "the state has changed since the last whole apply" : "the last apply has failed"));
}

void note_ending(Queue& queue, const Run& run) {
  if (run.kind == Kind::kDriftCheck && run.status == kErrored) queue.drift.failed_run = run.id;
  const bool has_succeeded = run.status == kApplied || (run.kind == Kind::kApply && run.status == kPlannedAndFinished);
  if (run.may_be_applied() && !run.refresh_only && (has_succeeded || run.status == kErrored) &&
      run.changed >= queue.last_apply.ended)
    queue.last_apply = {run.changed, has_succeeded ? "" : run.id};
}

void remember_as_applied(Queue& queue, const Run& run, const Facts& facts) {
  queue.applied = run.is_destroy ? Applied() : Applied{run.configuration, run.request, facts.version};
  if (!run.refresh_only && std::exchange(queue.drift.is_drifted, false)) queue.drift.was_applied_over = true;
}

// What such a check finds may be an apply's doing, or the difference from an older configuration.
bool is_overtaken(const Queue& queue, const Run& check, const Facts& facts) {
  return has_state_changed(check, facts) || facts.is_locked || queue.applied.request != check.request;
}

void finish_plan(Queue& queue, Run& run, const Facts& facts) {
  const Time now = facts.now;
  if (run.kind == Kind::kDriftCheck) queue.drift = {queue.drift.started, now, run.id, run.planned.has_changes};
  run.plan.status = "finished";
  if (!run.may_be_applied() || !run.planned.has_changes) {
    if (run.kind == Kind::kApply) remember_as_applied(queue, run, facts);
    take(run, kFinish, now);
    return;
  }
  take(run, run.kind == Kind::kSavedPlan ? kSave : kAsk, now);
  if (!run.confirmer.empty()) take(run, kConfirm, now);
  if (run.awaits_approval()) note_need_of_approval(run, run.plan);
}

}  // namespace

Run* Queue::find(std::string_view id) {
  const auto found = std::ranges::find(runs, id, &Run::id);
  return found == runs.end() ? nullptr : &*found;
}

const Run* run_ahead_of(const Queue& queue, const Run& run) {
  const auto found = std::ranges::find_if(queue.runs, [&](const Run& other) {
    const bool is_about_to_write =
        other.status == kApplyQueued || other.status == kApplying || other.status == kUnknown;
    const bool is_ahead = &other < &run && other.kind == Kind::kApply && !other.is_over();
    return is_about_to_write || (run.status == kPending && run.kind == Kind::kApply && is_ahead);
  });
  return found == queue.runs.end() ? nullptr : &*found;
}

void apply_settings(Queue& queue, const Facts& facts) {
  for (Run& run : queue.runs) {
    if (run.status == kApplying || run.is_over() || run.is_from_later_release()) continue;
    if (run.is_destroy && !facts.allows_destroy && !run.is_working()) {
      drop(run, "the workspace no longer allows a destroy", facts.now);
    } else if (is_stricter(facts.approval_above, run.approval_above)) {
      Run held = run;
      held.approval_above = facts.approval_above;
      held.changed = facts.now;
      take(held, kHoldBack, facts.now);
      if (held.awaits_approval() && !run.awaits_approval()) {
        run = held;
        note_need_of_approval(run, run.apply);
      }
      run.approval_above = facts.approval_above;
    }
  }
}

void advance(Queue& queue, const Facts& facts) {
  for (Run& run : queue.runs) {
    end_if_hopeless(run, facts);
    note_ending(queue, run);
  }
  for (const Stage& stage : kStages | std::views::reverse) {
    for (Run& run : queue.runs) {
      if (run.status != stage.waiting || !may_start(queue, run, facts)) continue;
      if (run.status == kPending && !run.triggered_by.empty()) take_latest_configuration(queue, run, facts);
      take(run, kStart, facts.now);
    }
  }
}

Result<> confirm(Run& run, const std::string& who, bool is_admin, const Facts& facts) {
  const bool is_confirmed = (run.has_open_plan() && !run.awaits_confirmation()) || run.status == kApplied;
  if (run.is_from_later_release()) return fail_cannot(run, "applied");
  if (is_stale(run, facts) || (run.status == kDiscarded && has_state_changed(run, facts))) {
    return fail(Code::kConflict, "the state has changed since this plan was made", "Plan again.");
  }
  if (!is_confirmed && !can_take(run, kConfirm)) return fail_cannot(run, "applied");
  if (is_admin && run.awaits_approval()) run.approver = who;
  if (is_confirmed) return {};
  run.confirmer = who;
  take(run, kConfirm, facts.now);
  return {};
}

Result<> discard(Run& run, std::string_view who, Time now) {
  if (run.status == kDiscarded) return {};
  if (run.status == kPending || run.status == kConfirmed) return cancel(run, who, /*force=*/false, now);
  if (!can_take(run, kDiscard) || run.is_from_later_release()) return fail_cannot(run, "discarded");
  run.stopper = who;
  drop(run, std::format("discarded by {}", who), now);
  return {};
}

Result<> cancel(Run& run, std::string_view who, bool force, Time now) {
  if (run.is_over()) return run.status == kCanceled ? Result<>{} : fail_cannot(run, "canceled");
  if (run.is_from_later_release()) return fail_cannot(run, "canceled");
  run.is_cancel_wanted = true;
  if (run.stopper.empty()) run.stopper = who;
  const std::string why = std::format("canceled by {}", who);
  if (!run.is_working()) {
    end(run, kCancel, why, now);
  } else if (force) {
    give_up_on_agent(run, why + " without waiting for the agent", kCancel, now);
  }
  return {};
}

Result<> claim(Run& run, const api::Claim& claim, const Facts& facts) {
  if (is_at_work(run, claim.attempt)) return {};
  const Stage& stage = stage_of(run);
  const bool is_repeat = std::ranges::contains(run.plan.log, claim.attempt, &LogPart::attempt);
  if (stage.name != claim.offer.phase || !can_take(run, kClaim) || is_stale(run, facts) || is_repeat ||
      run.is_from_later_release()) {
    return fail_cannot(run, "claimed");
  }
  if (!run.has_open_plan()) std::tie(run.base, run.base_mac) = std::tie(facts.version, facts.version_mac);
  run.attempt = {.id = claim.attempt, .agent = claim.agent, .seen = facts.now, .count = run.attempt.count + 1};
  current_phase(run).log.push_back({.attempt = claim.attempt});
  take(run, kClaim, facts.now);
  return {};
}

void put_back(Run& run, Time now) {
  run.apply.log.pop_back();
  run.attempt.id.clear();
  take(run, kPutBack, now);
  if (run.is_cancel_wanted) end(run, kCancel, "canceled", now);
}

bool is_at_work(const Run& run, std::string_view attempt) { return run.is_working() && run.attempt.id == attempt; }

void finish(Queue& queue, Run& run, const api::Outcome& outcome, const Facts& facts) {
  const Time now = facts.now;
  if (outcome.ending == api::Ending::kAbandoned) {
    give_up_on_agent(run, std::format("the agent {} had to stop", run.attempt.agent), kFail, now);
  } else if (run.status == kApplying && outcome.ending == api::Ending::kSucceeded) {
    run.apply.status = "finished";
    remember_as_applied(queue, run, facts);
    take(run, kFinish, now);
  } else if (run.is_cancel_wanted || outcome.ending == api::Ending::kFailed) {
    end_as_asked(run, "", now);
  } else if (run.kind == Kind::kDriftCheck && is_overtaken(queue, run, facts)) {
    queue.drift.started = {};
    end(run, kCancel, "the workspace was in use during this check, so it will be made again", now);
  } else {
    run.planned = outcome.planned;
    finish_plan(queue, run, facts);
    // Not discarded, because a CLI that has had no chance to ask would exit with 0.
    if (is_stale(run, facts)) {
      run.plan.note(kStale);
      end(run, kFail, "", now);
    }
  }
}

void end_after_restore(Run& run, Time now) {
  if (run.is_over()) return;
  drop(run, "the server has been restored from a backup, and cannot tell what became of this run; plan again", now);
}

void end_in_error(Run& run, std::string_view why, Time now) { end(run, kFail, why, now); }

}  // namespace tfkeep::server
