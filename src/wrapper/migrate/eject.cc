#include "wrapper/migrate/eject.h"

#include <format>

#include "base/text.h"
#include "engine/folder.h"
#include "wrapper/fence/old_copy.h"
#include "wrapper/project/workspaces.h"
#include "wrapper/recovery/recover.h"
#include "wrapper/run/run.h"

namespace tfkeep::wrapper {
namespace {

struct Leaving {
  State state;
  Path file;
};

// Terragrunt keeps its working copies, and would go on using the backend files in them.
Result<> remove_backend_files_below(const Project& project, const Path& folder) {
  for (const Path& entry : TRY(list_directory(folder))) {
    std::error_code ignored;
    if (entry.filename() == kBackendFileName) {
      TRY(forget_initialised_backend(project, folder));
      TRY(remove_file(entry));
    } else if (std::filesystem::is_directory(std::filesystem::symlink_status(entry, ignored))) {
      TRY(remove_backend_files_below(project, entry));
    }
  }
  return {};
}

Result<> check_may_leave(Leaving& one) {
  const std::optional<state::Lock> lock = TRY(one.state.head()).lock;
  if (lock && !lock->is_departure()) return state::fail_locked(one.state.name(), *lock);
  const std::string present = TRY(read_file_if_present(one.file)).value_or("");
  if (present.empty() || present == TRY(one.state.read_current()).value_or(state::Snapshot()).bytes) return {};
  return fail(Code::kConflict, std::format("{} already holds another state", one.file.string()), "Move it away first.");
}

// Each state says that it has left before its file is written, so nobody can write a version that the file lacks.
Result<> hand_over(const Project& project, std::span<Leaving> all) {
  for (Leaving& one : all) TRY(check_may_leave(one));
  for (auto& [state, file] : all) {
    const Result<> written = state.eject(place_of(file)).and_then([&](const std::optional<state::Snapshot>& last) {
      return last ? write_file(file, last->bytes) : make_directories(file.parent_path());
    });
    if (written || failed_with(written, Code::kGone)) TRY(written);
    if (!written)
      return fail(written.error().code, written.error().message, "Mend that, and run `tfkeep eject` again.");
  }
  return remove_backend_files(project);
}

// The old backend is the user's own again. Answers whether it has a fence.
bool release_old_copy(const Project& project, const State& state) {
  std::optional<OldCopy> old = OldCopy::of(state).value_or(std::nullopt);  // Nothing must stand in the way out.
  if (!old) return false;
  const bool is_fenced = std::exchange(old->status, OldCopy::Status::kReturned) == OldCopy::Status::kFenced;
  note_frozen_copy(project, state, *old);
  return is_fenced;
}

Result<> warn_of_other_backends(const Project& project) {
  Console& console = *project.host().console;
  if (project.under_terragrunt() || project.is_bare_unit()) {
    console.warning("Terragrunt runs the engine on a copy of that file, or on the unit's old backend",
                    "Before the next run, point the unit's `remote_state` at the file, or push it to that backend.");
  } else if (const std::vector<engine::Backend> left = TRY(engine::declared_backends(project.working_directory()));
             !left.empty()) {
    console.warning(std::format("{} still declares the {} backend, whose copy is out of date",
                                left.back().file.string(), left.back().type),
                    "Before you run the engine, remove that block, or `state push` what was ejected to the backend.");
  }
  return {};
}

// One folder's local backend has room for only one state and its workspaces.
Path file_for(const Project& project, const State& state, const std::string& workspace) {
  const Path& folder = project.folder();
  if (project.backend_file()->fingerprints.size() > 1) return folder / (percent_encode(state.name(), "@") + ".tfstate");
  if (workspace == engine::kDefaultWorkspace) return folder / engine::kLocalStateFile;
  return folder / engine::kLocalWorkspacesFolder / workspace / engine::kLocalStateFile;
}

}  // namespace

std::string place_of(const Path& file) { return std::format("{} on {}", resolve(".", file).string(), host_name()); }

Result<> remove_backend_files(const Project& project) {
  TRY(forget_initialised_backend(project, project.working_directory()));
  TRY(remove_backend_files_below(project, project.folder() / kTerragruntCache));
  TRY(remove_file(project.working_directory() / kBackendFileName));
  TRY(remove_file(project.folder() / kBackendFileName));
  return remove_file(project.backend_file_path());
}

Result<> eject(const Project& project, std::span<const State> bases) {
  if (project.under_terragrunt() && project.folder() == project.working_directory()) {
    return fail(Code::kInvalid, "the state would be left in Terragrunt's download folder",
                "Run `tfkeep eject` in the unit's own folder.");
  }

  std::vector<Leaving> all;
  std::vector<std::string> files;
  for (const State& base : bases) {
    for (auto& [workspace, state] : TRY(open_every_workspace(base))) {
      files.push_back(file_for(project, state, workspace));
      all.emplace_back(std::move(state), files.back());
    }
  }
  for (const Leaving& one : all) TRY(check_nothing_unsaved(project, one.state));
  TRY(hand_over(project, all));

  project.host().console->notice(
      std::format("the state is now in {}, in the clear", join(files, ", ")),
      std::format("Commit the removal of {}, and run the engine's own `init`.\nThe history stays in {}.",
                  kBackendFileName, printable(bases.front().context().store.location)));
  if (std::ranges::count_if(all, [&](const Leaving& one) { return release_old_copy(project, one.state); }) > 0) {
    project.host().console->warning(
        "the old backend still has its fence, whose outputs no longer change",
        "To put the state in its place, give the file to the engine's `state push -force`.");
  }
  if (bases.size() > 1) {
    project.host().console->warning("the engine does not find these files by itself, and would plan from nothing",
                                    "For each environment, run its `init`, and then `state push FILE`.");
  }
  return warn_of_other_backends(project);
}

}  // namespace tfkeep::wrapper
