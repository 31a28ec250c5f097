#include "server/web/console/run_status.h"

#include <algorithm>
#include <format>

#include "crypto/digest.h"

namespace tfkeep::server::console {
namespace {

// What a person calls the run's status, and the tone of its badge.
std::pair<std::string_view, std::string_view> condition_of(const Run& run) {
  if (run.is_cancel_wanted && !run.is_over()) return {"canceling", "warning"};
  if (run.awaits_approval()) return {"needs an admin's approval", "warning"};
  if (run.kind == Run::Kind::kDriftCheck && run.planned.has_changes) return {"found drift", "bad"};
  switch (run.status) {
    case Status::kUnknown: return {"in a later release's hands", "plain"};
    case Status::kPending: return {"waiting its turn", "busy"};
    case Status::kPlanQueued:
    case Status::kApplyQueued: return {"waiting for an agent", "busy"};
    case Status::kPlanning: return {"planning", "busy"};
    case Status::kPlanned:
    case Status::kPlannedAndSaved: return {"needs approval", "warning"};
    case Status::kConfirmed: return {"waiting to apply", "warning"};
    case Status::kApplying: return {"applying", "busy"};
    case Status::kPlannedAndFinished: return {run.planned.has_changes ? "planned" : "no changes", "plain"};
    case Status::kApplied: return {"applied", "good"};
    case Status::kErrored: return {"failed", "bad"};
    case Status::kCanceled: return {"canceled", "plain"};
    case Status::kDiscarded: return {"discarded", "plain"};
  }
  std::unreachable();
}

std::string_view title_of(const Run& run) {
  if (run.kind == Run::Kind::kDriftCheck) return "Drift check";
  if (run.kind == Run::Kind::kPlanOnly) return run.is_destroy ? "Plan of a destroy" : "Plan only";
  if (run.kind == Run::Kind::kSavedPlan) return run.is_destroy ? "Saved plan of a destroy" : "Saved plan";
  if (run.is_destroy) return "Destroy";
  return run.refresh_only ? "Refresh" : "Apply";
}

const std::string& holder_of(const state::Lock& lock) { return lock.owner.empty() ? lock.who : lock.owner; }

Result<Wait> wait_for_agent(const Call& call, const Run& run, std::string_view phase) {
  const std::optional<Pool> pool = TRY(call.services.pools.find(run.pool));
  if (!pool) return Wait{"Its pool of agents has been deleted, so it will not start."};
  std::vector<Agent> agents = TRY(call.services.pools.agents(pool->id));
  const Time now = call.services.clock.now();
  std::erase_if(
      agents, [&](const Agent& one) { return !one.is_live(now) || !std::ranges::contains(one.status.accepts, phase); });
  if (agents.empty())
    return Wait{std::format("It waits for an agent. The pool {} has none running that can {}.", pool->name, phase)};
  return Wait{std::format("It waits for an agent of the pool {} to take it.", pool->name)};
}

Result<Wait> wait_for_turn(const Call& call, const Run& run, std::string_view phase) {
  Queue queue = TRY(call.services.run_store.get(call.access.workspace.key));
  const Run* const queued = queue.find(run.id);
  if (const Run* const ahead = queued == nullptr ? nullptr : run_ahead_of(queue, *queued))
    return Wait{std::format("It waits for an earlier run to end, which {} started.", ahead->creator), ahead->id};
  const std::optional<state::Head> head = TRY(call.services.workspaces.peek(call.access.workspace));
  if (head && head->lock)
    return Wait{std::format("It waits for the workspace's lock, which {} holds.", holder_of(*head->lock))};
  return wait_for_agent(call, run, phase);
}

}  // namespace

Message describe_run(const Run& run) {
  const auto [condition, tone] = condition_of(run);
  const bool is_stopped =
      run.status == Status::kCanceled || run.status == Status::kDiscarded || (run.is_cancel_wanted && !run.is_over());
  return {{"id", run.id},
          {"title", title_of(run)},
          {"condition", condition},
          {"tone", tone},
          {"creator", run.creator},
          {"created", run.created},
          {"agent", run.attempt.agent},
          {"needs_admin", run.needs_approval()},
          {"awaits_admin", run.awaits_approval()},
          // One who gives -auto-approve says yes only once there is a plan.
          {"confirmer", run.planned.has_changes ? run.confirmer : ""},
          {"approver", run.planned.has_changes ? run.approver : ""},
          {"stopper", is_stopped ? run.stopper : ""},
          {"is_over", run.is_over()},
          {"planned", run.planned}};
}

Result<Message> link_to_run(const Call& call, std::string_view id) {
  const std::string key = id.starts_with("run-") ? workspace_key_in(id) : "";
  const std::optional<Workspace> workspace = key.empty() ? std::nullopt : TRY(call.services.catalog.find_by_key(key));
  if (!workspace || workspace->organization != call.organization.name ||
      call.rights.in(workspace->place()) < Role::kRead)
    return Message();
  const Result<Run> run = call.services.run_store.find(id);
  if (failed_with(run, Code::kNotFound)) return Message();
  Message link = describe_run(TRY(run));
  link.update({{"path", std::format("{}/runs/{}", path_of(*workspace), id)}, {"workspace", workspace->name}});
  return link;
}

Result<Run> named_run(const Call& call) {
  const std::string id = "run-" + call.part("run");
  if (workspace_key_in(id) != call.access.workspace.key)
    return fail(Code::kNotFound, "the workspace has no such run", "Choose one from the workspace's list of runs.");
  return call.services.run_store.find(id);
}

std::string run_path(const Call& call) { return path_of(call.access.workspace) + "/runs/run-" + call.part("run"); }

bool may_say_yes(const Call& call, const Run& run) {
  return (run.awaits_confirmation() && call.access.role >= Role::kWrite) ||
         (run.awaits_approval() && call.access.role == Role::kAdmin);
}

Result<Wait> wait_of(const Call& call, const Run& run) {
  if (run.awaits_approval()) return Wait{"It waits for an admin's approval, because of its verdict."};
  if (run.awaits_confirmation()) return Wait{"It waits for someone with the role write to approve it."};
  switch (run.status) {
    case Status::kPending: return wait_for_turn(call, run, api::kPlan);
    case Status::kConfirmed: return wait_for_turn(call, run, api::kApply);
    case Status::kPlanQueued: return wait_for_agent(call, run, api::kPlan);
    case Status::kApplyQueued: return wait_for_agent(call, run, api::kApply);
    default: return Wait();
  }
}

Result<Wait> wait_to_apply(const Call& call, const Run& run) { return wait_for_turn(call, run, api::kApply); }

std::string handle_of(const state::Lock& lock) { return crypto::sha256_hex(lock.id).substr(0, 16); }

Result<Message> describe_lock(const Call& call, const WorkspaceAccess& access, const state::Lock& lock) {
  const Message run = TRY(link_to_run(call, holder_of(lock)));
  return Message{{"holder", holder_of(lock)},
                 {"machine", run.is_null() && lock.who != holder_of(lock) ? lock.who : ""},
                 {"operation", lock.short_operation()},
                 {"reason", lock.operation == "manual" ? lock.info : ""},
                 {"created", parse_time(lock.created).value_or(Time())},
                 {"run", run},
                 {"handle", handle_of(lock)},
                 {"is_own", lock.operation == "manual" && lock.owner == call.caller.identity.name},
                 {"may_release", check_may_unlock(access, lock).has_value()}};
}

}  // namespace tfkeep::server::console
