#include "server/runs/run_files.h"

#include <algorithm>
#include <format>

namespace tfkeep::server {
namespace {

Result<RunInputs> present_inputs(Variables& variables, const Workspace& workspace) {
  RunInputs inputs{.working_directory = workspace.setting("working-directory"),
                   .engine = workspace.setting("engine"),
                   .version = workspace.setting("terraform-version")};
  for (const Variable& one : TRY(variables.list(workspace))) {
    (one.category == "env" ? inputs.environment : inputs.variables).push_back(one.for_job());
  }
  return inputs;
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

Result<RunInputs> RunFiles::fix_inputs(const Workspace& workspace, const Run& run) {
  if (!run.may_be_applied()) return present_inputs(variables_, workspace);
  if (std::optional<RunInputs> fixed = TRY(fixed_inputs(artifacts_, run))) return *std::move(fixed);
  RunInputs inputs = TRY(present_inputs(variables_, workspace));
  if (run.status == Status::kPlanning)
    TRY(artifacts_.put(run.id, run.file_of_plan(RunInputs::kFile), json::to_text(inputs)));
  return inputs;
}

Result<std::vector<std::string>> RunFiles::changes_since_plan(const Workspace& workspace, const Run& run) {
  if (!run.has_open_plan()) return {};
  const std::optional<RunInputs> fixed = TRY(fixed_inputs(artifacts_, run));
  if (!fixed) return std::vector{std::string(api::kInputsUnknown)};
  const RunInputs now = TRY(present_inputs(variables_, workspace));
  std::vector<std::string> changes;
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
  return TRY(json::decode_as<api::Request>(*text, "a run's request"));
}

Result<> RunFiles::clean_up_after(const Run& run) {
  if (!run.may_be_applied()) return {};
  TRY(artifacts_.remove(run.id, run.file_of_plan(RunInputs::kFile)));
  if (!run.planned.has_changes) return {};
  TRY(artifacts_.remove(run.id, run.file_of_plan(api::file::kPlan)));
  return artifacts_.remove(run.id, run.file_of_plan(api::file::kFolder));
}

}  // namespace tfkeep::server
