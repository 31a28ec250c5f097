#include "wrapper/migrate/old_backend.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "os/memory_file.h"
#include "tfstate/fence.h"
#include "wrapper/project/guards.h"
#include "wrapper/run/run.h"

namespace tfkeep::wrapper {
namespace {

using engine::CommandLine;
using engine::kDefaultWorkspace;
using Origin = OldStates::Origin;

bool needs_init(const Project& project, const engine::Backend& backend, const MigrateOptions& options) {
  const auto initialised = engine::initialised_backend(project.working_directory(), project.host().environment);
  return !initialised || initialised->type != backend.type || initialised->is_plain_http() ||
         !options.backend_config.empty();
}

// Answers false if a fence has made it fail. The engine has recorded the backend by then.
Result<bool> initialise_old(const Project& project, const CommandLine& global, const engine::Backend& backend,
                            const MigrateOptions& options) {
  if (!needs_init(project, backend, options)) return true;
  TRY(forget_initialised_backend(project, project.working_directory()));
  const os::MemoryFile errors = TRY(os::MemoryFile::create());
  const Result<std::string> done =
      ask_engine(project, global.with({"init", "-input=false", "-no-color"}), [&](os::Command& command) {
        for (const std::string& setting : options.backend_config)
          command.arguments.push_back("-backend-config=" + setting);
        command.errors = errors.fd();
      });
  const std::string said = TRY(errors.read());
  if (!done && said.contains(tfstate::kFenceProvider)) return false;
  project.host().console->write(said);
  TRY(done);
  return true;
}

Result<std::vector<std::string>> workspaces_in(const Project& project, const CommandLine& global,
                                               const BackendSettings& backend) {
  if (backend.has_only_default()) return std::vector{std::string(kDefaultWorkspace)};
  return parse_workspace_list(TRY(ask_engine(project, global.with({"workspace", "list", "-no-color"}))));
}

// The engine runs in the folder if it can, because only there does tofu know how to decrypt.
Result<OldStates> pull(const Project& project, const CommandLine& global, const engine::Backend& backend,
                       const MigrateOptions& options) {
  OldStates old{.origin = Origin::kBackend};
  old.has_failed_init = !TRY(initialise_old(project, global, backend, options));
  old.backend = TRY(BackendSettings::recorded_in(project));
  std::optional<BackendClient> apart;
  if (old.has_failed_init) {
    TRY(forget_initialised_backend(project, project.working_directory()));
    apart = TRY(BackendClient::open(project, *old.backend, backend.type == "cloud" ? "" : project.workspace()));
  }
  const std::vector<std::string> names =
      TRY(apart ? apart->workspaces() : workspaces_in(project, global, *old.backend));
  for (const std::string& name : names) {
    const auto select = [&](os::Command& command) { command.environment.set("TF_WORKSPACE", name); };
    std::string bytes =
        written_state(TRY(apart ? apart->pull(name) : ask_engine(project, global.with({"state", "pull"}), select)));
    std::string description = old.backend->description();
    if (names.size() > 1) description += std::format("'s workspace {}", name);
    old.states.push_back(
        {.workspace = name, .bytes = std::move(bytes), .description = std::move(description), .old_workspace = name});
  }
  // A `cloud` block that names its one workspace gives it to every clone. Only the default one does that here.
  if (backend.type == "cloud" && old.states.size() == 1) old.states[0].workspace = kDefaultWorkspace;
  return old;
}

Result<OldState> read_from(const Path& file, std::string workspace) {
  const std::string bytes = TRY(read_file(file, tfstate::kMaxStateSize));
  return OldState{
      .workspace = std::move(workspace), .bytes = std::string(without_byte_order_mark(bytes)), .description = file};
}

Result<std::vector<OldState>> read_local(const Project& project, const std::vector<Path>& files) {
  std::vector<OldState> states;
  for (const Path& file : files) {
    const bool is_of_workspace = file.parent_path().parent_path().filename() == engine::kLocalWorkspacesFolder;
    const std::string workspace(is_of_workspace ? file.parent_path().filename().string() : kDefaultWorkspace);
    // Under Terragrunt, the working copy comes first and is the one in use.
    if (!std::ranges::contains(states, workspace, &OldState::workspace))
      states.push_back(TRY(read_from(file, workspace)));
  }
  for (const Path& folder : TRY(list_directory(project.working_directory() / engine::kLocalWorkspacesFolder))) {
    const std::string workspace = folder.filename();
    if (path_exists(folder / ".") && !std::ranges::contains(states, workspace, &OldState::workspace)) {
      states.push_back({.workspace = workspace, .description = folder});
    }
  }
  return states;
}

Result<OldStates> find(const Project& project, const CommandLine& global, const std::optional<engine::Backend>& backend,
                       const MigrateOptions& options) {
  const std::vector<Path> local = TRY(local_state_files(project));
  if (options.file && !std::ranges::contains(local, resolve(".", *options.file))) {
    auto only = TRY(read_from(*options.file, project.workspace()));
    return OldStates{Origin::kFile, {std::move(only)}};
  }
  if (!options.file && backend && backend->type != "local" && !local.empty() &&
      (!project.backend_file() || !options.backend_config.empty()) && needs_init(project, *backend, options)) {
    return fail(Code::kInvalid,
                std::format("the state may be in {} or in the {} backend", local.front().string(), backend->type),
                std::format("If it is the file, name it: {}\nIf it is the backend, move the file away.",
                            project.how_to_run("migrate " + shell_quote(local.front().string()))));
  }
  const bool uses_backend =
      backend && (!project.backend_file() || project.backend_file()->replaces != backend->type || local.empty());
  const BackendChoice choice = TRY(project.backend_choice());
  if (!options.file && uses_backend && (backend->type != "local" || backend->has_settings || choice.has_given())) {
    OldStates old;
    TRY(without_backend_file(project, [&]() -> Result<> {
      old = TRY(pull(project, global, *backend, options));
      return {};
    }));
    return old;
  }
  if (!local.empty()) {
    auto states = TRY(read_local(project, local));
    return OldStates{Origin::kLocalBackend, std::move(states)};
  }
  if (project.is_bare_unit()) {
    return fail(Code::kInvalid, "this is a Terragrunt unit, and only Terragrunt knows where its state is",
                std::format("Run: {}\nWith another download folder, pipe the bare engine's `terragrunt state pull` "
                            "into: tfkeep migrate -",
                            project.how_to_run("migrate")));
  }
  return fail(Code::kInvalid, "there is nothing to migrate: no local state, and no other backend in the configuration",
              "To start a new state: tfkeep init\nTo bring in a state file: tfkeep migrate FILE");
}

}  // namespace

Result<std::string> ask_engine(const Project& project, const CommandLine& command_line,
                               const std::function<void(os::Command&)>& adjust) {
  const bool is_init = command_line.command() == "init";
  os::Command command = TRY(is_init ? init_command(project, command_line) : engine_command(project, command_line));
  command.environment.unset("TF_CLI_ARGS");
  if (adjust) adjust(command);
  os::Captured captured = TRY(os::capture(command));
  if (captured.exit_code == 0) return std::move(captured.output);
  return fail(Code::kFailed, std::format("`{} {}` failed", command.program.filename().string(), command_line.command()),
              "Mend what it reports above, and run `tfkeep migrate` again.");
}

Result<OldStates> read_old_states(const Project& project, const CommandLine& global,
                                  const std::optional<engine::Backend>& backend, const MigrateOptions& options) {
  OldStates old = TRY(find(project, global, backend, options));
  const bool are_all_empty = std::ranges::all_of(old.states, &std::string::empty, &OldState::bytes);
  if (are_all_empty && old.origin == Origin::kBackend) {
    return fail(Code::kNotFound, std::format("the {} backend has no state", backend->type),
                std::format("Check its settings.\n{}If there is no state yet: tfkeep {}",
                            project.backend_file()
                                ? "If they are a new name for a state that is in tfkeep, run `init` with them, "
                                  "and then: tfkeep trust --backend\n"
                                : "",
                            kTrustNew));
  }
  for (const OldState& one : old.states) {
    if (one.bytes.empty() ? !are_all_empty : tfstate::looks_like_state(one.bytes)) continue;
    return fail(Code::kInvalid, std::format("{} does not hold a whole state file in UTF-8", one.description),
                "Nothing was changed. Check that the engine itself can read it.");
  }
  return old;
}

Result<> check_unchanged(const Project& project, const CommandLine& global,
                         const std::optional<engine::Backend>& backend, const MigrateOptions& options,
                         const OldStates& old) {
  if (old.origin != Origin::kBackend) return {};
  const MigrateOptions again = old.has_failed_init ? options : MigrateOptions();  // Otherwise that `init` still holds.
  if (TRY(read_old_states(project, global, backend, again)).states == old.states) return {};
  return fail(Code::kConflict, std::format("someone wrote to the {} backend during the migration", backend->type),
              "Stop other runs, and run `tfkeep migrate` again.");
}

Result<BackendSettings> settings_of_own_backend(const Project& project, const CommandLine& global,
                                                const engine::Backend& backend, const MigrateOptions& options) {
  TRY(without_backend_file(project,
                           [&] { return initialise_old(project, global, backend, options).transform([](bool) {}); }));
  return BackendSettings::recorded_in(project);
}

Result<> without_backend_file(const Project& project, const std::function<Result<>()>& work) {
  const Path backend_file = project.working_directory() / kBackendFileName;
  const std::optional<std::string> text = TRY(read_file_if_present(backend_file));
  TRY(remove_file(backend_file));
  Result<> done = work();
  if (text) TRY(write_file(backend_file, *text, {.mode = 0644}));
  return done;
}

Result<> undoing_init_on_failure(const Project& project, const std::function<Result<>()>& work) {
  const Path record =
      engine::data_directory(project.working_directory(), project.host().environment) / engine::kLocalStateFile;
  const std::optional<std::string> recorded = TRY(read_file_if_present(record));
  Result<> done = work();
  if (!done && recorded) best_effort(write_file(record, *recorded));
  return done;
}

}  // namespace tfkeep::wrapper
