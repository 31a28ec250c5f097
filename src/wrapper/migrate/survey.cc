#include "wrapper/migrate/survey.h"

#include "base/text.h"
#include "wrapper/fence/fence.h"
#include "wrapper/fence/readers.h"
#include "wrapper/project/guards.h"
#include "wrapper/project/workspaces.h"
#include "wrapper/remote/server_workspace.h"

namespace tfkeep::wrapper {
namespace {

Result<> add_part(const Project& project, Survey& found, const std::string& workspace, std::string_view bytes,
                  std::string place) {
  found.parts.push_back({.workspace = workspace, .size = bytes.size(), .place = std::move(place)});
  for (const RemoteRead& read : TRY(remote_reads(project.working_directory(), bytes))) {
    if (read.place.is_known()) found.reads.push_back(read.place.id());
  }
  return {};
}

Result<> survey_moved(Project& project, Survey& found) {
  project.see_departed();
  found.backend = project.backend_file()->replaces.empty() ? "local" : project.backend_file()->replaces;
  bool has_frozen_copy = false;
  for (const State& base : TRY(project.open_every_base())) {
    // An old backend that cannot be reached does not undo the move.
    if (const Result<> none = check_no_stray_workspace(project, base); failed_with(none, Code::kConflict)) TRY(none);
    for (auto& [workspace, state] : TRY(open_every_workspace(base))) {
      const std::optional<OldCopy> old = TRY(OldCopy::of(state));
      const std::string bytes = TRY(state.read_current()).value_or(state::Snapshot()).bytes;
      TRY(add_part(project, found, workspace, bytes, old ? old->backend.place_of(old->workspace, project).id() : ""));
      found.has_old_copy |= old.has_value();
      if (old) has_frozen_copy |= !TRY(is_fence_current(state, *old));
    }
  }
  found.status = found.has_old_copy && !has_frozen_copy ? Survey::kFenced : Survey::kMoved;
  return {};
}

Result<> check_name_is_free(const Project& project, Survey& found) {
  if (!project.settings().store) return {};
  const store::Store store = TRY(project.store());
  if (store.is_remote) TRY(project.check_could_create());
  found.name = TRY(project.name());
  const std::optional<state::StoredHead> stored = TRY(state::peek_head(store, found.name));
  if (!stored || !stored->head.current || stored->head.has_left()) return {};
  const std::string& last = stored->head.current->operation;
  if (last == "migrate" || last == state::kEarlier) return {};  // An attempt may have been cut short.
  return fail(Code::kConflict, std::format("the store already has a state \"{}\"", found.name));
}

Result<> survey_unmoved(const Project& project, const engine::CommandLine& global, const MigrateOptions& options,
                        Survey& found) {
  const std::optional<engine::Backend> backend = TRY(other_backend(project, !options.backend_config.empty()));
  found.backend = backend ? backend->type : "local";
  if (TRY(ServerWorkspace::of(project, options.backend_config))) {
    found.status = Survey::kOnServer;
    return {};
  }
  found.needs_init = backend && project.under_terragrunt() &&
                     !engine::initialised_backend(project.working_directory(), project.host().environment);
  if (found.needs_init) return fail(Code::kInvalid, "the unit is not initialised; run `terragrunt init`");
  const BackendChoice choice = TRY(project.backend_choice());
  if (!project.under_terragrunt() && options.backend_config.empty() &&
      (!choice.from_init.empty() || choice.computed_setting())) {
    return fail(Code::kInvalid,
                "its backend's settings are given from outside, so it may have several states; migrate each");
  }
  const bool has_nothing = !backend && TRY(local_state_files(project)).empty();
  const Result<OldStates> read =
      has_nothing ? fail(Code::kNotFound, "") : read_old_states(project, global, backend, options);
  if (failed_with(read, Code::kNotFound)) {
    found.status = Survey::kEmpty;
    return {};
  }
  if (!read) return std::unexpected(read.error());
  for (const OldState& one : read->states) {
    if (tfstate::is_fence(one.bytes)) return fail(Code::kConflict, "it has already moved; update your checkout");
    const engine::Place place = read->backend ? read->backend->place_of(one.old_workspace, project)
                                              : engine::Place::of("local", {}, one.workspace, project.folder());
    TRY(add_part(project, found, one.workspace, one.bytes, place.id()));
    if (options.sends_sensitive_outputs || !read->backend) continue;
    const std::vector<std::string> missing =
        TRY(readers_in_repository(project, place, tfstate::sensitive_outputs(one.bytes)));
    if (!missing.empty()) found.warning = "a fence has no sensitive outputs by default, but " + join(missing, "; ");
  }
  if (options.fence && read->backend &&
      TRY(engine::has_encryption(project.working_directory(), project.host().environment)))
    return fail(Code::kInvalid, "tofu encrypts it, so it cannot be fenced; migrate it without --fence");
  return check_name_is_free(project, found);
}

}  // namespace

Survey survey(Project& project, const engine::CommandLine& global, const MigrateOptions& options) {
  Survey found;
  // A migration that was cut short has left a local state beside the backend file.
  const bool has_moved = project.backend_file() && local_state_files(project).value_or(std::vector<Path>()).empty();
  const Result<> done = has_moved ? survey_moved(project, found) : survey_unmoved(project, global, options, found);
  if (!done) {
    found.status = Survey::kBlocked;
    found.blocker = done.error().message;
  }
  return found;
}

}  // namespace tfkeep::wrapper
