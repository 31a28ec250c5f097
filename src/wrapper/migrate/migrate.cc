#include "wrapper/migrate/migrate.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "tfstate/document.h"
#include "wrapper/migrate/eject.h"
#include "wrapper/project/git.h"
#include "wrapper/project/guards.h"
#include "wrapper/project/workspaces.h"
#include "wrapper/run/engine_run.h"
#include "wrapper/run/session.h"

namespace tfkeep::wrapper {
namespace {

using engine::CommandLine;
using Origin = OldStates::Origin;

Result<state::Version> store(State& state, const OldState& old, bool force) {
  const state::Outside copy{.bytes = old.bytes, .description = old.description, .place = place_of(old.description)};
  state::Version version = TRY(state.take_in(copy, force));
  TRY(state.publish_view(old.bytes, version.number));
  return version;
}

struct Copy {
  OldStates old;
  State base;
  std::vector<std::string> notices;
};

// A workspace that was ejected and has not come back with a state had none, or has been deleted outside.
Result<> end_ejections(const State& base, Console& console) {
  std::vector<std::string> workspaces = TRY(list_workspaces(base));
  workspaces.emplace_back(engine::kDefaultWorkspace);
  for (const std::string& workspace : workspaces) {
    State state = TRY(open_workspace(base, workspace));
    const state::Head head = TRY(state.head());
    if (!head.lock || head.lock->operation != state::kEjected) continue;
    if (!head.current) {
      TRY(state.unlock(head.lock->id));
      continue;
    }
    console.warning(std::format("state \"{}\" has {}, and has not come back", state.name(), head.lock->info),
                    "To use it as it was when it left: tfkeep locks --break " + head.lock->id);
  }
  return {};
}

// Stores the old states, but does not yet make them the folder's.
Result<Copy> copy_in(Project& project, const CommandLine& global, const std::optional<engine::Backend>& backend,
                     const MigrateOptions& options) {
  OldStates found = TRY(read_old_states(project, global, backend, options));
  auto base = TRY(project.open_base(IfUnnamed::kPrepare));
  Copy copy{.old = std::move(found), .base = std::move(base)};
  for (const OldState& old : copy.old.states) {
    Result<State> opened = open_workspace(copy.base, old.workspace);
    State state =
        TRY(failed_with(opened, Code::kNotFound) ? create_workspace(copy.base, old.workspace) : std::move(opened));
    if (old.bytes.empty()) continue;
    const state::Version version = TRY(store(state, old, options.force));
    copy.notices.push_back(
        std::format("stored the state from {} as version {} of \"{}\"", old.description, version.number, state.name()));
  }
  TRY(end_ejections(copy.base, *project.host().console));
  if (copy.old.origin == Origin::kBackend &&
      TRY(read_old_states(project, global, backend, {})).states != copy.old.states) {
    return fail(Code::kConflict, std::format("someone wrote to the {} backend during the migration", backend->type),
                "Stop other runs, and run `tfkeep migrate` again.");
  }
  return copy;
}

Result<> set_aside(const Path& file) {
  Path aside = file.string() + ".pre-tfkeep";
  for (int number = 2; path_exists(aside); ++number) aside = std::format("{}.pre-tfkeep-{}", file.string(), number);
  return rename_file(file, aside);
}

// The old backend may have had a workspace selected that has become the default one.
Result<> mend_selection(const Project& project, const OldStates& old) {
  if (std::ranges::contains(old.states, project.workspace(), &OldState::workspace) ||
      project.workspace() == engine::kDefaultWorkspace || old.origin != Origin::kBackend) {
    return {};
  }
  project.host().console->warning(
      std::format(R"(`terraform.workspace` was "{}", and is now "default")", project.workspace()),
      "If the configuration uses it, write the old name there instead.");
  return engine::select_workspace(project.working_directory(), project.host().environment, engine::kDefaultWorkspace);
}

Result<> list_plaintext(const Project& project, const OldStates& old, const std::optional<engine::Backend>& backend) {
  std::vector<std::string> places;
  if (old.origin == Origin::kBackend) {
    places.push_back(std::format("the {} backend, with any versions and backups that it keeps", backend->type));
  }
  if (old.origin == Origin::kFile && is_file(old.states[0].description)) places.push_back(old.states[0].description);
  for (const Path& entry : TRY(list_directory(project.working_directory()))) {
    const bool may_hold_state = is_file(entry) || entry.filename() == engine::kLocalWorkspacesFolder;
    if (entry.filename().string().contains(".tfstate") && entry.extension() != ".age" && may_hold_state &&
        !std::ranges::contains(places, entry.string())) {
      places.push_back(entry);
    }
  }
  if (places.empty()) return {};
  const bool could_be_committed = std::ranges::any_of(places, [&](const std::string& place) {
    return path_exists(place) && Path(place).parent_path() == project.folder() &&
           !git::ignored_by(place, project.host().environment);
  });
  for (std::string& place : places) place = printable(place);
  if (could_be_committed) places.emplace_back("Git does not ignore all of these, so take care not to commit them.");
  project.host().console->warning("the state is still in the clear here; delete these once you are satisfied:",
                                  join(places, "\n"));
  return {};
}

Result<std::string> ask_engine_about(const Project& project, State& state, const CommandLine& command_line) {
  Session session(project, state, {.operation = "migrate"});
  std::unique_ptr<backend::Loopback> backend = TRY(start_backend(project, session, "migrate"));
  Result<std::string> answer = ask_engine(project, command_line, [&](os::Command& command) {
    backend->configure(command.environment);
    command.environment.set("TF_WORKSPACE", std::string(engine::kDefaultWorkspace));
  });
  backend.reset();
  TRY(session.finish([] { return false; }));
  if (!answer) answer.error().hint = "The state is stored. Mend that, and run: tfkeep init";
  return answer;
}

// Initialises the folder for tfkeep, and has the engine read each state back.
Result<> verify_with_engine(const Project& project, Copy& copy, const CommandLine& global) {
  TRY(project.copy_backend_file_for_engine());
  TRY(ask_engine_about(project, copy.base, global.with({"init", "-input=false"})));
  for (const OldState& old : copy.old.states) {
    const tfstate::Stamp expected = tfstate::read_stamp(old.bytes);
    if (old.bytes.empty()) continue;
    State state = TRY(open_workspace(copy.base, old.workspace));
    const tfstate::Stamp got =
        tfstate::read_stamp(TRY(ask_engine_about(project, state, global.with({"state", "pull"}))));
    if (expected.lineage && (got.lineage != expected.lineage || got.serial != expected.serial)) {
      return fail(Code::kFailed, "the engine reads another lineage or serial than was stored", "Go back: tfkeep eject");
    }
  }
  return {};
}

}  // namespace

Result<> migrate(Project& project, const CommandLine& global, MigrateOptions options) {
  CommandLine init({"init"});
  TRY(init.absorb(project.host().environment));
  options.backend_config.insert_range(options.backend_config.begin(), init.flags("backend-config"));
  project.see_departed();
  const engine::Location last_chosen = project.backend_choice().value_or(BackendChoice()).from_init;
  // A file says nothing of a backend, so it goes to the state that the folder is using.
  const bool is_plain_file = options.file && options.backend_config.empty();
  project.set_backend_purpose(is_plain_file ? Purpose::kManage : Purpose::kAddState,
                              {.config = options.backend_config,
                               .reconfigures = is_plain_file && !project.backend_file(),
                               .asks_old_backend = !is_plain_file});
  const BackendChoice choice = TRY(project.backend_choice());
  const std::optional<engine::Backend> backend = TRY(other_backend(project, !options.backend_config.empty()));
  // Pulling initialises the folder for the old backend, which a failure must undo.
  const Path record =
      engine::data_directory(project.working_directory(), project.host().environment) / engine::kLocalStateFile;
  const std::optional<std::string> recorded = TRY(read_file_if_present(record));
  Result<Copy> copied = copy_in(project, global, backend, options);
  if (!copied && recorded) best_effort(write_file(record, *recorded));
  Copy copy = TRY(std::move(copied));

  const bool keeps_type = !backend && project.backend_file() && !project.backend_file()->backends.empty();
  TRY(project.adopt(copy.base, keeps_type ? choice.type : backend.value_or(engine::Backend()).type,
                    is_plain_file ? TRY(project.choice_for_new_backend_file()) : choice));
  TRY(project.save_backend_choice());
  for (const Path& file : TRY(local_state_files(project))) {
    if (copy.old.origin != Origin::kFile) TRY(set_aside(file));
  }
  TRY(remove_file(record));
  for (const std::string& notice : copy.notices) project.host().console->notice(notice);
  TRY(mend_selection(project, copy.old));
  TRY(list_plaintext(project, copy.old, backend));

  // A Terragrunt unit's own folder has nothing for the engine to initialise.
  const bool has_configuration = TRY(engine::configuration_files(project.working_directory())).size() > 1;
  if (!has_configuration || project.is_bare_unit()) return {};
  TRY(verify_with_engine(project, copy, global));
  // Whoever ran `init` for another environment must not find that their next plan is for this one.
  const bool has_switched = !options.backend_config.empty() && !last_chosen.empty() && last_chosen != choice.from_init;
  project.host().console->notice(std::format("the engine reads it back; `{} plan` should show no changes",
                                             project.under_terragrunt() ? "terragrunt" : "tfkeep"),
                                 has_switched ? "First choose the environment: tfkeep init -backend-config=…" : "");
  return has_switched ? remove_file(record) : Result<>{};
}

}  // namespace tfkeep::wrapper
