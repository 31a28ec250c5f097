#include "server/runs/run_actions.h"

#include <algorithm>
#include <format>

namespace tfkeep::server {
namespace {

using Kind = Run::Kind;

constexpr std::size_t kLongestMessage = 512;

Result<> check_is_allowed(const Workspace& workspace, bool is_speculative, bool is_destroy) {
  const auto refuse = [&](std::string_view what, std::string_view option) {
    return fail(Code::kInvalid, std::format("{} does not allow {}", workspace.name, what),
                std::format("To allow it: tfkeep admin workspace set {} {} yes", workspace.name, option));
  };
  if (is_destroy && !workspace.is_on("allow-destroy-plan")) return refuse("a destroy", "--allow-destroy");
  if (is_speculative && !workspace.is_on("speculative-enabled"))
    return refuse("a plan that cannot be applied", "--allow-speculative");
  return {};
}

std::unexpected<Error> fail_never_applied() {
  return fail(Code::kInvalid, "the server has no configuration for this workspace, because no agent has applied one",
              "Run `terraform apply` in the stack's folder first.");
}

Result<> check_request(const api::Request& request) {
  for (const api::Variable& variable : request.variables) {
    if (variable.key.empty() || variable.key.find_first_of(" \t\r\n=\"#/{}") != std::string::npos) {
      return fail(Code::kInvalid, "a variable's name must be an identifier");
    }
  }
  const auto is_address = [](const std::string& text) { return !text.empty() && !text.contains('\0'); };
  if (std::ranges::all_of(request.targets, is_address) && std::ranges::all_of(request.replacements, is_address))
    return {};
  return fail(Code::kInvalid, "an address to target or to replace is empty or malformed");
}

}  // namespace

Result<> check_may_stop(const WorkspaceAccess& access, const Run& run) {
  const bool is_own = run.creator == access.caller.identity.name && !run.may_be_applied();
  return access.require(is_own ? Role::kPlan : Role::kWrite, "stopping this run");
}

Result<Configuration> RunActions::add_configuration(const WorkspaceAccess& access, bool is_speculative,
                                                    bool queues_run) {
  TRY(is_speculative ? access.require(Role::kPlan, "a plan")
                     : access.require(Role::kWrite, "a run that can be applied"));
  TRY(check_is_allowed(access.workspace, is_speculative, /*is_destroy=*/false));
  TRY(pools_.pool_of(access.workspace));
  Configuration configuration{.id = new_id("cv", access.workspace.key, clock_.now()),
                              .is_speculative = is_speculative,
                              .queues_run = queues_run};
  TRY(artifacts_.add_folder(configuration.id, {{"speculative", is_speculative}, {"queues_run", queues_run}}));
  return configuration;
}

Result<Configuration> RunActions::find_configuration(const WorkspaceAccess& access, const std::string& id) {
  const std::optional<Artifacts::Folder> folder = TRY(artifacts_.find_folder(id));
  if (!folder || !id.starts_with("cv-") || workspace_key_in(id) != access.workspace.key) {
    return fail(Code::kNotFound, "the workspace has no such configuration version, or no longer",
                "Start the run again from the engine, which uploads a new one.");
  }
  const auto files = TRY(artifacts_.names(id));
  return Configuration{.id = id,
                       .is_speculative = folder->note.at("speculative"),
                       .queues_run = folder->note.value("queues_run", false),
                       .is_uploaded = std::ranges::contains(files, api::file::kConfiguration)};
}

Result<> RunActions::upload(const WorkspaceAccess& access, const std::string& id, std::string_view archive) {
  if (!TRY(find_configuration(access, id)).is_uploaded) return artifacts_.put(id, api::file::kConfiguration, archive);
  if (TRY(artifacts_.get(id, api::file::kConfiguration)) == archive) return {};
  return fail(Code::kConflict, "this configuration version has been uploaded already",
              "Create a new one for other files.");
}

Result<Run> RunActions::blank_run(const Workspace& workspace, const Caller& creator) {
  const Time now = clock_.now();
  const auto pool = TRY(pools_.pool_of(workspace));
  return Run{.id = new_id("run", workspace.key, now),
             .pool = pool.id,
             .creator = creator.identity.name,
             .created = now,
             .approval_above = workspace.setting("approval-above"),
             .changed = now};
}

Result<Run> RunActions::create(const WorkspaceAccess& access, NewRun wanted) {
  TRY(check_request(wanted.request));
  Run run = TRY(blank_run(access.workspace, access.caller));
  if (wanted.configuration.empty())
    wanted.configuration = TRY(run_store_.get(access.workspace.key)).applied.configuration;
  const Configuration configuration = TRY(find_configuration(access, wanted.configuration));
  if (!configuration.is_uploaded)
    return fail(Code::kInvalid, "the configuration version has not been uploaded",
                "Upload it, and then create the run.");

  if (wanted.is_saved) run.kind = Kind::kSavedPlan;
  if (wanted.is_plan_only || configuration.is_speculative) run.kind = Kind::kPlanOnly;
  TRY(run.may_be_applied() ? access.require(Role::kWrite, "a run that can be applied")
                           : access.require(Role::kPlan, "a plan"));
  TRY(check_is_allowed(access.workspace, !run.may_be_applied(), wanted.request.is_destroy));
  if (!wanted.request.version.empty() && (run.may_be_applied() || !is_engine_version(wanted.request.version)))
    return fail(Code::kInvalid, "a run's terraform-version is one exact version, and only for a plan-only run");
  TRY(run_files_.usable_inputs(access.workspace, run));
  run.message = json::as_stored(wanted.message.substr(0, kLongestMessage));
  run.configuration = configuration.id;
  run.request = "request-" + run.id;
  run.is_destroy = wanted.request.is_destroy;
  run.refresh_only = wanted.request.refresh_only;
  if (wanted.auto_apply && run.kind == Kind::kApply) run.confirmer = run.creator;
  if (!run.confirmer.empty() && access.role == Role::kAdmin) run.approver = run.creator;

  TRY(artifacts_.put(run.configuration, run.request, json::to_text(wanted.request)));
  TRY(artifacts_.add_folder(run.id));
  TRY(audit_.require(access.caller, access.event("run.create", {{"run", run.id},
                                                                {"kind", run.kind},
                                                                {"destroy", run.is_destroy},
                                                                {"auto-apply", !run.confirmer.empty()}})));
  return run_store_.add(access.workspace, run, wanted.check);
}

Result<Run> RunActions::plan_again(const WorkspaceAccess& access, bool is_plan_only) {
  const Applied applied = TRY(run_store_.get(access.workspace.key)).applied;
  if (applied.configuration.empty()) return fail_never_applied();
  const std::string text = TRY(artifacts_.get(applied.configuration, applied.request));
  const auto last = TRY(json::decode_as<api::Request>(text, "the last run's request"));
  // Older files would undo whatever newer ones have made.
  const auto check_is_latest = [&](const Queue& queue, const Facts& /*facts*/) -> Result<> {
    const auto may_write = [](const Run& one) { return one.may_be_applied() && !one.is_over(); };
    if (is_plan_only || (queue.applied.request == applied.request && queue.last_apply.failed_run.empty() &&
                         std::ranges::none_of(queue.runs, may_write)))
      return {};
    return fail(Code::kConflict, "a later apply is unfinished or has failed, and these older files could undo its work",
                "Let it end, or run `terraform apply` in the stack's folder.");
  };
  return create(access, {.configuration = applied.configuration,
                         .request = last.to_repeat(),
                         .is_plan_only = is_plan_only,
                         .check = check_is_latest});
}

Result<> RunActions::check_can_be_triggered(const Workspace& workspace) {
  TRY(pools_.pool_of(workspace));
  if (TRY(run_store_.get(workspace.key)).applied.configuration.empty()) return fail_never_applied();
  TRY(run_files_.usable_inputs(workspace, Run()));
  return {};
}

Result<> RunActions::trigger(const Workspace& workspace, const Run& source, const std::string& source_name) {
  const std::string id = id_of_triggered_run(source, workspace.key);
  const auto check_is_new = [&]() -> Result<> {
    const Result<Run> earlier = run_store_.find(id);
    if (failed_with(earlier, Code::kNotFound)) return {};
    TRY(earlier);
    return fail(Code::kConflict, "it has been triggered already");
  };
  const auto start = [&]() -> Result<> {
    TRY(check_is_new());
    TRY(check_can_be_triggered(workspace));
    const Caller creator{.identity = {.name = "trigger:" + source_name}};
    Run run = TRY(blank_run(workspace, creator));
    const Applied applied = TRY(run_store_.get(workspace.key)).applied;
    run.id = id;
    run.triggered_by = source.id;
    run.message = "Triggered by an apply in " + source_name;
    std::tie(run.configuration, run.request) = std::tie(applied.configuration, applied.request);
    if (workspace.is_on("auto-apply-run-trigger")) run.confirmer = run.creator;
    TRY(artifacts_.add_folder(id));
    // If another server adds it meanwhile, the queue changes, and so this is asked again.
    TRY(run_store_.add(workspace, run, [&](Queue&, const Facts&) { return check_is_new(); }));
    audit_.record(
        creator,
        {"run.create",
         workspace.organization,
         workspace.name,
         {{"run", id}, {"kind", run.kind}, {"triggered-by", source.id}, {"auto-apply", !run.confirmer.empty()}}});
    return {};
  };
  const Result<> started = start();
  return failed_with(started, Code::kConflict) ? Result<>{} : started;
}

Result<Run> RunActions::check_for_drift_now(const WorkspaceAccess& access) {
  TRY(access.require(Role::kPlan, "a drift check"));
  if (TRY(run_store_.get(access.workspace.key)).applied.configuration.empty()) return fail_never_applied();
  Run run = TRY(start_drift_check(access.workspace, Duration(), access.caller));
  audit_.record(access.caller, access.event("run.create", {{"run", run.id}, {"kind", run.kind}}));
  return run;
}

Result<> RunActions::check_for_drift(const Workspace& workspace, Duration interval) {
  const Result<Run> started = start_drift_check(workspace, interval, the_server_itself());
  if (!failed_with(started, Code::kConflict)) TRY(started);
  return {};
}

Result<Run> RunActions::start_drift_check(const Workspace& workspace, Duration interval, const Caller& creator) {
  const auto fail_not_due = [] {
    return fail(Code::kConflict, "a drift check is under way already", "It is in the workspace's list of runs.");
  };
  const auto is_due = [&](const Queue& queue) {
    return !queue.applied.configuration.empty() && std::chrono::abs(clock_.now() - queue.drift.started) >= interval &&
           std::ranges::none_of(queue.runs, [](const Run& one) { return one.kind == Kind::kDriftCheck; });
  };
  const Queue seen = TRY(run_store_.get(workspace.key));
  if (!is_due(seen)) return fail_not_due();
  Run run = TRY(blank_run(workspace, creator));
  run.kind = Kind::kDriftCheck;
  run.configuration = seen.applied.configuration;
  run.request = seen.applied.request;
  TRY(artifacts_.add_folder(run.id));
  return run_store_.add(workspace, run, [&](Queue& queue, const Facts& facts) -> Result<> {
    if (!is_due(queue) || queue.applied.request != run.request) return fail_not_due();
    queue.drift.started = facts.now;
    return {};
  });
}

Result<> RunActions::act(const WorkspaceAccess& access, const std::string& id, std::string action,
                         const std::function<Result<>(Run&, const Facts&)>& edit) {
  const Run run = TRY(
      run_store_.change(access.workspace, id, [&](Queue&, Run& one, const Facts& facts) { return edit(one, facts); }));
  audit_.record(
      access.caller,
      access.event(std::move(action), {{"run", id}, {"verdict", run.planned.verdict}, {"approver", run.approver}}));
  return {};
}

Result<> RunActions::confirm(const WorkspaceAccess& access, const std::string& id) {
  TRY(access.require(Role::kWrite, "applying a run"));
  return act(access, id, "run.confirm", [&](Run& run, const Facts& facts) {
    return server::confirm(run, access.caller.identity.name, access.role == Role::kAdmin, facts);
  });
}

Result<> RunActions::discard(const WorkspaceAccess& access, const std::string& id) {
  return act(access, id, "run.discard", [&](Run& run, const Facts& facts) -> Result<> {
    TRY(check_may_stop(access, run));
    return server::discard(run, access.caller.identity.name, facts.now);
  });
}

Result<> RunActions::cancel(const WorkspaceAccess& access, const std::string& id, Urgency urgency) {
  const bool force = urgency == Urgency::kForce;
  if (force) TRY(access.require(Role::kAdmin, "canceling a run by force"));
  return act(access, id, force ? "run.force-cancel" : "run.cancel", [&](Run& run, const Facts& facts) -> Result<> {
    TRY(check_may_stop(access, run));
    if (urgency == Urgency::kUnlessApplying && run.status == Status::kApplying && !run.is_cancel_wanted)
      return fail(Code::kConflict, "the apply has begun since you were asked, so nothing was canceled");
    return server::cancel(run, access.caller.identity.name, force, facts.now);
  });
}

}  // namespace tfkeep::server
