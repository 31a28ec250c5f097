// The commands that change a state's history, or what this folder and machine believe about it.
#include <format>

#include "base/text.h"
#include "cli/command.h"
#include "cluster/registry.h"
#include "wrapper/project/guards.h"
#include "wrapper/recovery/recover.h"

namespace tfkeep::cli {
namespace {

using state::State;
using wrapper::Project;

Result<int> rollback(const Invocation& invocation) {
  Project project = TRY(invocation.project());
  State state = TRY(project.open());
  if (state.name() == cluster::Registry::kName) {
    return fail(Code::kInvalid, std::format("\"{}\" is a cluster record, which must never go back", state.name()),
                "To bring back the cluster's data: tfkeep cluster restore");
  }
  TRY(wrapper::check_nothing_unsaved(project, state));
  const state::VersionId before = TRY(state.head()).version_id();
  const state::Snapshot wanted = TRY(state.read(TRY(invocation.number("N")).value()));
  const std::uint64_t number = wanted.version.number;

  const state::Version now = TRY(state.commit(
      wanted.bytes, {.operation = std::format("rollback to {}", number), .who = user_at_host(), .base = before}));
  if (now.id().is(before)) {
    invocation.console().notice(nothing_to_roll_back(now.number, number));
    return 0;
  }
  invocation.console().notice(
      std::format("the state is at version {}, with the contents of version {}", now.number, number),
      "No infrastructure was changed. To see how it differs: tfkeep plan");
  TRY(state.publish_view(wanted.bytes, now.number));
  return 0;
}

Result<int> prune(const Invocation& invocation) {
  const auto age = TRY(invocation.duration("--older-than"));
  const state::Retention retention{.newest = TRY(invocation.number("--keep")),
                                   .younger_than = age,
                                   .drops_lost_writes = invocation.has("--orphans")};
  Project project = TRY(invocation.project());
  const state::Pruned pruned = TRY(TRY(project.open()).prune(retention));
  if (const std::optional<Error>& full = pruned.unrecorded) {
    invocation.console().warning(std::format("removed the bodies of {}, but cannot record that yet: {}",
                                             counted(pruned.versions, "version"), full->message),
                                 full->hint + "\nOnce the store takes writes again, run this prune once more.");
    return 0;
  }
  if (pruned.orphans_kept > 0) invocation.console().notice(about_kept_orphans(pruned.orphans_kept));
  invocation.console().notice(
      std::format("removed {} and {}", counted(pruned.versions, "version"), counted(pruned.blobs, "blob")),
      retention.newest || retention.younger_than ? "" : "Versions go only with --keep N or --older-than AGE.");
  return 0;
}

Result<int> trust(const Invocation& invocation) {
  if (invocation.has("--new") && invocation.has("--backend")) {
    return fail(Code::kInvalid, "--new and --backend contradict each other", "Choose one.");
  }
  Project project = TRY(invocation.project());
  project.follow_backend(wrapper::Purpose::kAccept);
  if (invocation.has("--new")) project.follow_backend(wrapper::Purpose::kAddState);
  if (invocation.has("--backend")) project.follow_backend(wrapper::Purpose::kLink);
  const std::string replaces = TRY(wrapper::other_backend(project)).value_or(engine::Backend()).type;
  if (invocation.has("--new")) {
    TRY(project.start_afresh(replaces));
    return 0;
  }
  State state = TRY(project.trust(replaces));
  const std::uint64_t version = TRY(state.head()).version();
  const std::string& location = state.context().store.location;
  invocation.console().notice(
      project.name()
          ? std::format("this folder uses state \"{}\" in {}, at version {}", state.name(), location, version)
          : std::format("this folder has the states {} in {}", project.backend_file()->names(), location));
  if (const Result<state::Orphans> found = state.orphans();
      found && found->may_be_lost_writes && !found->names.empty()) {
    invocation.console().warning(std::format("the store has {} that no version uses, which a restore may have lost",
                                             counted(found->names.size(), "write")),
                                 "Before anyone applies, see what can be recovered: tfkeep doctor");
  }
  return 0;
}

Result<int> recover(const Invocation& invocation) {
  if (invocation.has("--force") && invocation.has("--discard")) {
    return fail(Code::kInvalid, "--force and --discard contradict each other", "Choose one.");
  }
  wrapper::Recovery recovery = wrapper::Recovery::kSaveIfNewer;
  if (invocation.has("--force")) recovery = wrapper::Recovery::kSaveAnyway;
  if (invocation.has("--discard")) recovery = wrapper::Recovery::kDiscard;
  Project project = TRY(invocation.project());
  State state = TRY(project.open());
  TRY(wrapper::recover(project, state, recovery, invocation.file("FILE")));
  return 0;
}

}  // namespace

std::string nothing_to_roll_back(std::uint64_t current, std::uint64_t wanted) {
  return std::format("nothing was written: the current version, {}, already has the contents of version {}", current,
                     wanted);
}

std::string about_kept_orphans(std::uint64_t count) {
  if (count == 0) return "";
  return std::format(
      "kept {} that may hold writes lost in a restore; `tfkeep doctor` lists them, and --orphans removes them",
      counted(count, "unused blob"));
}

std::vector<Command> maintaining_commands() {
  return {
      {"rollback", "Append a copy of an earlier version", {{"N", "the version", "", Count::kRequired}}, rollback},
      {"prune",
       "Remove old versions, and blobs that no version uses",
       {{"--keep", "keep the newest N versions", "N"},
        {"--older-than", "keep versions younger than this, as in 90d", "AGE"},
        orphans_switch()},
       prune},
      {"trust",
       "Accept a moved folder, a restored store, or a state that no backend file names",
       {{"--new", "give this folder a new, empty state instead"},
        {"--backend", "record that the backend block and the last init's -backend-config mean this state"}},
       trust},
      {"recover",
       "Save a state that a run could not",
       {{"FILE", "errored.tfstate.age, errored.tfstate or a CI log; by default, whatever is here"},
        {"--force", "save it even if the stored version may be newer"},
        {"--discard", "keep the stored version"}},
       recover},
  };
}

}  // namespace tfkeep::cli
