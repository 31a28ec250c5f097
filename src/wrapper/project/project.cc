// Project: finding a folder's settings, its backend file and the name of its state. Opening states is in
// project_states.cc.
#include "wrapper/project/project.h"

#include <format>

#include "base/text.h"
#include "crypto/digest.h"
#include "engine/folder.h"
#include "state/format/naming.h"
#include "wrapper/project/git.h"
#include "wrapper/project/workspaces.h"

namespace tfkeep::wrapper {
namespace {

constexpr mode_t kBackendFileMode = 0644;
constexpr std::string_view kTerragruntStack = ".terragrunt-stack";

Path unit_of(const Path& working_directory) {
  Path unit;
  for (const Path& part : working_directory) {
    if (part == kTerragruntCache) return unit;
    unit /= part;
  }
  return working_directory;
}

// Terragrunt deletes the units that it generates for a stack, so their backend files are kept beside the stack's file.
Path backend_file_path_of(const Path& folder) {
  Path kept;
  bool is_generated = false;
  for (const Path& part : folder) {
    if (part != kTerragruntStack) kept /= part;
    if (part == kTerragruntStack && !std::exchange(is_generated, true)) kept /= ".tfkeep";
  }
  return kept / kBackendFileName;
}

}  // namespace

Project::Project(Host host, Path working_directory, Path folder)
    : host_(std::move(host)), working_directory_(std::move(working_directory)), folder_(std::move(folder)) {
  if (const auto key_file = host_.environment.get("TFKEEP_AGE_KEY_FILE"); key_file && folder_ != working_directory_) {
    host_.environment.set("TFKEEP_AGE_KEY_FILE", folder_ / *key_file);
  }
  backend_file_path_ = backend_file_path_of(folder_);
  in_foreign_download_ = folder_ == working_directory_ && find_upward(folder_, ".terragrunt-source-version");
  keychain_ = std::make_shared<keys::Keychain>(host_.environment, *host_.console, host_.transport());
}

Result<Project> Project::locate(Host host, const Path& working_directory) {
  Project project(std::move(host), working_directory, unit_of(working_directory));
  project.settings_ = TRY(load_settings(project.folder_, project.host_.environment));
  project.keychain_->note_configured(project.settings_.keys);
  if (!project.settings_.engine) project.settings_.engine = project.host_.default_engine;
  project.backend_file_ = TRY(read_backend_file(project.backend_file_path_));
  if (!project.backend_file_)
    project.backend_file_ = TRY(read_backend_file(project.folder_ / kBackendFileName));  // Of a generated unit.
  project.workspace_ = engine::selected_workspace(working_directory, project.host_.environment);
  return project;
}

Result<Project> Project::locate_neighbour(const Path& folder, std::string workspace) const {
  Host host = host_;
  host.environment.unset("TFKEEP_NAME");
  // A relative path in these starts at our folder.
  if (host.environment.get("TFKEEP_STORE")) host.environment.set("TFKEEP_STORE", settings_.store.value());
  if (host.environment.get("TFKEEP_BLOBS")) host.environment.set("TFKEEP_BLOBS", settings_.blobs.value());
  Project neighbour = TRY(locate(std::move(host), folder));
  neighbour.keychain_ = keychain_;
  neighbour.purpose_.reset();
  neighbour.workspace_ = std::move(workspace);
  return neighbour;
}

bool Project::is_bare_unit() const {
  return !under_terragrunt() && (is_file(folder_ / "terragrunt.hcl") || is_file(folder_ / "terragrunt.hcl.json"));
}

std::string Project::how_to_run(std::string_view command) const {
  // Terragrunt's own `init` would be stopped by whatever the command is to settle.
  return std::format("{} {}", under_terragrunt() || is_bare_unit() ? "terragrunt run --no-auto-init --" : "tfkeep",
                     command);
}

BackendFile Project::blank_backend_file() const { return {.store_id = settings_.store ? "" : crypto::random_hex(8)}; }

// Only the backend file names a default store. And if the backend file and the settings both go, the copy keeps the
// folder from starting again in a default store.
Result<> Project::remember(const BackendFile& backend_file) const {
  const Result<Path> file = backend_file_copy_path(folder_, host_.environment);
  const auto write = [&](const Path& path) { return write_file(path, backend_file.to_text()); };
  if (!settings_.store) return file.and_then(write);
  // An earlier copy may be all that still names a default store.
  const std::optional<BackendFile> earlier = file.and_then(read_backend_file).value_or(std::nullopt);
  if (!earlier || earlier->store_id.empty()) best_effort(file.and_then(write));
  return {};
}

// Otherwise a backend file that is made afresh would let any backend settings choose whichever state has the folder's
// name.
Result<> Project::remember_in_store(const BackendFile& backend_file) const {
  if (!settings_.store || backend_file.backends.empty()) return {};
  const store::Store store = TRY(store_of(backend_file));
  for (const auto& [name, fingerprint] : backend_file.fingerprints)
    TRY(store.blobs->put(state::naming::backend_file_copy(name), backend_file.to_text()));
  return {};
}

Result<BackendFile> Project::backend_file_or_remembered() const {
  if (backend_file_) return *backend_file_;
  if (in_foreign_download_) {
    return fail(
        Code::kInvalid, "Terragrunt's download folder does not say which unit this is, and it has no backend file",
        std::format("In the unit's own folder, bring its state in: tfkeep migrate\nIf it has none yet: tfkeep {}",
                    kTrustNew));
  }
  if (!settings_.store) {
    return TRY(read_backend_file(TRY(backend_file_copy_path(folder_, host_.environment))))
        .value_or(blank_backend_file());
  }
  const std::string name = name_in_new_backend_file();
  if (!state::naming::check_name(name)) return blank_backend_file();
  const auto copy = TRY(TRY(store_of({})).blobs->get(state::naming::backend_file_copy(name)));
  return copy ? BackendFile::parse(*copy).value_or(blank_backend_file()) : blank_backend_file();
}

Checkout Project::checkout(const BackendFile& backend_file) const {
  return {backend_file, folder_, settings_.root, settings_.store.has_value(), host_.environment};
}

Result<> Project::check_has_not_moved() const {
  const std::optional<std::string> doubt =
      backend_file_ && !in_foreign_download_ ? checkout(*backend_file_).doubt() : std::nullopt;
  if (!doubt) return {};
  return fail(Code::kInvalid, *doubt + "; was it moved here, or copied?",
              std::format("Moved, so the state comes along:     tfkeep trust\n"
                          "Copied, so it needs its own state:   tfkeep {}",
                          kTrustNew));
}

void Project::set_backend_purpose(Purpose purpose, BackendOptions options) {
  purpose_ = purpose;
  backend_options_ = std::move(options);
  backend_choice_.reset();
}

Result<BackendChoice> Project::backend_choice() const {
  if (!backend_choice_) {
    backend_choice_ =
        TRY(BackendChoice::read(backend_place(), backend_file_ ? backend_file_->replaces : "", backend_options_));
  }
  return *backend_choice_;
}

Result<std::optional<BackendChoice>> Project::choice_for_new_backend_file() const {
  if (backend_file_ || !draft_.value().backends.empty()) return std::nullopt;
  return TRY(BackendChoice::read(backend_place(), "", {.reconfigures = true}));
}

Result<> Project::save_backend_choice() const { return TRY(backend_choice()).save(backend_place()); }

std::string Project::name_in_new_backend_file() const {
  const bool below_root = settings_.root && *settings_.root != folder_;
  return settings_.name.value_or(below_root ? folder_.lexically_relative(*settings_.root) : folder_.filename());
}

Result<std::optional<std::string>> Project::name_chosen_by_backend(const BackendFile& backend_file) const {
  std::optional<std::string> named = host_.environment.get("TFKEEP_NAME") ? settings_.name : std::nullopt;
  if (backend_file.backends.empty() || !purpose_ || purpose_ == Purpose::kLink) return std::nullopt;
  const bool is_own_command = purpose_ == Purpose::kManage || purpose_ == Purpose::kAccept;
  // With a new name, even known settings may reach a state of their own, from another account.
  if (named && (is_own_command || (purpose_ == Purpose::kAddState && !backend_file.fingerprints.contains(*named))))
    return named;
  const BackendChoice choice = TRY(backend_choice());
  const Result<Chosen> chosen = choose_state(backend_file, choice, named);
  if (chosen && chosen->kind == Chosen::Kind::kState) return chosen->name;
  if (is_own_command && awaits_init(backend_file, choice)) return std::nullopt;
  if (purpose_ == Purpose::kAccept && choice.from_init.empty()) return std::nullopt;
  if (TRY(chosen).kind == Chosen::Kind::kNoneInParticular) return std::nullopt;

  if (!choice.has_given() && !choice.computed_setting() && has_known_block(backend_file, choice)) {
    return fail(Code::kInvalid,
                std::format("the {} backend's settings are incomplete, so they choose none of: {}", choice.type,
                            backend_file.names()),
                "Run `init` with your usual -backend-config options, or variables.");
  }
  if (purpose_ == Purpose::kAddState) {
    const std::string by_label = std::format("{}-{}", name_in_new_backend_file(), choice.label);
    if (named || (!choice.label.empty() && !backend_file.fingerprints.contains(by_label)))
      return named.value_or(by_label);
    return std::format("{}-{}", name_in_new_backend_file(), choice.id().all.substr(0, 8));
  }
  const std::string migrate = how_to_run(choice.from_init.empty() ? "migrate" : "migrate --backend-config …");
  return fail(Code::kInvalid,
              std::format("the {} backend's settings, with any -backend-config, are not those of {}", choice.type,
                          backend_file.fingerprints.size() == 1 ? "this folder's state in tfkeep"
                                                                : "a state that this folder has in tfkeep"),
              std::format("To choose a state that is in tfkeep, run `init` with its usual -backend-config options.\n"
                          "If these settings have a state of their own, bring it in:  {}\n"
                          "If they are just another way to name the same state:       {}\n"
                          "If they have no state yet:                                 {}",
                          migrate, how_to_run("trust --backend"), how_to_run(kTrustNew)));
}

Result<std::string> Project::name_in(const BackendFile& backend_file) const {
  if (std::optional<std::string> chosen = TRY(name_chosen_by_backend(backend_file))) return *std::move(chosen);
  // The name in tfkeep.toml is the whole folder's, so it cannot choose among environments.
  const auto is_another = [&](const auto& one) { return one.first != backend_file.backends.begin()->first; };
  const bool has_environments = purpose_ && std::ranges::any_of(backend_file.backends, is_another);
  const bool is_named = settings_.name && (!has_environments || host_.environment.get("TFKEEP_NAME"));
  if (is_named || backend_file.fingerprints.empty()) return name_in_new_backend_file();
  if (backend_file.fingerprints.size() == 1) return backend_file.fingerprints.begin()->first;
  const bool init_chooses = !backend_file.backends.empty() && purpose_ && purpose_ != Purpose::kLink;
  return fail(
      Code::kInvalid, std::format("this folder has several states: {}", backend_file.names()),
      init_chooses ? "Choose one with `init -backend-config=…`, or with TFKEEP_NAME." : "Choose one with TFKEEP_NAME.");
}

Result<std::string> Project::name() const {
  return state_name_of(TRY(name_in(TRY(backend_file_or_remembered()))), workspace_);
}

Result<> Project::keep_backend_file_in_git() const {
  if (const std::optional<Path> changed = TRY(git::stop_ignoring(backend_file_path_, host_.environment))) {
    host_.console->notice(std::format("git would have ignored {}, so {} now has an exception; commit that too",
                                      kBackendFileName, changed->string()));
    if (const std::optional<Path> rule = git::ignored_by(backend_file_path_, host_.environment)) {
      host_.console->warning(
          std::format("{} still makes git ignore {}", rule->string(), backend_file_path_.string()),
          "Without it, a clone plans from nothing. Run: git add -f " + shell_quote(backend_file_path_.string()));
    }
  }
  return {};
}

Result<> Project::write_backend_file(BackendFile backend_file) {
  if (backend_file != backend_file_ || (!in_foreign_download_ && !path_exists(backend_file_path_))) {
    if (in_foreign_download_) {
      return fail(Code::kInvalid, "the backend file cannot be changed from Terragrunt's download folder",
                  "Run `tfkeep trust` in the unit's own folder.");
    }
    TRY(remember(backend_file));
    best_effort(remember_in_store(backend_file));  // Someone who may only read the store can still mend a backend file.
    TRY(write_file(backend_file_path_, backend_file.to_text(), {.mode = kBackendFileMode}));
    host_.console->notice(std::format("wrote {}; commit it", backend_file_path_.parent_path() == folder_
                                                                 ? kBackendFileName
                                                                 : backend_file_path_.native()));
    if (const Result<> kept = keep_backend_file_in_git(); !kept) {
      host_.console->warning("git ignores it: " + kept.error().message, "Add it with: git add -f");
    }
  }
  backend_file_ = std::move(backend_file);
  if (!in_foreign_download_) checkout(*backend_file_).accept();
  return {};
}

Result<> Project::reconcile_backend_file() {
  if (in_foreign_download_ || host_.environment.in_ci()) return {};
  if (!path_exists(backend_file_path_))
    return write_backend_file(backend_file_.value());  // It is still inside a generated unit.
  if (!checkout(backend_file_.value()).is_origin()) return {};
  BackendFile backend_file = *backend_file_;
  const std::string first = git::first_commit_of_branch(folder_, host_.environment);
  if (!first.empty()) backend_file.repository = first;
  if (backend_file != backend_file_) return write_backend_file(std::move(backend_file));
  best_effort(keep_backend_file_in_git());  // `doctor` reports what this cannot mend.
  return {};
}

Result<> Project::copy_backend_file_for_engine() const {
  if (backend_file_path_.parent_path() == working_directory_) return {};
  const std::string text = backend_file_.value().to_text();
  if (read_file(working_directory_ / kBackendFileName).value_or("") == text) return {};
  return write_file(working_directory_ / kBackendFileName, text, {.mode = kBackendFileMode, .durable = false});
}

}  // namespace tfkeep::wrapper
