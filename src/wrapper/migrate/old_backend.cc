#include "wrapper/migrate/old_backend.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "tfstate/document.h"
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

Result<> initialise_old(const Project& project, const CommandLine& global, const engine::Backend& backend,
                        const MigrateOptions& options) {
  if (!needs_init(project, backend, options)) return {};
  std::vector<std::string> init = {"init", "-input=false"};
  TRY(forget_initialised_backend(project, project.working_directory()));
  TRY(ask_engine(project, global.with(std::move(init)), [&](os::Command& command) {
    for (const std::string& setting : options.backend_config) command.arguments.push_back("-backend-config=" + setting);
  }));
  return {};
}

Result<std::vector<std::string>> workspaces_in(const Project& project, const CommandLine& global,
                                               const engine::Backend& backend) {
  if (backend.type == "http") return std::vector{std::string(kDefaultWorkspace)};  // It fails to list its only one.
  const std::string listed = TRY(ask_engine(project, global.with({"workspace", "list", "-no-color"})));
  std::vector<std::string> names;
  for (const std::string_view line : split(listed, '\n')) {
    const bool is_entry = (line.starts_with("* ") || line.starts_with("  ")) && !trim(line.substr(2)).contains(' ');
    if (is_entry) names.emplace_back(trim(line.substr(2)));
  }
  return names;
}

Result<std::vector<OldState>> pull(const Project& project, const CommandLine& global, const engine::Backend& backend,
                                   const MigrateOptions& options) {
  TRY(initialise_old(project, global, backend, options));
  const std::vector<std::string> names = TRY(workspaces_in(project, global, backend));
  std::vector<OldState> states;
  for (const std::string& name : names) {
    std::string bytes = TRY(ask_engine(project, global.with({"state", "pull"}),
                                       [&](os::Command& command) { command.environment.set("TF_WORKSPACE", name); }));
    if (trim(bytes).empty() || tfstate::read_stamp(bytes).lineage == "") bytes.clear();
    std::string description = std::format("the {} backend", backend.type);
    if (names.size() > 1) description += std::format("'s workspace {}", name);
    states.push_back({.workspace = name, .bytes = std::move(bytes), .description = std::move(description)});
  }
  // A `cloud` block that names its one workspace gives it to every clone. Only the default one does that here.
  if (backend.type == "cloud" && states.size() == 1) states[0].workspace = kDefaultWorkspace;
  return states;
}

// The engine sees the old backend only while there is no backend file. A crash in between leaves a folder that stops
// every run.
Result<std::vector<OldState>> pull_without_backend_file(const Project& project, const CommandLine& global,
                                                        const engine::Backend& backend, const MigrateOptions& options) {
  const Path backend_file = project.working_directory() / kBackendFileName;
  const std::optional<std::string> text = TRY(read_file_if_present(backend_file));
  TRY(remove_file(backend_file));
  Result<std::vector<OldState>> pulled = pull(project, global, backend, options);
  if (text) TRY(write_file(backend_file, *text, {.mode = 0644}));
  return pulled;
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
    auto pulled = TRY(pull_without_backend_file(project, global, *backend, options));
    return OldStates{Origin::kBackend, std::move(pulled)};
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
    return fail(Code::kInvalid, std::format("the {} backend has no state", backend->type),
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

}  // namespace tfkeep::wrapper
