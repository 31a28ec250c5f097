#include "wrapper/project/guards.h"

#include <algorithm>
#include <format>

#include "base/text.h"

namespace tfkeep::wrapper {
namespace {

bool holds_something(const Path& file) {
  std::error_code ignored;
  return is_file(file) && std::filesystem::file_size(file, ignored) > 0;
}

// The last line of a hint.
std::string offer_to_run_unmigrated(const Project& project) {
  return project.backend_file() ? "" : "\nTo run it as it is until then, set `unmigrated = \"run\"` in tfkeep.toml.";
}

Result<> check_no_local_state(const Project& project) {
  const std::vector<Path> files = TRY(local_state_files(project));
  if (files.empty()) return {};
  return fail(Code::kInvalid, std::format("there is a local state in {}", files.front().string()),
              std::format("Bring it in: {}\nIf it is out of date, move it out of the folder instead.{}",
                          project.how_to_run("migrate"), offer_to_run_unmigrated(project)));
}

Result<> check_backend_file_takes_effect(const Project& project) {
  const Path& folder = project.working_directory();
  Path hiding = folder / Path(kBackendFileName).replace_extension(".tofu");
  if (!path_exists(hiding)) {
    const std::vector<engine::Backend> backends = TRY(engine::declared_backends(folder));
    if (backends.empty() || backends.back().is_plain_http()) return {};
    hiding = backends.back().file;
    if (!engine::is_override(hiding) || hiding.filename().string() < kBackendFileName) return {};
  }
  return fail(Code::kInvalid, std::format("{} would override tfkeep's backend", hiding.string()),
              std::format("Remove its backend block, or rename it to sort before {}.", kBackendFileName));
}

// The engine alone would use that file. With the backend file, it would quietly use our state instead.
Result<> check_names_no_file(const Project& project, const engine::CommandLine& command_line) {
  const std::string& command = command_line.command();
  if (command == "show" || command == "workspace") return {};  // There the flag means something else.
  if (works_on_a_file(command_line)) return {};
  for (const char* name : {"state", "state-out"}) {
    const std::string file = command_line.flag(name).value_or("");
    if (file.empty() || (command == "state" && !command_line.flag("state"))) continue;
    return fail(Code::kInvalid, std::format("-{} names the state file {}, which tfkeep does not keep", name, file),
                std::format("Bring that state in, and then leave the flag out: {}\n"
                            "With a file for each environment, give each a TFKEEP_NAME, there and in later commands.",
                            project.how_to_run("migrate " + shell_quote(file))));
  }
  return {};
}

Result<> check_no_other_backend(const Project& project, const engine::CommandLine& command_line) {
  const std::optional<BackendFile>& backend_file = project.backend_file();
  // Terragrunt goes on generating the block that we replace. A backend file that knows its settings checks more than
  // the type.
  if (backend_file && (project.under_terragrunt() || !backend_file->backends.empty())) return {};

  const std::string migrate = project.how_to_run("migrate");
  const auto backend = TRY(other_backend(project, command_line.flag("backend-config").has_value()));
  if (backend && (!backend_file || backend_file->replaces != backend->type)) {
    return fail(Code::kInvalid,
                std::format("{} keeps the state in the {} backend", backend->file.string(), backend->type),
                backend_file ? "If the state is in tfkeep, remove that block. If it is there: " + migrate
                             : std::format("Bring that state in: {}{}\nIf there is none yet: tfkeep {}", migrate,
                                           offer_to_run_unmigrated(project), kTrustNew));
  }
  const auto initialised = engine::initialised_backend(project.working_directory(), project.host().environment);
  if (!backend_file && initialised && !initialised->is_plain_http()) {
    return fail(
        Code::kInvalid, std::format("this folder was last used with the {} backend", initialised->type),
        std::format("Put its backend block back, and run: {}\nIf it has no state: tfkeep {}", migrate, kTrustNew));
  }
  return {};
}

}  // namespace

Result<std::vector<Path>> local_state_files(const Project& project) {
  std::vector<Path> files = {project.working_directory() / engine::kLocalStateFile};
  if (project.folder() != project.working_directory()) files.push_back(project.folder() / engine::kLocalStateFile);
  for (const Path& workspace : TRY(list_directory(project.working_directory() / engine::kLocalWorkspacesFolder))) {
    files.push_back(workspace / engine::kLocalStateFile);
  }
  std::erase_if(files, [](const Path& file) { return !holds_something(file); });
  return files;
}

Result<std::optional<engine::Backend>> other_backend(const Project& project, bool has_backend_config) {
  return declared_backend(project.working_directory(), project.host().environment, has_backend_config);
}

Result<std::optional<OwnBackend>> own_backend(const Project& project, std::span<const std::string> backend_config) {
  const std::optional<engine::Backend> block = TRY(other_backend(project, !backend_config.empty()));
  if (!block) return std::nullopt;
  const Environment& environment = project.host().environment;
  OwnBackend own{.type = block->type};
  own.settings = TRY(engine::read_backend_config(backend_config, project.working_directory()));
  const auto initialised = engine::initialised_backend(project.working_directory(), environment);
  if (backend_config.empty() && initialised && initialised->type == own.type) {
    own.settings = initialised->settings;
    engine::Location recorded = engine::location_in(own.type, own.settings, project.folder());
    own.is_in_doubt =
        std::ranges::any_of(engine::location_in(own.type, block->settings, project.folder()),
                            [&](auto& one) { return !one.second.empty() && recorded[one.first] != one.second; });
  }
  own.settings.insert(block->settings.begin(), block->settings.end());
  own.settings.merge(engine::settings_in(own.type, environment));
  return own;
}

Result<bool> is_unmigrated(const Project& project, const engine::CommandLine& command_line) {
  if (project.backend_file()) return false;
  const auto initialised = engine::initialised_backend(project.working_directory(), project.host().environment);
  return TRY(other_backend(project, command_line.flag("backend-config").has_value())) ||
         (initialised && !initialised->is_plain_http()) || !TRY(local_state_files(project)).empty() ||
         !check_names_no_file(project, command_line);
}

// These three use the file whatever the backend is.
bool works_on_a_file(const engine::CommandLine& command_line) {
  const std::string action = command_line.subcommand();
  return command_line.command() == "state" && !command_line.flag("state").value_or("").empty() &&
         (action == "mv" || action == "move" || action == "rm" || action == "remove" || action == "replace-provider");
}

std::optional<NoState> reason_to_start_no_state(const Project& project) {
  const Environment& environment = project.host().environment;
  if (project.backend_file() || environment.get("TFKEEP_NAME")) return std::nullopt;
  const Path& folder = project.folder();
  if (!project.under_terragrunt() && !project.is_bare_unit()) {
    const Path root = find_upward(folder, ".git").value_or(project.settings().root.value_or(folder.parent_path()));
    if (std::ranges::contains(folder.lexically_relative(root.parent_path()).parent_path(), Path("modules")) ||
        engine::is_called_as_module(folder, root)) {
      return NoState::kIsModule;
    }
  }
  if (environment.in_ci()) return NoState::kInCi;
  return std::nullopt;
}

Result<> check_starts_no_state_in_ci(const Project& project) {
  if (!project.host().environment.in_ci() || !reason_to_start_no_state(project)) return {};
  TRY(project.check_could_create());
  return fail(Code::kInvalid,
              std::format("this folder has no {}, and in CI nobody would commit a new one", kBackendFileName),
              std::format("Run `tfkeep init` on your own machine, and commit that file.\n"
                          "For a state that only this job needs, first run: tfkeep {}",
                          kTrustNew));
}

Result<> check_state_is_nowhere_else(const Project& project, const engine::CommandLine& command_line) {
  TRY(check_names_no_file(project, command_line));
  TRY(check_no_other_backend(project, command_line));
  TRY(check_no_local_state(project));
  return check_backend_file_takes_effect(project);
}

}  // namespace tfkeep::wrapper
