#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/runs/run.h"

// Every rule about how a run moves on, as functions of plain values. One workspace's runs are one record, so a change
// to any of them, and its effect on the others, is a single compare-and-set.
namespace tfkeep::server {

// What a drift check plans again.
struct Applied {
  std::string configuration;
  std::string request;
  std::uint64_t version = 0;  // Of the state, after that apply. Zero if it is not known.
};
TFKEEP_FIELDS(Applied, configuration, request, version)

struct Drift {
  Time started;  // The latest check.
  Time checked;  // The latest that came to a result, which follows.
  std::string run;
  bool is_drifted = false;
  std::string failed_run;         // A later check, which has failed.
  bool was_applied_over = false;  // The check found drift, and an apply has succeeded since.
};
TFKEEP_FIELDS(Drift, started, checked, run, is_drifted, failed_run, was_applied_over)

// How the latest apply came out, of those that nobody has stopped.
struct LastApply {
  Time ended;
  std::string failed_run;  // Empty if it did not fail.
};
TFKEEP_FIELDS(LastApply, ended, failed_run)

struct Queue {
  static constexpr std::size_t kMaxRuns = 50;

  std::vector<Run> runs;  // Oldest first. One that is over stays until it has been archived.
  Applied applied;
  Drift drift;
  LastApply last_apply;

  Run* find(std::string_view id);
};
TFKEEP_FIELDS(Queue, runs, applied, drift, last_apply)

// As they were just before the queue was read.
struct Facts {
  Time now;
  std::uint64_t version = 0;  // Of the state.
  bool is_locked = false;
  // An agent is lost if the time at which it was last heard from is further from `now` than this.
  Duration agent_timeout = Duration::max();
  std::string version_mac;
  bool is_clock_settled = true;
  // From the workspace's settings.
  std::string approval_above;
  bool allows_destroy = true;
  Duration job_timeout = Duration::max();
};

// Makes the settings hold for runs that were made before they changed. Comes before any other change.
void apply_settings(Queue& queue, const Facts& facts);

// Makes every change that needs no request: starts what is next, and ends what is stale, lost or forgotten.
void advance(Queue& queue, const Facts& facts);

// The run of `queue` that must end before `run`, which is in it too, can go on. Null if there is none.
const Run* run_ahead_of(const Queue& queue, const Run& run);

// Each of these is kConflict if the run is in no condition for it. Doing it again changes nothing.

// By an admin, it is also the approval.
Result<> confirm(Run& run, const std::string& who, bool is_admin, const Facts& facts);
Result<> discard(Run& run, std::string_view who, Time now);
// Without `force`, a run that an agent is working on ends when the agent says so.
Result<> cancel(Run& run, std::string_view who, bool force, Time now);

Result<> claim(Run& run, const api::Claim& claim, const Facts& facts);
// For an apply that could not take the lock, and so was never handed out.
void put_back(Run& run, Time now);
// Whether `attempt` is still the one whose work counts.
bool is_at_work(const Run& run, std::string_view attempt);
void finish(Queue& queue, Run& run, const api::Outcome& outcome, const Facts& facts);
// For a run in a store that has been restored. It may have been applied or canceled since the backup.
void end_after_restore(Run& run, Time now);
void end_in_error(Run& run, std::string_view why, Time now);

}  // namespace tfkeep::server
