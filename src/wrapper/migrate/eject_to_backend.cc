#include <format>

#include "base/text.h"
#include "review/state_diff.h"
#include "wrapper/fence/fence.h"
#include "wrapper/migrate/eject.h"
#include "wrapper/project/guards.h"
#include "wrapper/project/workspaces.h"
#include "wrapper/recovery/recover.h"
#include "wrapper/run/run.h"

namespace tfkeep::wrapper {
namespace {

struct Returning {
  State state;
  OldCopy old;
  BackendClient client;
};

// What the migration recorded, unless there is no record or the block has since been given other settings.
Result<BackendSettings> own_settings(const Project& project, const engine::CommandLine& global, const State& base,
                                     const MigrateOptions& options) {
  const std::optional<engine::Backend> block = TRY(other_backend(project, !options.backend_config.empty()));
  const BackendFile& backend_file = project.backend_file().value();
  if (!block && !project.is_bare_unit()) {
    return fail(Code::kInvalid, "the configuration has no backend block",
                "Put one back, or write a local state file: tfkeep eject");
  }
  const std::optional<OldCopy> old = TRY(OldCopy::of(base));
  const auto choices =
      std::ranges::count(backend_file.backends, base.name(), [](const auto& one) { return one.first; });
  if (old && choices <= 1 && options.backend_config.empty() && (!block || block->type == old->backend.type))
    return old->backend;
  if (!block || backend_file.fingerprints.size() > 1) {
    return fail(Code::kInvalid, std::format("tfkeep has no record of the backend of state \"{}\"", base.name()),
                block ? "Write each state to a file, and push that: tfkeep eject --all"
                      : "Run: " + project.how_to_run("eject --to-backend"));
  }
  Result<BackendSettings> settings = settings_of_own_backend(project, global, *block, options);
  if (!settings) settings.error().hint = "Mend what it reports above. Settings can be given with --backend-config.";
  TRY(forget_initialised_backend(project, project.working_directory()));
  return settings;
}

bool has_same_contents(std::string_view one, std::string_view other) {
  const Result<std::vector<review::ObjectChange>> changes = review::diff_states(one, other, /*exact=*/true);
  return changes && changes->empty();
}

// With no record of the move, the history tells whether the backend's copy is the one that moved.
Result<bool> may_replace(Returning& one, const std::string& pulled, std::string_view current) {
  if (one.old.is_untouched(pulled) || has_same_contents(pulled, current)) return true;
  const tfstate::Stamp stamp = tfstate::read_stamp(pulled);
  for (const state::Version& version : TRY(one.state.history())) {
    if (version.serial == stamp.serial && has_same_contents(pulled, TRY(one.state.read_body(version)).bytes))
      return true;
  }
  return false;
}

Result<bool> has_returned(Returning& one) {
  return one.old.status == OldCopy::Status::kReturned && TRY(one.state.head()).has_left();
}

// Gives what the backend holds.
Result<std::string> check_may_return(const Project& project, Returning& one, bool force) {
  const std::optional<state::Snapshot> current = TRY(one.state.read_current());
  if (!current) return "";
  if (tfstate::is_encrypted(current->bytes)) {
    return fail(
        Code::kInvalid, std::format("tofu encrypts state \"{}\", so only tofu can push it", one.state.name()),
        "Save the output of `tfkeep state pull`, run `tfkeep eject`, and give what you saved to `tofu state push`.");
  }
  std::string pulled = TRY(one.client.pull(one.old.workspace));
  if (force || TRY(may_replace(one, pulled, current->bytes))) return pulled;
  return fail_written_after_move(project, one.state, one.old, "tfkeep eject --to-backend --force");
}

// The state says that it has left before it is pushed, so nobody can write a version that the backend lacks.
Result<> hand_back(const Project& project, Returning& one, bool force) {
  if (one.old.status == OldCopy::Status::kReturned) one.old.status = OldCopy::Status::kFrozen;  // By an earlier eject.
  TRY(one.old.save(one.state));
  if (const std::optional<state::Snapshot> last = TRY(one.state.eject(one.old.backend.description()))) {
    const tfstate::Stamp ours = tfstate::read_stamp(last->bytes);
    // An engine gives a new lineage to the first state in an empty backend, and a second push puts ours back.
    for (int pushes = 0;; ++pushes) {
      const std::string pulled = TRY(check_may_return(project, one, force));
      const tfstate::Stamp theirs = tfstate::read_stamp(pulled);
      if (theirs.lineage == ours.lineage && has_same_contents(pulled, last->bytes)) break;
      if (pushes == 2)
        return fail(Code::kFailed, one.old.backend.description() + " does not give back what was pushed");
      const std::uint64_t serial = std::max(ours.serial.value_or(0), theirs.serial.value_or(0) + 1);
      TRY(one.client.push(one.old.workspace, tfstate::with_serial(last->bytes, serial).value_or(last->bytes),
                          /*force=*/theirs.lineage != ours.lineage));
    }
  } else if (one.old.status == OldCopy::Status::kFenced) {
    const std::string pulled = TRY(one.client.pull(one.old.workspace));
    const tfstate::Stamp stamp = tfstate::read_stamp(pulled);
    const Message empty = {
        {"version", 4}, {"serial", stamp.serial.value_or(0) + 1}, {"lineage", stamp.lineage.value_or("")}};
    if (tfstate::is_fence(pulled)) TRY(one.client.push(one.old.workspace, json::to_text(empty)));
  }
  one.old.status = OldCopy::Status::kReturned;
  note_frozen_copy(project, one.state, one.old);
  return one.old.save(one.state);
}

}  // namespace

Result<> eject_to_backend(const Project& project, const engine::CommandLine& global, std::span<const State> bases,
                          const MigrateOptions& options) {
  std::vector<Returning> all;
  for (const State& base : bases) {
    const BackendSettings backend = TRY(own_settings(project, global, base, options));
    const bool has_one_workspace = backend.type == "cloud" && backend.attributes().contains("workspaces.name");
    std::optional<BackendClient> client;
    std::vector<Workspace> workspaces = TRY(open_every_workspace(base));
    for (auto& [workspace, state] : workspaces) {
      OldCopy old = TRY(OldCopy::of(state)).value_or(OldCopy{.workspace = workspace});
      if (has_one_workspace && workspace == engine::kDefaultWorkspace)
        old.workspace = backend.attributes().at("workspaces.name").value();
      old.backend = backend;
      // Such a backend has no default workspace to start from.
      const bool lacks_default =
          workspaces.size() > 1 && !has_one_workspace && (backend.type == "cloud" || backend.type == "remote");
      if (!client)
        client = TRY(BackendClient::open(project, backend, lacks_default ? workspaces[1].name : old.workspace));
      all.emplace_back(std::move(state), std::move(old), *client);
    }
  }
  for (Returning& one : all) {
    TRY(check_nothing_unsaved(project, one.state));
    const std::optional<state::Lock> lock = TRY(one.state.head()).lock;
    if (lock && !lock->is_departure()) return state::fail_locked(one.state.name(), *lock);
    if (!TRY(has_returned(one))) TRY(check_may_return(project, one, options.force));
  }
  for (Returning& one : all) {
    if (TRY(has_returned(one))) continue;
    Result<> returned = hand_back(project, one, options.force);
    if (failed_with(returned, Code::kFailed))
      returned.error().hint += "\nNobody can use the state until you mend that, and run the same command again.";
    TRY(returned);
  }
  TRY(remove_backend_files(project));
  project.host().console->notice(
      std::format("the state is back in {}, which has no fence", all.front().old.backend.description()),
      std::format("Commit the removal of {}, and run the engine's own `init`.\nThe history stays in {}.",
                  kBackendFileName, printable(bases.front().context().store.location)));
  return {};
}

}  // namespace tfkeep::wrapper
