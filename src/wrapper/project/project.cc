// Project: finding a folder's settings, its marker and the name of its state. Opening states is in project_states.cc.
#include "wrapper/project/project.h"

#include <format>
#include <ranges>

#include "base/text.h"
#include "crypto/digest.h"
#include "engine/folder.h"
#include "state/format/naming.h"
#include "wrapper/project/git.h"
#include "wrapper/project/workspaces.h"

namespace tfkeep::wrapper {
namespace {

constexpr mode_t kMarkerMode = 0644;
constexpr std::string_view kTerragruntStack = ".terragrunt-stack";

Path unit_of(const Path& working_directory) {
  Path unit;
  for (const Path& part : working_directory) {
    if (part == kTerragruntCache) return unit;
    unit /= part;
  }
  return working_directory;
}

// Terragrunt deletes the units that it generates for a stack, so their markers are kept beside the stack's file.
Path marker_file_of(const Path& folder) {
  Path kept;
  bool is_generated = false;
  for (const Path& part : folder) {
    if (part != kTerragruntStack) kept /= part;
    if (part == kTerragruntStack && !std::exchange(is_generated, true)) kept /= ".tfkeep";
  }
  return kept / kMarkerFile;
}

}  // namespace

Project::Project(Host host, Path working_directory, Path folder)
    : host_(std::move(host)), working_directory_(std::move(working_directory)), folder_(std::move(folder)) {
  if (const auto key_file = host_.environment.get("TFKEEP_AGE_KEY_FILE"); key_file && folder_ != working_directory_) {
    host_.environment.set("TFKEEP_AGE_KEY_FILE", folder_ / *key_file);
  }
  marker_file_ = marker_file_of(folder_);
  in_foreign_download_ = folder_ == working_directory_ && find_upward(folder_, ".terragrunt-source-version");
  keychain_ = std::make_shared<keys::Keychain>(host_.environment, *host_.console, host_.transport());
}

Result<Project> Project::locate(Host host, const Path& working_directory) {
  Project project(std::move(host), working_directory, unit_of(working_directory));
  project.settings_ = TRY(load_settings(project.folder_, project.host_.environment));
  project.marker_ = TRY(read_marker(project.marker_file_));
  if (!project.marker_) project.marker_ = TRY(read_marker(project.folder_ / kMarkerFile));  // Of a generated unit.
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

Marker Project::blank_marker() const { return {.store_id = settings_.store ? "" : crypto::random_hex(8)}; }

// Only the marker names a default store. And if the marker and the settings both go, the copy keeps the folder from
// starting again in a default store.
Result<> Project::remember(const Marker& marker) const {
  const Result<Path> file = marker_copy_path(folder_, host_.environment);
  const auto write = [&](const Path& path) { return write_file(path, marker.to_text()); };
  if (!settings_.store) return file.and_then(write);
  // An earlier copy may be all that still names a default store.
  const std::optional<Marker> earlier = file.and_then(read_marker).value_or(std::nullopt);
  if (!earlier || earlier->store_id.empty()) best_effort(file.and_then(write));
  return {};
}

// Otherwise a marker that is made afresh would let any backend settings choose whichever state has the folder's name.
Result<> Project::remember_in_store(const Marker& marker) const {
  if (!settings_.store || marker.backends.empty()) return {};
  const store::Store store = TRY(store_of(marker));
  for (const auto& [name, pin] : marker.pins) TRY(store.blobs->put(state::naming::marker_copy(name), marker.to_text()));
  return {};
}

Result<Marker> Project::marker_or_remembered() const {
  if (marker_) return *marker_;
  if (in_foreign_download_) {
    return fail(Code::kInvalid, "Terragrunt's download folder does not say which unit this is, and it has no marker",
                "Run `tfkeep trust --new` (or `tfkeep migrate`) in the unit's own folder first.");
  }
  if (!settings_.store) {
    return TRY(read_marker(TRY(marker_copy_path(folder_, host_.environment)))).value_or(blank_marker());
  }
  const std::string name = name_in_new_marker();
  if (!state::naming::check_name(name)) return blank_marker();
  const auto copy = TRY(TRY(store_of({})).blobs->get(state::naming::marker_copy(name)));
  return copy ? Marker::parse(*copy).value_or(blank_marker()) : blank_marker();
}

Checkout Project::checkout(const Marker& marker) const {
  return {marker, folder_, settings_.root, settings_.store.has_value(), host_.environment};
}

Result<> Project::check_has_not_moved() const {
  const std::optional<std::string> doubt = marker_ && !in_foreign_download_ ? checkout(*marker_).doubt() : std::nullopt;
  if (!doubt) return {};
  return fail(Code::kInvalid, *doubt + "; was it moved here, or copied?",
              "Moved, so the state comes along:     tfkeep trust\n"
              "Copied, so it needs its own state:   tfkeep trust --new");
}

void Project::follow_backend(Purpose purpose, BackendOptions options) {
  purpose_ = purpose;
  backend_options_ = std::move(options);
  backend_choice_.reset();
}

Result<BackendChoice> Project::backend_choice() const {
  if (!backend_choice_) {
    backend_choice_ = TRY(BackendChoice::read(backend_place(), marker_ ? marker_->replaces : "", backend_options_));
  }
  return *backend_choice_;
}

Result<std::optional<BackendChoice>> Project::choice_for_new_marker() const {
  if (marker_ || !draft_.value().backends.empty()) return std::nullopt;
  return TRY(BackendChoice::read(backend_place(), "", {.reconfigures = true}));
}

Result<> Project::save_backend_choice() const { return TRY(backend_choice()).save(backend_place()); }

std::string Project::name_in_new_marker() const {
  const bool below_root = settings_.root && *settings_.root != folder_;
  return settings_.name.value_or(below_root ? folder_.lexically_relative(*settings_.root) : folder_.filename());
}

Result<std::optional<std::string>> Project::name_chosen_by_backend(const Marker& marker) const {
  std::optional<std::string> named = host_.environment.get("TFKEEP_NAME") ? settings_.name : std::nullopt;
  if (marker.backends.empty() || !purpose_ || purpose_ == Purpose::kLink) return std::nullopt;
  const bool is_own_command = purpose_ == Purpose::kManage || purpose_ == Purpose::kAccept;
  // With a new name, even known settings may reach a state of their own, from another account.
  if (named && (is_own_command || (purpose_ == Purpose::kAddState && !marker.pins.contains(*named)))) return named;
  const BackendChoice choice = TRY(backend_choice());
  const Result<Chosen> chosen = choose_state(marker, choice, named);
  if (chosen && chosen->kind == Chosen::Kind::kState) return chosen->name;
  if (is_own_command && awaits_init(marker, choice)) return std::nullopt;
  if (purpose_ == Purpose::kAccept && choice.from_init.empty()) return std::nullopt;
  if (TRY(chosen).kind == Chosen::Kind::kNoneInParticular) return std::nullopt;

  if (!choice.has_given() && !choice.computed_setting() && has_known_block(marker, choice)) {
    return fail(Code::kInvalid,
                std::format("the {} backend's settings are incomplete, so they choose none of: {}", choice.type,
                            marker.names()),
                "Run `init` with your usual -backend-config options, or variables.");
  }
  if (purpose_ == Purpose::kAddState) {
    const std::string by_label = std::format("{}-{}", name_in_new_marker(), choice.label);
    if (named || (!choice.label.empty() && !marker.pins.contains(by_label))) return named.value_or(by_label);
    return std::format("{}-{}", name_in_new_marker(), choice.id().all.substr(0, 8));
  }
  const std::string migrate = how_to_run(choice.from_init.empty() ? "migrate" : "migrate --backend-config …");
  return fail(
      Code::kInvalid,
      std::format("the {} backend's settings, with any -backend-config, are not those of {}", choice.type,
                  marker.pins.size() == 1 ? "this folder's state in tfkeep" : "any of this folder's states in tfkeep"),
      std::format("To choose a state that is in tfkeep, run `init` with its usual -backend-config options.\n"
                  "If these settings have a state of their own, bring it in:  {}\n"
                  "If they are to have a new, empty one:                      {}\n"
                  "If they are just another way to name the same state:       {}",
                  migrate, how_to_run("trust --new"), how_to_run("trust --backend")));
}

Result<std::string> Project::name_in(const Marker& marker) const {
  if (std::optional<std::string> chosen = TRY(name_chosen_by_backend(marker))) return *std::move(chosen);
  // The name in tfkeep.toml is the whole folder's, so it cannot choose among environments.
  const auto is_another = [&](const auto& one) { return one.first != marker.backends.begin()->first; };
  const bool has_environments = purpose_ && std::ranges::any_of(marker.backends, is_another);
  const bool is_named = settings_.name && (!has_environments || host_.environment.get("TFKEEP_NAME"));
  if (is_named || marker.pins.empty()) return name_in_new_marker();
  if (marker.pins.size() == 1) return marker.pins.begin()->first;
  const bool init_chooses = !marker.backends.empty() && purpose_ && purpose_ != Purpose::kLink;
  return fail(
      Code::kInvalid, std::format("this folder has several states: {}", marker.names()),
      init_chooses ? "Choose one with `init -backend-config=…`, or with TFKEEP_NAME." : "Choose one with TFKEEP_NAME.");
}

Result<std::string> Project::name() const {
  return state_name_of(TRY(name_in(TRY(marker_or_remembered()))), workspace_);
}

Result<> Project::keep_marker_in_git() const {
  if (const std::optional<Path> changed = TRY(git::stop_ignoring(marker_file_, host_.environment))) {
    host_.console->notice(std::format("git would have ignored {}, so {} now has an exception; commit that too",
                                      kMarkerFile, changed->string()));
    if (const std::optional<Path> rule = git::ignored_by(marker_file_, host_.environment)) {
      host_.console->warning(
          std::format("{} still makes git ignore {}", rule->string(), marker_file_.string()),
          "Without it, a clone plans from nothing. Run: git add -f " + shell_quote(marker_file_.string()));
    }
  }
  return {};
}

Result<> Project::write_marker(Marker marker) {
  if (marker != marker_ || (!in_foreign_download_ && !path_exists(marker_file_))) {
    if (in_foreign_download_) {
      return fail(Code::kInvalid, "the marker cannot be changed from Terragrunt's download folder",
                  "Run `tfkeep trust` in the unit's own folder.");
    }
    TRY(remember(marker));
    best_effort(remember_in_store(marker));  // Someone who may only read the store can still mend a marker.
    TRY(write_file(marker_file_, marker.to_text(), {.mode = kMarkerMode}));
    host_.console->notice(std::format("wrote {}; commit it",
                                      marker_file_.parent_path() == folder_ ? kMarkerFile : marker_file_.native()));
    if (const Result<> kept = keep_marker_in_git(); !kept) {
      host_.console->warning("git ignores it: " + kept.error().message, "Add it with: git add -f");
    }
  }
  marker_ = std::move(marker);
  if (!in_foreign_download_) checkout(*marker_).accept();
  return {};
}

Result<> Project::tend_marker() {
  if (in_foreign_download_ || host_.environment.in_ci()) return {};
  if (!path_exists(marker_file_)) return write_marker(marker_.value());  // It is still inside a generated unit.
  if (!checkout(marker_.value()).is_origin()) return {};
  Marker marker = *marker_;
  const std::string first = git::first_commit_of_branch(folder_, host_.environment);
  if (!first.empty()) marker.repository = first;
  if (marker != marker_) return write_marker(std::move(marker));
  best_effort(keep_marker_in_git());  // `doctor` reports what this cannot mend.
  return {};
}

Result<> Project::copy_marker_for_engine() const {
  if (marker_file_.parent_path() == working_directory_) return {};
  const std::string text = marker_.value().to_text();
  if (read_file(working_directory_ / kMarkerFile).value_or("") == text) return {};
  return write_file(working_directory_ / kMarkerFile, text, {.mode = kMarkerMode, .durable = false});
}

}  // namespace tfkeep::wrapper
