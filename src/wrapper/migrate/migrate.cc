#include "wrapper/migrate/migrate.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "wrapper/fence/fence.h"
#include "wrapper/fence/readers.h"
#include "wrapper/migrate/earlier_versions.h"
#include "wrapper/migrate/eject.h"
#include "wrapper/migrate/left_behind.h"
#include "wrapper/migrate/tofu_encryption.h"
#include "wrapper/project/guards.h"
#include "wrapper/project/origin.h"
#include "wrapper/project/workspaces.h"
#include "wrapper/run/engine_run.h"
#include "wrapper/run/run.h"
#include "wrapper/run/session.h"

namespace tfkeep::wrapper {
namespace {

using engine::CommandLine;
using Origin = OldStates::Origin;

struct Copy {
  OldStates old;
  std::optional<State> base;
  std::map<std::string, tfstate::Stamp> stored;  // By workspace.
  std::vector<std::string> notices;
};

// A local backend's own file is set aside, so nothing is left of it to fence or to watch.
Result<bool> leaves_old_copy(const Project& project, const OldStates& old) {
  if (!old.backend) return false;
  return old.backend->type != "local" || TRY(local_state_files(project)).empty();
}

// A fence is expected only by a checkout that knows where the state went.
Result<> check_can_go_ahead(const Project& project, const OldStates& old, const MigrateOptions& options) {
  if (options.history) TRY(check_keeps_history(old));
  if (options.fence && old.backend &&
      TRY(engine::has_encryption(project.working_directory(), project.host().environment))) {
    return fail(Code::kInvalid, "tofu encrypts this state, so tfkeep cannot send its outputs to a fence",
                "Leave out --fence.");
  }
  const bool is_known =
      project.backend_file() && !states_matching(*project.backend_file(), TRY(project.backend_choice())).empty();
  for (const OldState& one : old.states) {
    if (!tfstate::is_fence(one.bytes) || (is_known && old.backend)) continue;
    return fail(
        Code::kConflict, std::format("{} holds a fence: the state has already moved to tfkeep", one.description),
        std::format("Update your checkout, so that it has {}.\nIf that file is lost: tfkeep trust", kBackendFileName));
  }
  return {};
}

// Whether an earlier migration has brought in this very state, whatever has been written since.
Result<bool> has_been_brought_in(State& state, const OldState& old) {
  const state::Head head = TRY(state.head());
  if (!head.current || head.has_left()) return false;
  const tfstate::Stamp stamp = tfstate::read_stamp(old.bytes);
  if (const std::optional<OldCopy> known = TRY(OldCopy::of(state))) return known->stamp == stamp;
  for (const state::Version& version : TRY(state.history())) {
    if (version.operation == "migrate" && version.serial == stamp.serial &&
        tfstate::read_stamp(TRY(state.read_body(version)).bytes) == stamp)
      return true;
  }
  return false;
}

Result<> store_history(const Project& project, State& state, const OldState& old, Copy& copy) {
  const std::optional<state::Version> current = TRY(state.head()).current;
  if (current && current->operation != state::kEarlier) {
    project.host().console->warning(
        std::format("state \"{}\" already has versions, and earlier ones cannot be put before them", state.name()));
    return {};
  }
  const std::uint64_t count =
      TRY(store_earlier_versions(state, TRY(earlier_versions(project, *copy.old.backend, old))));
  copy.notices.push_back(std::format("brought along {} from {}", counted(count, "earlier version"), old.description));
  return {};
}

Result<> store(const Project& project, const CommandLine& global, State& state, const OldState& old,
               const MigrateOptions& options, Copy& copy) {
  if (options.history) TRY(store_history(project, state, old, copy));
  const std::string bytes = TRY(as_the_engine_stores_it(project, global, copy.old, old.bytes));
  const state::Outside outside{.bytes = bytes,
                               .description = old.description,
                               .place = copy.old.backend ? copy.old.backend->description() : place_of(old.description)};
  const state::Version version = TRY(state.take_in(outside, options.force));
  record_author(project, state, version);
  TRY(state.publish_view(bytes, version.number));
  copy.stored[old.workspace] = tfstate::read_stamp(bytes);
  copy.notices.push_back(
      std::format("stored the state from {} as version {} of \"{}\"", old.description, version.number, state.name()));
  return {};
}

// A fence that has been asked for before stays wanted, even if someone has written over it.
Result<> record_old_copy(const State& state, const BackendSettings& backend, const OldState& old) {
  OldCopy known = TRY(OldCopy::of(state)).value_or(OldCopy());
  known.backend = backend;
  known.workspace = old.old_workspace;
  if (known.status == OldCopy::Status::kReturned) known = {.backend = backend, .workspace = old.old_workspace};
  if (tfstate::is_fence(old.bytes)) {
    known.status = OldCopy::Status::kFenced;
  } else {
    known.stamp = tfstate::read_stamp(old.bytes);
  }
  return known.save(state);
}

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
Result<> copy_in(Project& project, const CommandLine& global, const std::optional<engine::Backend>& backend,
                 const MigrateOptions& options, Copy& copy) {
  copy.old = TRY(read_old_states(project, global, backend, options));
  TRY(check_can_go_ahead(project, copy.old, options));
  State& base = copy.base.emplace(TRY(project.open_base(IfUnnamed::kPrepare)));
  for (const OldState& old : copy.old.states) {
    Result<State> opened = open_workspace(base, old.workspace);
    const bool is_fence = tfstate::is_fence(old.bytes);
    if (is_fence && failed_with(opened, Code::kNotFound)) continue;  // It has been deleted since it moved.
    State state = TRY(failed_with(opened, Code::kNotFound) ? create_workspace(base, old.workspace) : std::move(opened));
    const bool is_encrypted = TRY(engine::has_encryption(project.working_directory(), project.host().environment));
    const bool may_be_here = (options.fence || is_encrypted) && copy.old.backend && !options.force;
    if (!old.bytes.empty() && !is_fence && !(may_be_here && TRY(has_been_brought_in(state, old))))
      TRY(store(project, global, state, old, options, copy));
    if (TRY(leaves_old_copy(project, copy.old))) TRY(record_old_copy(state, *copy.old.backend, old));
  }
  TRY(end_ejections(base, *project.host().console));
  return check_unchanged(project, global, backend, options, copy.old);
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
  TRY(ask_engine_about(project, *copy.base, global.with({"init", "-input=false"})));
  for (const auto& [workspace, expected] : copy.stored) {
    State state = TRY(open_workspace(*copy.base, workspace));
    const tfstate::Stamp got =
        tfstate::read_stamp(TRY(ask_engine_about(project, state, global.with({"state", "pull"}))));
    if (expected.lineage && (got.lineage != expected.lineage || got.serial != expected.serial)) {
      return fail(Code::kFailed, "the engine reads another lineage or serial than was stored", "Go back: tfkeep eject");
    }
  }
  return {};
}

// Gives whether the old backend is fenced. Without --fence, this still updates a fence that is there.
Result<bool> settle_old_copies(const Project& project, const Copy& copy, const MigrateOptions& options) {
  Console& console = *project.host().console;
  std::optional<OldCopy::Status> status;
  for (auto& [workspace, state] : TRY(open_every_workspace(*copy.base))) {
    std::optional<OldCopy> old = TRY(OldCopy::of(state));
    if (!old || old->status == OldCopy::Status::kReturned || TRY(state.head()).has_left()) continue;
    if (options.sends_sensitive_outputs) old->sends = tfstate::Outputs::kAll;
    TRY(options.fence ? raise_fence(project, state, *old) : send_outputs(project, state));
    if (options.fence) old->status = OldCopy::Status::kFenced;
    status = old->status;
    if (const std::optional<state::Snapshot> current = TRY(state.read_current()); current && copy.old.backend)
      TRY(warn_of_readers(project, *old, current->bytes));
  }
  if (!copy.old.backend || !status) {
    if (options.fence) console.notice("there is no old backend to fence");
  } else if (status == OldCopy::Status::kFenced) {
    console.notice(std::format("{} is fenced: nobody can apply to it, and its readers get this state's outputs",
                               copy.old.backend->description()));
  } else {
    console.notice(std::format("{} is not fenced: an old branch can apply to it, and its readers see frozen outputs",
                               copy.old.backend->description()),
                   "To stop both: tfkeep fence");
  }
  return status == OldCopy::Status::kFenced;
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
  Copy copy;
  const Result<> copied =
      undoing_init_on_failure(project, [&] { return copy_in(project, global, backend, options, copy); });
  const bool is_here = project.backend_file() && !states_matching(*project.backend_file(), choice).empty();
  if (failed_with(copied, Code::kNotFound) && copy.old.states.empty() && options.fence && is_here) {
    project.host().console->notice("the old backend has no state, so there is nothing to fence");
    return {};
  }
  TRY(copied);

  const bool keeps_type = !backend && project.backend_file() && !project.backend_file()->backends.empty();
  TRY(project.adopt(*copy.base, keeps_type ? choice.type : backend.value_or(engine::Backend()).type,
                    is_plain_file ? TRY(project.choice_for_new_backend_file()) : choice));
  for (const Workspace& one : TRY(open_every_workspace(*copy.base))) {
    if (const std::optional<OldCopy> old = TRY(OldCopy::of(one.state))) note_frozen_copy(project, one.state, *old);
  }
  TRY(project.save_backend_choice());
  if (copy.old.origin != Origin::kFile) TRY(set_local_states_aside(project));
  TRY(forget_initialised_backend(project, project.working_directory()));
  for (const std::string& notice : copy.notices) project.host().console->notice(notice);
  TRY(mend_selection(project, copy.old));

  // A Terragrunt unit's own folder has nothing for the engine to initialise.
  const auto is_the_users = [](const Path& file) { return file.filename() != kBackendFileName; };
  const bool is_checked =
      !project.is_bare_unit() &&
      std::ranges::any_of(TRY(engine::configuration_files(project.working_directory())), is_the_users);
  const Result<bool> is_fenced = (is_checked ? verify_with_engine(project, copy, global) : Result<>{}).and_then([&] {
    return settle_old_copies(project, copy, options);
  });
  TRY(list_plaintext(project, copy.old, is_fenced.value_or(false)));
  const bool lacks_variables = list_variables_left_behind(project, copy.old);
  TRY(is_fenced);
  if (!is_checked) return {};
  // Whoever ran `init` for another environment must not find that their next plan is for this one.
  const bool has_switched = !options.backend_config.empty() && !last_chosen.empty() && last_chosen != choice.from_init;
  project.host().console->notice(std::format("the engine reads it back; {}`{} plan` should show no changes",
                                             lacks_variables ? "with those variables, " : "",
                                             project.under_terragrunt() ? "terragrunt" : "tfkeep"),
                                 has_switched ? "First choose the environment: tfkeep init -backend-config=…" : "");
  if (!has_switched) return {};
  project.set_backend_purpose(Purpose::kManage, {.reconfigures = true});
  TRY(project.save_backend_choice());
  return forget_initialised_backend(project, project.working_directory());
}

}  // namespace tfkeep::wrapper
