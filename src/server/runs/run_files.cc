#include "server/runs/run_files.h"

#include <algorithm>
#include <format>

namespace tfkeep::server {
namespace {

Result<> check_has_values(const Workspace& workspace, const std::vector<GivenVariable>& given) {
  std::vector<std::string> names;
  std::vector<std::string> commands;
  for (const auto& [variable, set, is_overridden] : given) {
    if (!variable.is_missing || is_overridden) continue;
    names.push_back(variable.key);
    commands.push_back(std::format("Give {} its value: tfkeep admin {} {} {}{}{}", variable.key,
                                   set ? "varset put" : "variable set", shell_quote(set ? set->name : workspace.name),
                                   variable.key, variable.category == "env" ? " --env" : "",
                                   variable.hcl ? " --hcl" : ""));
  }
  if (names.empty()) return {};
  return fail(Code::kInvalid,
              std::format("{} cannot run, because the import could not read the sensitive value of {}", workspace.name,
                          join_first(10, names, ", ")),
              join_first(10, commands, "\n"));
}

std::vector<VariableSource> sources_of(const std::vector<GivenVariable>& given, const api::Request& request) {
  std::map<std::pair<std::string, std::string>, VariableSource> sources;
  const auto add = [&](const std::string& key, const std::string& category, const std::string& source) {
    const auto [place, is_first] = sources.try_emplace({key, category}, key, category, source);
    if (!is_first) place->second.overrides.push_back(source);
  };
  const auto has_priority = [](const GivenVariable& one) { return one.set && one.set->has_priority; };
  for (const GivenVariable& one : given | std::views::take_while(has_priority))
    add(one.variable.key, one.variable.category, one.source());
  for (const api::Variable& one : request.variables) add(one.key, "terraform", "the command line");
  for (const GivenVariable& one : given | std::views::drop_while(has_priority))
    add(one.variable.key, one.variable.category, one.source());
  return sources | std::views::values | std::ranges::to<std::vector>();
}

Result<std::optional<RunInputs>> fixed_inputs(Artifacts& artifacts, const Run& run) {
  const std::optional<std::string> text = TRY(artifacts.find(run.id, run.file_of_plan(RunInputs::kFile)));
  if (!text) return std::nullopt;
  return TRY(json::decode_as<RunInputs>(*text, "the run's inputs"));
}

void compare(std::string_view kind, const std::vector<api::Variable>& before, const std::vector<api::Variable>& now,
             std::vector<std::string>& changes) {
  for (const api::Variable& old : before) {
    const auto same = std::ranges::find(now, old.key, &api::Variable::key);
    if (same != now.end() && same->value == old.value && same->hcl == old.hcl) continue;
    changes.push_back(std::format("the {} {} was {}", kind, old.key, same == now.end() ? "removed" : "changed"));
  }
  for (const api::Variable& one : now) {
    if (!std::ranges::contains(before, one.key, &api::Variable::key))
      changes.push_back(std::format("the {} {} was added", kind, one.key));
  }
}

}  // namespace

Result<std::vector<api::WorkloadIdentity>> RunInputs::identities(std::string_view phase) const {
  std::map<std::string, std::string> by_name;
  for (const api::Variable& one : environment) by_name[one.key] = one.value;
  return api::workload_identities_in(by_name, phase);
}

Result<RunInputs> RunFiles::inputs_from(const Workspace& workspace, const std::vector<GivenVariable>& given) {
  const Organization organization = TRY(organizations_.find(workspace.organization)).value_or(Organization());
  RunInputs inputs{.working_directory = workspace.setting("working-directory"),
                   .engine = workspace.setting("engine"),
                   .version = workspace.setting("terraform-version"),
                   .workspace = workspace.name,
                   .project = organization.project(workspace.project_id()).value_or(Project()).name};
  for (const auto& [variable, set, is_overridden] : given) {
    if (is_overridden) continue;
    (variable.category == "env" ? inputs.environment : inputs.variables).push_back(variable.for_job());
    if (variable.category != "env" && set && set->has_priority) inputs.forced.insert(variable.key);
  }
  return inputs;
}

Result<RunInputs> RunFiles::usable_inputs(const Workspace& workspace, const Run& run) {
  if (run.has_open_plan()) {
    if (std::optional<RunInputs> fixed = TRY(fixed_inputs(artifacts_, run))) return *std::move(fixed);
  }
  TRY(workspace.check_is_imported());
  const std::vector<GivenVariable> given = TRY(variables_.given_to(workspace));
  TRY(check_has_values(workspace, given));
  RunInputs inputs = TRY(inputs_from(workspace, given));
  if (run.may_be_applied()) TRY(inputs.identities(api::kApply));
  if (TRY(inputs.identities(api::kPlan)).empty() || has_issuer_) return inputs;
  return fail(
      Code::kInvalid,
      std::format("{} asks for workload identity, but the server has no URL to issue tokens under", workspace.name),
      "The server's operator must start it with --url, or with --identity-issuer.");
}

Result<RunInputs> RunFiles::fix_inputs(const Workspace& workspace, const Run& run) {
  if (run.may_be_applied()) {
    if (std::optional<RunInputs> fixed = TRY(fixed_inputs(artifacts_, run))) return *std::move(fixed);
  }
  const std::vector<GivenVariable> given = TRY(variables_.given_to(workspace));
  TRY(check_has_values(workspace, given));
  RunInputs inputs = TRY(inputs_from(workspace, given));
  if (run.status != Status::kPlanning) return inputs;
  if (const auto sources = sources_of(given, TRY(request_of(run)).value_or(api::Request())); !sources.empty())
    TRY(artifacts_.put(run.id, run.file_of_plan(VariableSource::kFile), json::to_text(sources)));
  if (run.may_be_applied()) TRY(artifacts_.put(run.id, run.file_of_plan(RunInputs::kFile), json::to_text(inputs)));
  return inputs;
}

Result<std::vector<VariableSource>> RunFiles::variable_sources(const Run& run) {
  return json::decode_as<std::vector<VariableSource>>(TRY(find(run, VariableSource::kFile)).value_or("[]"),
                                                      "the sources of the run's variables");
}

Result<std::vector<std::string>> RunFiles::changes_since_plan(const Workspace& workspace, const Run& run) {
  if (!run.has_open_plan()) return {};
  const std::optional<RunInputs> fixed = TRY(fixed_inputs(artifacts_, run));
  if (!fixed) return std::vector{std::string(api::kInputsUnknown)};
  const RunInputs now = TRY(inputs_from(workspace, TRY(variables_.given_to(workspace))));
  std::vector<std::string> changes;
  if (!fixed->workspace.empty() && (now.workspace != fixed->workspace || now.project != fixed->project))
    changes.emplace_back("the workspace's name or project was changed");
  if (now.working_directory != fixed->working_directory) changes.emplace_back("the working directory was changed");
  if (now.engine != fixed->engine || now.version != fixed->version)
    changes.emplace_back("the engine or its version was changed");
  if (workspace.pool() != run.pool) changes.emplace_back("the pool was changed");
  compare("variable", fixed->variables, now.variables, changes);
  compare("environment variable", fixed->environment, now.environment, changes);
  return changes;
}

Result<std::optional<api::Request>> RunFiles::request_of(const Run& run) {
  const std::optional<std::string> text = TRY(artifacts_.find(run.configuration, run.request));
  if (!text) return std::nullopt;
  const auto request = TRY(json::decode_as<api::Request>(*text, "a run's request"));
  return run.repeats_another() ? request.to_repeat() : request;
}

Result<> RunFiles::clean_up_after(const Run& run) {
  if (!run.may_be_applied()) return {};
  TRY(artifacts_.remove(run.id, run.file_of_plan(RunInputs::kFile)));
  if (!run.planned.has_changes) return {};
  TRY(artifacts_.remove(run.id, run.file_of_plan(api::file::kPlan)));
  return artifacts_.remove(run.id, run.file_of_plan(api::file::kFolder));
}

}  // namespace tfkeep::server
