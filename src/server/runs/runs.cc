#include "server/runs/runs.h"

#include <algorithm>
#include <format>

#include "net/address.h"

namespace tfkeep::server {
namespace {

using Kind = Run::Kind;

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

Result<> check_may_stop(const Visit& visit, const Run& run) {
  const bool is_own = run.creator == visit.caller.identity.name && !run.may_be_applied();
  return visit.require(is_own ? Role::kPlan : Role::kWrite, "stopping this run");
}

Result<Configuration> Runs::add_configuration(const Visit& visit, bool is_speculative) {
  TRY(is_speculative ? visit.require(Role::kPlan, "a plan") : visit.require(Role::kWrite, "a run that can be applied"));
  TRY(check_is_allowed(visit.workspace, is_speculative, /*is_destroy=*/false));
  TRY(pools_.pool_of(visit.workspace));
  Configuration configuration{.id = new_id("cv", visit.workspace.key, clock_.now()), .is_speculative = is_speculative};
  TRY(artifacts_.add_folder(configuration.id, {{"speculative", is_speculative}}));
  return configuration;
}

Result<Configuration> Runs::find_configuration(const Visit& visit, const std::string& id) {
  const std::optional<Artifacts::Folder> folder = TRY(artifacts_.find_folder(id));
  if (!folder || !id.starts_with("cv-") || workspace_key_in(id) != visit.workspace.key) {
    return fail(Code::kNotFound, "the workspace has no such configuration version, or no longer");
  }
  const auto files = TRY(artifacts_.names(id));
  return Configuration{.id = id,
                       .is_speculative = folder->note.at("speculative"),
                       .is_uploaded = std::ranges::contains(files, api::file::kConfiguration)};
}

Result<> Runs::upload(const Visit& visit, const std::string& id, std::string_view archive) {
  if (!TRY(find_configuration(visit, id)).is_uploaded) return artifacts_.put(id, api::file::kConfiguration, archive);
  if (TRY(artifacts_.get(id, api::file::kConfiguration)) == archive) return {};
  return fail(Code::kConflict, "this configuration version has been uploaded already");
}

Result<Run> Runs::blank_run(const Workspace& workspace, const Caller& creator) {
  const Time now = clock_.now();
  const auto pool = TRY(pools_.pool_of(workspace));
  return Run{.id = new_id("run", workspace.key, now),
             .pool = pool.id,
             .creator = creator.identity.name,
             .created = now,
             .approval_above = workspace.setting("approval-above"),
             .changed = now};
}

Result<Run> Runs::create(const Visit& visit, NewRun wanted) {
  TRY(check_request(wanted.request));
  Run run = TRY(blank_run(visit.workspace, visit.caller));
  if (wanted.configuration.empty()) wanted.configuration = TRY(queues_.get(visit.workspace.key)).applied.configuration;
  const Configuration configuration = TRY(find_configuration(visit, wanted.configuration));
  if (!configuration.is_uploaded) return fail(Code::kInvalid, "the configuration version has not been uploaded");

  if (wanted.is_saved) run.kind = Kind::kSavedPlan;
  if (wanted.is_plan_only || configuration.is_speculative) run.kind = Kind::kPlanOnly;
  TRY(run.may_be_applied() ? visit.require(Role::kWrite, "a run that can be applied")
                           : visit.require(Role::kPlan, "a plan"));
  TRY(check_is_allowed(visit.workspace, !run.may_be_applied(), wanted.request.is_destroy));
  run.configuration = configuration.id;
  run.request = "request-" + run.id;
  run.is_destroy = wanted.request.is_destroy;
  run.refresh_only = wanted.request.refresh_only;
  if (wanted.auto_apply && run.kind == Kind::kApply) run.confirmer = run.creator;
  if (!run.confirmer.empty() && visit.role == Role::kAdmin) run.approver = run.creator;

  TRY(artifacts_.put(run.configuration, run.request, json::to_text(wanted.request)));
  TRY(artifacts_.add_folder(run.id));
  TRY(audit_.require(visit.caller, visit.event("run.create", {{"run", run.id},
                                                              {"kind", run.kind},
                                                              {"destroy", run.is_destroy},
                                                              {"auto-apply", !run.confirmer.empty()}})));
  return queues_.add(visit.workspace, run);
}

Result<> Runs::check_for_drift(const Workspace& workspace, Duration interval) {
  const auto is_due = [&](const Queue& queue) {
    return !queue.applied.configuration.empty() && std::chrono::abs(clock_.now() - queue.drift.started) >= interval &&
           std::ranges::none_of(queue.runs, [](const Run& one) { return one.kind == Kind::kDriftCheck; });
  };
  const Queue seen = TRY(queues_.get(workspace.key));
  if (!is_due(seen)) return {};
  Run run = TRY(blank_run(workspace, the_server_itself()));
  run.kind = Kind::kDriftCheck;
  run.configuration = seen.applied.configuration;
  run.request = seen.applied.request;
  TRY(artifacts_.add_folder(run.id));
  const Result<Run> added = queues_.add(workspace, run, [&](Queue& queue, const Facts& facts) -> Result<> {
    if (!is_due(queue) || queue.applied.request != run.request)
      return fail(Code::kConflict, "another server was first");
    queue.drift.started = facts.now;
    return {};
  });
  if (!failed_with(added, Code::kConflict)) TRY(added);
  return {};
}

Result<> Runs::act(const Visit& visit, const std::string& id, std::string action,
                   const std::function<Result<>(Run&, const Facts&)>& edit) {
  const Run run =
      TRY(queues_.change(visit.workspace, id, [&](Queue&, Run& one, const Facts& facts) { return edit(one, facts); }));
  audit_.record(visit.caller, visit.event(std::move(action),
                                          {{"run", id}, {"verdict", run.planned.verdict}, {"approver", run.approver}}));
  return {};
}

Result<> Runs::confirm(const Visit& visit, const std::string& id) {
  TRY(visit.require(Role::kWrite, "applying a run"));
  return act(visit, id, "run.confirm", [&](Run& run, const Facts& facts) {
    return server::confirm(run, visit.caller.identity.name, visit.role == Role::kAdmin, facts);
  });
}

Result<> Runs::discard(const Visit& visit, const std::string& id) {
  return act(visit, id, "run.discard", [&](Run& run, const Facts& facts) -> Result<> {
    TRY(check_may_stop(visit, run));
    return server::discard(run, visit.caller.identity.name, facts.now);
  });
}

Result<> Runs::cancel(const Visit& visit, const std::string& id, bool force) {
  if (force) TRY(visit.require(Role::kAdmin, "canceling a run by force"));
  return act(visit, id, force ? "run.force-cancel" : "run.cancel", [&](Run& run, const Facts& facts) -> Result<> {
    TRY(check_may_stop(visit, run));
    return server::cancel(run, visit.caller.identity.name, force, facts.now);
  });
}

}  // namespace tfkeep::server
