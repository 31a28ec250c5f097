#include "server/jobs/jobs.h"

#include <algorithm>
#include <format>

#include "crypto/encoding.h"
#include "server/runs/authors.h"
#include "server/runs/logs.h"
#include "server/runs/stages.h"

namespace tfkeep::server {
namespace {

std::unexpected<Error> fail_given_up(const JobToken& token) {
  return fail(Code::kConflict, std::format("this {} of {} is over, or has been given up on", token.phase, token.run));
}

// Where no set is involved, whoever started the run knows all this.
std::vector<std::string> notes_on(const std::vector<VariableSource>& sources) {
  std::map<std::string, std::vector<std::string>> keys;
  for (const VariableSource& one : sources) keys[one.source].push_back(one.key);
  if (std::ranges::none_of(keys | std::views::keys, [](const std::string& one) { return one.contains(" set "); }))
    return {};
  std::vector<std::string> notes;
  notes.reserve(keys.size());
  for (const auto& [source, names] : keys)
    notes.push_back(std::format("from {}: {}", source, join_first(20, names, ", ")));
  return notes;
}

bool writes_state(const JobToken& token) { return find_stage(token.phase).value_or(Stage()).writes_state; }

}  // namespace

Result<> Jobs::release_lock(const JobAccess& job) {
  GuardedState state = TRY(workspaces_.state_for(job.access));
  const std::optional<state::Lock> held = TRY(state.head()).lock;
  return held && held->id == job.token.run ? state.unlock(*held) : Result<>{};
}

// The claim comes first and the lock second, so that no lock is left that no run answers for.
Result<> Jobs::lock_for_apply(const JobAccess& job, const Run& run) {
  GuardedState state = TRY(workspaces_.state_for(job.access));
  const state::Lock wanted{.id = run.id,
                           .operation = "OperationTypeApply",
                           .who = run.confirmer,
                           .created = format_time(storage_.clock.now())};
  const state::Lock holder = TRY(state.lock(wanted));
  const bool has_lock = holder.id == run.id && state.owns(holder);
  if (has_lock && run.base_id().is(TRY(state.head()).version_id()) && check_at_work(job.token)) return {};

  // A copy of the claim that was held up must not disturb an apply that has begun.
  const std::optional<state::Version> current = TRY(state.head()).current;
  if (current && current->lock_id == run.id) return fail_given_up(job.token);
  const auto check_is_ours = [&](const Run& now) {
    return now.is_working() && now.attempt.id != job.token.attempt ? fail_given_up(job.token) : Result<>{};
  };
  TRY(check_is_ours(TRY(run_store_.find(run.id))));
  if (has_lock) TRY(release_lock(job));
  TRY(run_store_.change(job.access.workspace, run.id, [&](Queue&, Run& now, const Facts& facts) -> Result<> {
    TRY(check_is_ours(now));
    if (now.is_working()) put_back(now, facts.now);
    return {};
  }));
  return fail(Code::kConflict, std::format("{} is locked, or its state has changed", job.access.workspace.name),
              "Start a new run.");
}

// Only those that the job could read from its state anyway.
Result<std::vector<api::Variable>> Jobs::former_secrets_for(const Workspace& workspace, const Run& run) {
  if (run.base == 0) return {};
  return variables_.former_values_in(workspace, [&]() -> Result<std::string> {
    // If it cannot be read, the job fails on that before it prints anything.
    return TRY(workspaces_.open(workspace))->read(run.base).value_or(state::Snapshot()).bytes;
  });
}

Result<api::Job> Jobs::prepare_job(const JobAccess& job, const Run& run) {
  const Workspace& workspace = job.access.workspace;
  const auto keyring = TRY(storage_.root.current_keyring());
  std::optional<api::Request> request = TRY(run_files_.request_of(run));
  if (!request) return fail(Code::kNotFound, std::format("the configuration of {} has been removed", run.id));
  RunInputs inputs = TRY(run_files_.fix_inputs(workspace, run));
  std::erase_if(request->variables, [&](const api::Variable& one) { return inputs.forced.contains(one.key); });
  if (!request->version.empty()) inputs.version = request->version;
  std::vector<api::WorkloadIdentity> identities = TRY(inputs.identities(job.token.phase));
  JobToken for_agent = job.token;
  for (const api::WorkloadIdentity& one : identities) {
    if (!std::ranges::contains(for_agent.audiences, one.audience)) for_agent.audiences.push_back(one.audience);
  }
  api::Job described{.offer = {run.id, job.token.phase},
                     .token = for_agent.sign(signed_tokens_, JobToken::kAgentPrefix),
                     .engine_token = job.token.sign(signed_tokens_, JobToken::kEnginePrefix),
                     .recipient = keyring.recipient().to_string(),
                     .heartbeat_milliseconds = std::min<std::int64_t>(run_store_.agent_timeout().count() / 8, 2000),
                     .organization = workspace.organization,
                     .workspace = inputs.workspace.empty() ? workspace.name : inputs.workspace,
                     .working_directory = inputs.working_directory,
                     .engine = run.planned.engine.empty() ? inputs.engine : run.planned.engine,
                     .version = run.planned.version.empty() ? inputs.version : run.planned.version,
                     .is_saved = run.kind == Run::Kind::kSavedPlan,
                     .may_be_applied = run.may_be_applied(),
                     .request = *std::move(request),
                     .variables = std::move(inputs.variables),
                     .environment = std::move(inputs.environment),
                     .project = inputs.project,
                     .identities = std::move(identities)};
  if (job.token.phase == api::kPlan) described.notes = notes_on(TRY(run_files_.variable_sources(run)));
  if (described.engine.empty()) described.engine = described.request.engine;
  described.former_secrets = TRY(former_secrets_for(workspace, run));
  described.changed_since_plan = TRY(run_files_.changes_since_plan(workspace, run));
  return described;
}

Result<JobAccess> Jobs::access_for(JobToken token, std::string address) {
  std::optional<Workspace> workspace = TRY(catalog_.find_by_key(workspace_key_in(token.run)));
  if (!workspace) return fail(Code::kNotFound, "the run's workspace has been deleted");
  const Role role = writes_state(token) ? Role::kWrite : Role::kRead;
  Caller caller = token.caller(*workspace, std::move(address));
  return JobAccess{.token = std::move(token), .access = {std::move(caller), *std::move(workspace), role}};
}

Result<> Jobs::check_can_run(const Workspace& workspace, const Run& run, const api::Claim& claim) {
  const std::optional<Pool> pool = TRY(pools_.find(run.pool));
  if (!pool || !pool->allows(workspace)) return fail(Code::kInvalid, "the workspace may no longer use this run's pool");
  const RunInputs inputs = TRY(run_files_.usable_inputs(workspace, run));
  if (TRY(inputs.identities(claim.offer.phase)).empty() ||
      std::ranges::contains(claim.abilities, api::kWorkloadIdentity))
    return {};
  // It would run with whatever credentials its own host has.
  return fail(Code::kInvalid, std::format("the agent {} is too old for workload identity; upgrade it", claim.agent));
}

Result<api::Job> Jobs::claim(const Caller& agent, const api::Claim& claim) {
  const auto& [run_id, phase] = claim.offer;
  if (claim.attempt.size() != 32 || !crypto::from_hex(claim.attempt) || claim.agent.size() > 200 ||
      !find_stage(phase)) {
    return fail(Code::kInvalid, "a claim needs a phase, 32 hexadecimal digits for its attempt, and a short name");
  }
  const Result<Run> offered = run_store_.find(run_id);
  if (failed_with(offered, Code::kNotFound) || TRY(offered).pool != agent.identity.pool()) {
    return fail(Code::kConflict, "this pool has no such job");
  }
  JobAccess job = TRY(access_for({run_id, phase, claim.attempt}, agent.address));
  TRY(variables_.masker(job.access.workspace));  // It may be slow to load, so not while the job's time runs.
  const Result<> can_run = check_can_run(job.access.workspace, *offered, claim);
  if (!failed_with(can_run, Code::kInvalid)) TRY(can_run);
  const Run run =
      TRY(run_store_.change(job.access.workspace, run_id, [&](Queue&, Run& one, const Facts& facts) -> Result<> {
        if (can_run) return server::claim(one, claim, facts);
        if (!one.is_over() && !one.is_working()) end_in_error(one, can_run.error().message, facts.now);
        return {};
      }));
  if (!is_at_work(run, claim.attempt)) return fail_given_up(job.token);

  Caller claimant = agent;
  job.access.caller.authors = claimant.authors = authors_of(run);
  job.token.started_by = claimant.authors.started_by;
  job.token.approved_by = claimant.authors.approved_by;
  if (writes_state(job.token)) {
    TRY(run_store_.keep_authors(claimant.authors));
    TRY(lock_for_apply(job, run));
  }
  TRY(audit_.require(claimant,
                     job.access.event("run.claim", {{"run", run_id}, {"phase", phase}, {"agent", claim.agent}})));
  return prepare_job(job, run);
}

Result<Run> Jobs::check_at_work(const JobToken& token) {
  Result<Run> run = run_store_.find(token.run);
  if (failed_with(run, Code::kNotFound) || (run && !is_at_work(*run, token.attempt))) return fail_given_up(token);
  return run;
}

// A plan's files are named for its attempt, so that one which was given up on cannot replace those of the next.
Result<std::string> Jobs::read_file(const JobAccess& job, std::string_view name) {
  const Run run = TRY(check_at_work(job.token));
  if (job.token.phase == api::kPlan && name == api::file::kConfiguration)
    return storage_.artifacts.get(run.configuration, name);
  if (job.token.phase == api::kApply && (name == api::file::kFolder || name == api::file::kPlan)) {
    return run_files_.get(run, name);
  }
  return fail(Code::kDenied, "this job may not read that file");
}

Result<> Jobs::write_file(const JobAccess& job, std::string_view name, std::string_view bytes) {
  using namespace api::file;
  const Run run = TRY(check_at_work(job.token));
  const bool is_known = std::ranges::contains(std::array{kFolder, kPlan, kPlanJson, kPlanToRender, kReview}, name);
  if (job.token.phase != api::kPlan || !is_known) return fail(Code::kDenied, "this job may not write that file");
  return storage_.artifacts.put(run.id, run.file_of_plan(name), bytes);
}

Result<api::Instruction> Jobs::note_progress(const JobAccess& job, std::uint64_t offset, std::string_view log) {
  Run run = TRY(check_at_work(job.token));
  const std::uint64_t stored = run.phase(job.token.phase).log.back().size;
  if (offset > stored || offset + log.size() > api::kMaxLog)
    return fail(Code::kInvalid, "the log has a gap, or is too long");
  const bool is_new = !log.empty() && offset == stored;
  if (is_new) TRY(store_log_chunk(storage_.artifacts, run.id, job.token.attempt, offset, log));
  if (is_new || std::chrono::abs(storage_.clock.now() - run.attempt.seen) > run_store_.agent_timeout() / 8) {
    run = TRY(run_store_.change(job.access.workspace, run.id, [&](Queue&, Run& one, const Facts& facts) -> Result<> {
      if (!is_at_work(one, job.token.attempt)) return fail_given_up(job.token);
      one.attempt.seen = facts.now;
      LogPart& part = one.phase(job.token.phase).log.back();
      if (part.size == offset) part.size += log.size();
      return {};
    }));
  }
  return api::Instruction{.interrupt = run.is_cancel_wanted};
}

Result<> Jobs::finish(const JobAccess& job, const api::Outcome& outcome) {
  if (json::to_text(outcome).size() > 1024) return fail(Code::kInvalid, "the outcome is too long");
  const bool is_apply = writes_state(job.token);
  // First, so that whoever hears that the run is over finds the workspace free.
  if (is_apply && outcome.ending != api::Ending::kAbandoned) TRY(release_lock(job));
  const bool is_state_set_aside = is_apply && TRY(set_aside_.has(job.token.run));
  const Run run = TRY(run_store_.change(
      job.access.workspace, job.token.run, [&](Queue& queue, Run& one, const Facts& facts) -> Result<> {
        if (!is_at_work(one, job.token.attempt)) return {};
        if (!is_state_set_aside) server::finish(queue, one, outcome, facts);
        if (is_state_set_aside) {
          end_in_error(one, "this run's lock was broken, so its state is set aside: tfkeep admin run recover " + one.id,
                       facts.now);
        }
        return {};
      }));
  signals_.announce(job.access.workspace.key);  // Runs may have been waiting for the lock.
  audit_.record(job.access.caller,
                job.access.event("run.finish", {{"phase", job.token.phase}, {"status", run.status}}));
  return {};
}

}  // namespace tfkeep::server
