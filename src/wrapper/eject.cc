#include "wrapper/eject.h"

#include <format>
#include <span>

#include "base/text.h"
#include "engine/folder.h"
#include "wrapper/recover.h"
#include "wrapper/workspaces.h"

namespace tfkeep::wrapper {
namespace {

using state::State;

struct Leaving {
  State state;
  Path file;
};

Result<> forget_initialised_backend(const Project& project, const Path& folder) {
  return remove_file(engine::data_directory(folder, project.host().environment) / engine::kLocalStateFile);
}

// Terragrunt keeps its working copies, and would go on using the markers in them.
Result<> remove_markers_below(const Project& project, const Path& folder) {
  for (const Path& entry : TRY(list_directory(folder))) {
    std::error_code ignored;
    if (entry.filename() == kMarkerFile) {
      TRY(forget_initialised_backend(project, folder));
      TRY(remove_file(entry));
    } else if (std::filesystem::is_directory(std::filesystem::symlink_status(entry, ignored))) {
      TRY(remove_markers_below(project, entry));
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
  TRY(forget_initialised_backend(project, project.working_directory()));
  TRY(remove_markers_below(project, project.folder() / kTerragruntCache));
  TRY(remove_file(project.working_directory() / kMarkerFile));
  TRY(remove_file(project.folder() / kMarkerFile));
  return remove_file(project.marker_file());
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
                    "Remove that block before you run the engine.");
  }
  return {};
}

}  // namespace

std::string place_of(const Path& file) { return std::format("{} on {}", resolve(".", file).string(), host_name()); }

Result<> eject(const Project& project, const State& base) {
  if (project.under_terragrunt() && project.folder() == project.working_directory()) {
    return fail(Code::kInvalid, "the state would be left in Terragrunt's download folder",
                "Run `tfkeep eject` in the unit's own folder.");
  }
  if (project.marker()->pins.size() > 1) {
    return fail(Code::kInvalid, "this folder has several states, and a local state file holds only one",
                std::format("Save each with `TFKEEP_NAME=… tfkeep export`, then delete {}.", kMarkerFile));
  }

  const Path workspaces = project.folder() / engine::kLocalWorkspacesFolder;
  std::vector<Leaving> all;
  all.emplace_back(TRY(open_workspace(base, std::string(engine::kDefaultWorkspace))),
                   project.folder() / engine::kLocalStateFile);
  for (const std::string& name : TRY(list_workspaces(base))) {
    all.emplace_back(TRY(open_workspace(base, name)), workspaces / name / engine::kLocalStateFile);
  }
  for (const Leaving& one : all) TRY(check_nothing_unsaved(project, one.state));
  TRY(hand_over(project, all));

  project.host().console->notice(
      std::format("the state is now in {}{}, in the clear", all[0].file.string(),
                  all.size() > 1 ? " and " + workspaces.string() : ""),
      std::format("Commit the removal of {}, and run the engine's own `init`.\nThe history stays in {}.", kMarkerFile,
                  printable(base.context().store.location)));
  return warn_of_other_backends(project);
}

}  // namespace tfkeep::wrapper
