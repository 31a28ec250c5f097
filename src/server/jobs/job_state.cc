// Jobs: the state that a job reads and writes.
#include <format>

#include "crypto/age.h"
#include "crypto/armor.h"
#include "protocol/api/unsaved_state.h"
#include "server/jobs/jobs.h"
#include "tfstate/document.h"

namespace tfkeep::server {
namespace {

std::uint64_t serial_of(std::string_view bytes) { return tfstate::read_stamp(bytes).serial.value_or(0); }

}  // namespace

Result<GuardedState::Contents> Jobs::read_state(const JobAccess& job) {
  const Run run = TRY(check_at_work(job.token));
  if (run.base == 0) return GuardedState::Contents();
  GuardedState state = TRY(workspaces_.state_for(job.access));
  const state::Version version = TRY(state.describe(run.base));
  if (!version.id().is(run.base_id()))
    return fail(Code::kConflict, "the state has been restored since this run began", "Plan again.");
  return state.read(version);
}

Result<bool> Jobs::write_state(const JobAccess& job, std::string_view bytes) {
  TRY(job.access.require(Role::kWrite, "writing the state"));
  GuardedState state = TRY(workspaces_.state_for(job.access));
  const state::Head head = TRY(state.head());
  // A request that was held up may arrive after a later one.
  const auto supersedes = [&](const state::Version& version) {
    return version.lock_id == job.token.run && version.serial > serial_of(bytes);
  };
  if (head.lock && head.lock->id == job.token.run && state.owns(*head.lock)) {
    if (head.current && supersedes(*head.current)) return true;
    const Result<state::Version> written = state.write(bytes, {.lock_id = job.token.run, .base = head.version_id()});
    if (failed_with(written, Code::kConflict)) return fail(Code::kUnavailable, "two writes of this run have crossed");
    if (!failed_with(written, Code::kLocked)) return written.transform([](const state::Version&) { return true; });
  }
  for (const state::Version& version : TRY(state.history())) {
    const bool may_be_same = version.lock_id == job.token.run && version.serial == serial_of(bytes);
    if (supersedes(version) || (may_be_same && TRY(state.read(version)).bytes == bytes)) return true;
  }
  TRY(state.set_aside({.id = job.token.run, .reason = "the run no longer held the lock"}, bytes));
  return false;
}

Result<UnsavedState> Jobs::open_unsaved(std::string_view file, std::string address) {
  const Result<std::string> encrypted = crypto::is_age_file(file) ? std::string(file) : crypto::find_armored(file);
  if (!encrypted) return fail(Code::kInvalid, encrypted.error().message, "Give the log with one armoured block in it.");
  const Result<std::string> plaintext = TRY(storage_.root.current_keyring()).decrypt(*encrypted);
  if (!plaintext) return fail(Code::kInvalid, "that state is damaged, or was encrypted for another server");
  api::UnsavedState unsaved = TRY(api::UnsavedState::parse(*plaintext));
  Result<JobToken> token = JobToken::open(signed_tokens_, JobToken::kAgentPrefix, unsaved.token);
  if (!token) return fail(Code::kInvalid, "that state is not from a job of this server");
  return UnsavedState{TRY(access_for(*std::move(token), std::move(address))), std::move(unsaved.bytes)};
}

Result<bool> Jobs::hand_over(const UnsavedState& unsaved) {
  const bool is_saved = TRY(write_state(unsaved.job, unsaved.bytes));
  const Result<> finished = finish(unsaved.job, {.ending = api::Ending::kFailed});
  if (!failed_with(finished, Code::kNotFound)) TRY(finished);  // The state may be older than the oldest run on record.
  return is_saved;
}

Result<state::Version> Jobs::recover_state(const WorkspaceAccess& access, const std::string& run_id, bool force) {
  TRY(access.require(Role::kAdmin, "recovering a run's state"));
  std::string bytes = TRY(set_aside_.read(run_id));
  GuardedState state = TRY(workspaces_.state_for(access));
  const state::Head head = TRY(state.head());
  const Result<Run> run = run_store_.find(run_id);
  if (!force && head.current && head.current->lock_id != run_id && (!run || !run->base_id().is(head.version_id()))) {
    return fail(Code::kConflict,
                std::format("version {}, written by {}, is newer than this run", head.version(), head.current->who),
                "To save the run's state on top, keeping both in the history, add --force.");
  }
  state::Version version = TRY(state.reinstate(std::move(bytes), "recover " + run_id, head.version_id())).version;
  TRY(set_aside_.remove(access.workspace, run_id));
  return version;
}

}  // namespace tfkeep::server
