// Project: opening and creating the folder's states.
#include <sys/file.h>

#include <format>

#include "base/text.h"
#include "engine/folder.h"
#include "state/format/naming.h"
#include "state/key_change.h"
#include "store/local/local.h"
#include "store/location.h"
#include "wrapper/project/git.h"
#include "wrapper/project/project.h"
#include "wrapper/project/workspaces.h"

namespace tfkeep::wrapper {
namespace {

using state::State;

std::unexpected<Error> fail_no_state(const Path& folder) {
  return fail(Code::kInvalid, std::format("tfkeep keeps no state for {}", folder.string()),
              "Start one with `tfkeep init`, or bring one in with `tfkeep migrate`.");
}

}  // namespace

Result<store::Store> Project::store_of(const Marker& marker) const {
  if (settings_.store && !configured_store_) {
    configured_store_ = TRY(store::open_store(*settings_.store, settings_.blobs, host_.environment, host_.transport()));
  }
  if (configured_store_) return *configured_store_;
  if (host_.environment.in_ci()) {
    return fail(Code::kInvalid, "no store is configured, and in CI the default one would vanish with the runner",
                std::format("Set `store` in tfkeep.toml, or TFKEEP_STORE.{}",
                            marker.pins.empty() || marker.store_id.empty()
                                ? ""
                                : "\nThis state is still on its author's machine, who must then run: tfkeep migrate"));
  }
  if (marker.store_id.empty()) {
    return fail(Code::kInvalid, "this folder's state is in a configured store, but none is configured now",
                std::format("Set `store` in tfkeep.toml, or TFKEEP_STORE.{}",
                            marker_ ? "" : "\nIf this is a new project in an old place: tfkeep trust --new"));
  }
  return store::local_store(TRY(host_.environment.data_home()) / marker.store_id);
}

Result<store::Store> Project::default_store() const {
  if (!marker_ || marker_->store_id.empty()) {
    return fail(Code::kInvalid, "this folder has no marker that names a default store",
                "Give the old store's address.");
  }
  return store::local_store(TRY(host_.environment.data_home()) / marker_->store_id);
}

Result<> Project::forget_default_store() {
  Marker marker = marker_.value();
  marker.store_id.clear();
  return write_marker(std::move(marker));
}

Result<store::Store> Project::store() const {
  if (settings_.store && !in_foreign_download_) return store_of({});
  const Marker marker = TRY(marker_or_remembered());
  if (marker.pins.empty()) return fail_no_state(folder_);
  return store_of(marker);
}

Result<state::Context> Project::context_of(const Marker& marker) const {
  store::Store store = TRY(store_of(marker));
  const Result<Path> home = host_.environment.state_home();
  return state::Context{.store = std::move(store),
                        .keychain = keychain_.get(),
                        .clock = host_.clock,
                        .memory = home ? state::Memory(*home / "seen") : state::Memory(),
                        .sees_departed = sees_departed_};
}

std::unexpected<Error> Project::fail_missing(const Marker& marker, const std::string& name) const {
  const bool is_default_store_here =
      checkout(marker).is_origin() || path_exists(host_.environment.data_home().value_or("") / marker.store_id);
  if (marker.store_id.empty() || is_default_store_here) return state::fail_missing(TRY(store_of(marker)), name);
  return fail(
      Code::kNotFound,
      std::format("state \"{}\" has not been shared yet: it is on the machine of whoever wrote {}", name, kMarkerFile),
      "Ask that person to set `store` and `keys` in tfkeep.toml, to run `tfkeep migrate` and `tfkeep keys sync`,\n"
      "and to commit the result. If it was you, copy ~/.local/share/tfkeep and your key from that machine.");
}

Result<State> Project::open_pinned(const Marker& marker, const std::string& name) {
  Result<State> opened = State::open(TRY(context_of(marker)), name);
  if (failed_with(opened, Code::kNotFound)) return fail_missing(marker, name);
  State state = TRY(std::move(opened));
  const bool is_pinned = marker.pins.contains(name) && (marker_ || !settings_.store);  // Not by the store's own copy.
  if (is_pinned && marker.pins.at(name) != state.keyring().pin()) {
    return fail(Code::kCorrupt,
                std::format("the state \"{}\" in {} is not the one that {} names: it has another pin", name,
                            state.context().store.location, kMarkerFile),
                "Check `store` in tfkeep.toml, and update your checkout.\n"
                "If the state was replaced on purpose, delete the marker and run: tfkeep trust");
  }
  draft_ = marker;
  return state;
}

// Fails if the store has a state called `name`, which the marker on disk does not name.
Result<> Project::check_unclaimed(const Marker& marker, const std::string& name) const {
  const store::Store store = TRY(store_of(marker));
  if (!TRY(state::peek_head(store, name))) return {};
  return fail(Code::kInvalid, std::format("{} has a state \"{}\", but no marker here names it", store.location, name),
              std::format("If it is this folder's, bring the marker back from version control, or run: tfkeep trust\n"
                          "If it is not: {}",
                          settings_.store ? "set another `name` in tfkeep.toml." : "tfkeep trust --new"));
}

Result<State> Project::open() {
  return workspace_ == engine::kDefaultWorkspace ? open_base() : open_workspace(TRY(open_base()), workspace_);
}

Result<State> Project::open_base() {
  TRY(check_has_not_moved());
  const Marker marker = TRY(marker_or_remembered());
  const std::string name = TRY(name_in(marker));
  if (!marker_ || !marker.pins.contains(name)) {
    TRY(check_unclaimed(marker, name));
    if (!marker_) {
      return fail_no_state(folder_);
    }
    return fail(Code::kInvalid, std::format("this folder has no state \"{}\", only {}", name, marker.names()),
                "Correct the name. To add a new, empty state: tfkeep trust --new");
  }
  State state = TRY(open_pinned(marker, name));
  TRY(state.head());
  return state;
}

Result<std::vector<State>> Project::open_every_base() {
  TRY(check_has_not_moved());
  if (!marker_) return fail_no_state(folder_);
  std::vector<State> states;
  for (const auto& [name, pin] : marker_->pins) states.push_back(TRY(open_pinned(*marker_, name)));
  return states;
}

Result<State> Project::open_neighbour(const std::string& name) const {
  TRY(state::naming::check_name(name));
  return State::open(TRY(context_of(TRY(marker_or_remembered()))), name);
}

Result<std::vector<std::string>> Project::key_specs_for(const store::Store& store) const {
  return settings_.keys.empty() ? keychain_->default_specs(/*may_create_key=*/!store.is_remote) : settings_.keys;
}

Result<> Project::check_could_create() const {
  TRY(key_specs_for(TRY(store_of(blank_marker()))));
  return {};
}

Result<State> Project::create(Marker marker, const std::string& name) {
  TRY(state::naming::check_name(name));
  state::Context context = TRY(context_of(marker));
  std::vector<std::string> key_specs = TRY(key_specs_for(context.store));
  if (Result<> allowed = state::RemovedKeys{context, name}.check_none_among(key_specs); !allowed) {
    if (allowed.error().code == Code::kInvalid) {
      allowed.error().hint =
          "Take it out of `keys` in tfkeep.toml. Once the state exists, `tfkeep keys add` can let it in.";
    }
    TRY(allowed);
  }
  State state = TRY(State::create(std::move(context), name, settings_.view.value_or(state::ViewMode::kOutline),
                                  std::move(key_specs)));
  TRY(state.head());
  host_.console->notice(std::format("created state \"{}\" in {}", name, state.context().store.location),
                        settings_.store ? "" : "That folder is the only copy: back it up, and your key.");
  draft_ = std::move(marker);
  return state;
}

Result<> Project::adopt(const State& state, const std::optional<std::string>& replaces,
                        const std::optional<BackendChoice>& chosen_by) {
  Marker marker = draft_.value();
  if (!in_foreign_download_) {
    marker.folder = Whereabouts::of(folder_, settings_.root);
    const std::string first = git::first_commit_of_branch(folder_, host_.environment);
    // A shallow clone cannot tell. But if it has been doubted, the repository on record is another.
    if (!first.empty() || !check_has_not_moved()) marker.repository = first;
  }
  if (replaces) marker.replaces = *replaces;
  marker.pins[state.name()] = state.keyring().pin();
  if (chosen_by && !chosen_by->says_nothing()) marker.backends.emplace(state.name(), chosen_by->id());
  draft_ = marker;
  return write_marker(std::move(marker));
}

Result<State> Project::open_or_create(bool may_add_name) {
  const auto is_named = [&] { return marker_ && (!settings_.name || marker_->pins.contains(*settings_.name)); };
  const bool may_add = may_add_name && host_.environment.get("TFKEEP_NAME") && check_has_not_moved();

  // Two first runs in one folder must not each make a state.
  Fd turn;
  if (!is_named()) {
    turn = TRY(lock_path(folder_, LOCK_EX));
    if (std::optional<Marker> fresh = TRY(read_marker(marker_file_))) marker_ = std::move(fresh);
  }
  if (is_named() || (marker_ && !may_add)) {
    State state = TRY(open_base());
    // A folder that has since become part of a repository gets a path that holds in clones.
    const bool is_in_git = Whereabouts::of(folder_, settings_.root).base == Whereabouts::kGit;
    if (is_in_git && marker_->folder.base != Whereabouts::kGit) TRY(adopt(state));
    return state;
  }

  const Marker marker = TRY(marker_or_remembered());
  const std::string name = TRY(name_in(marker));
  TRY(check_unclaimed(marker, name));
  if (marker.pins.contains(name)) return fail_missing(marker, name);
  if (!marker_ && is_bare_unit()) {
    return fail(Code::kInvalid, "this is a Terragrunt unit, and only Terragrunt knows whether it has a state already",
                "Run terragrunt, with TG_TF_PATH=tfkeep.\nIf it has no state yet: tfkeep trust --new");
  }
  State state = TRY(create(marker, name));
  TRY(adopt(state));
  return state;
}

Result<State> Project::open_to_fill() {
  TRY(check_has_not_moved());
  const Marker marker = TRY(marker_or_remembered());
  const std::string name = TRY(name_in(marker));
  if (marker_ && marker.pins.contains(name)) return open_base();
  // The marker in the store may be a namesake's.
  if (!marker_ && !marker.backends.empty() && !marker.pins.contains(name)) {
    TRY(check_unclaimed(marker, name_in_new_marker()));
  }
  if (!TRY(state::peek_head(TRY(store_of(marker)), name))) return create(marker, name);

  State state = TRY(open_pinned(marker, name));
  if (!state.context().memory.recall(state.keyring().pin())) TRY(check_unclaimed(marker, name));
  return state;
}

Result<State> Project::trust(const std::string& replaces) {
  TRY(store());
  const Marker marker = TRY(marker_or_remembered());
  Result<std::string> name = name_in(marker);
  // Any of its states will do to bring a lost marker back.
  if (!name && !marker_ && !marker.pins.empty() && purpose_ != Purpose::kLink) name = marker.pins.begin()->first;
  State state = TRY(open_pinned(marker, TRY(name)));
  TRY(state.accept_restored_head());
  for (const std::string& workspace : TRY(list_workspaces(state))) {
    State child = TRY(State::open(state.context(), state_name_of(state.name(), workspace)));
    if (state.keyring().vouches_for(child.keyring(), child.name())) TRY(child.accept_restored_head());
  }
  if (purpose_ != Purpose::kLink) {
    TRY(adopt(state, marker_ || !marker.backends.empty() ? marker.replaces : replaces, TRY(choice_for_new_marker())));
    return state;
  }

  const BackendChoice choice = TRY(backend_choice());
  if (choice.says_nothing()) {
    return fail(Code::kInvalid, "there are no backend settings here to record",
                is_bare_unit() ? "Run: " + how_to_run("trust --backend")
                               : "First run `tfkeep init` with this state's -backend-config options.");
  }
  for (const std::string& other : states_matching(marker, choice)) {
    if (other == state.name() || choice.computed_setting()) continue;
    return fail(Code::kConflict, std::format("these backend settings already choose state \"{}\"", other));
  }
  TRY(adopt(state, choice.type, choice));
  return state;
}

Result<State> Project::start_afresh(const std::string& replaces) {
  const bool has_moved = !check_has_not_moved();
  const Marker marker = marker_ && !has_moved ? *marker_ : blank_marker();
  Result<State> state = create(marker, TRY(name_in(marker)));
  // The marker has come from elsewhere, and the user knows better than we could that this folder is a copy.
  if (failed_with(state, Code::kConflict) && marker_ && !has_moved && !checkout(marker).is_origin()) {
    state = create(blank_marker(), name_in_new_marker());
  }
  if (failed_with(state, Code::kConflict)) {
    return fail(Code::kConflict, state.error().message, "Give the new state another `name` in tfkeep.toml.");
  }
  if (!state) return state;
  // Otherwise the first `init` records the settings, because only it has the -backend-config options.
  const bool is_choice_known = !draft_->backends.empty() && (TRY(backend_choice()).has_given() ||
                                                             states_matching(*draft_, *backend_choice_).empty());
  const bool keeps_type = replaces.empty() && !draft_->backends.empty();
  TRY(adopt(*state, keeps_type ? draft_->replaces : replaces, is_choice_known ? backend_choice_ : std::nullopt));
  return state;
}

}  // namespace tfkeep::wrapper
