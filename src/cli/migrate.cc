// The commands that move a state into tfkeep or out of it, or lend it to another program.
#include "wrapper/migrate/migrate.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "cli/command.h"
#include "cluster/registry.h"
#include "server/backup/relocate.h"
#include "server/storage/root.h"
#include "state/format/naming.h"
#include "state/relocate.h"
#include "store/location.h"
#include "wrapper/migrate/eject.h"
#include "wrapper/project/guards.h"
#include "wrapper/run/run.h"

namespace tfkeep::cli {
namespace {

// The store that --from or --to names, or else the project's own.
Result<store::Store> named_store(const Project& project, const std::string& option,
                                 const std::optional<std::string>& url, std::optional<std::string> blobs) {
  if (blobs && (!url || url == "default")) {
    return fail(Code::kInvalid, std::format("{0}-blobs goes with {0} and a store's address", option),
                "The configured store uses the configured `blobs`.");
  }
  if (!url) return project.store();
  if (url == "default" && option == "--from") return project.default_store();
  const auto canonical = [&](const std::string& text) -> Result<std::string> {
    Result<std::string> location = store::canonical_location(text, project.working_directory());
    return location ? location : fail(option, location.error());
  };
  if (blobs) blobs = TRY(canonical(*blobs));
  return store::open_store(TRY(canonical(*url)), blobs, project.host().environment, project.host().transport());
}

Result<> copy_cluster_files(const store::Store& from, const store::Store& to) {
  for (const char* folder : {"snapshots/", "hosts/", "cluster/", "cluster/clients/"}) {
    for (const std::string& key : TRY(from.blobs->list(folder))) TRY(state::copy_blob(from, to, key));
  }
  return {};
}

// All but a server's own. One that fails is reported, and the others go on.
Result<> move_states(const store::Store& from, const store::Store& to, const wrapper::Host& host) {
  std::vector<state::Head> heads = TRY(state::list_heads(from));
  std::erase_if(heads, [](const state::Head& head) { return head.name == server::Root::kName; });
  for (const store::Record& record : TRY(from.records->list(state::naming::kRemovedKeys))) {
    TRY(store::overwrite(*to.records, record.key, record.value));
  }
  std::size_t failures = 0;
  for (std::size_t count = 0; const state::Head& head : heads) {
    const std::string which = std::format("[{}/{}] {}", ++count, heads.size(), head.name);
    const Result<std::uint64_t> moved = state::relocate(from, to, head.name, host.clock->now(), [&] {
      return head.name == cluster::Registry::kName ? copy_cluster_files(from, to) : Result<>{};
    });
    if (moved) host.console->notice(std::format("{}: moved, with {}", which, counted(*moved, "version")));
    if (!moved) host.console->error(fail(which, moved.error()).error());
    if (!moved) ++failures;
  }
  if (failures == 0) return {};
  return fail(Code::kFailed, std::format("{} not moved", counted(failures, "state")),
              "Mend that, and run the same command again.");
}

struct Migrate : Invocation {
  std::optional<Path> file = input_file({"FILE", "take this state file instead; - is standard input"});
  std::vector<std::string> backend_config =
      texts({"--backend-config", "as for init; the same init then chooses this state", "SETTING"});
  bool force = flag({"--force", "replace the stored state even if that may be newer; the history keeps both"});
  std::optional<std::string> from =
      text({"--from", "instead, move every state and its history out of this tfkeep store, or `default`", "STORE"});
  std::optional<std::string> to =
      text({"--to", "the store to move them into; --from and --to both default to the configured store", "STORE"});
  std::optional<std::string> from_blobs =
      text({"--from-blobs", "the bucket where the old store keeps its versions, if `blobs` was set", "STORE"});
  std::optional<std::string> to_blobs =
      text({"--to-blobs", "the bucket where the new store is to keep its versions, as `blobs` would say", "STORE"});
};

Result<int> migrate_store(Project& project, const Migrate& given) {
  if (given.file || !given.backend_config.empty() || given.force) {
    const std::string other = given.backend_config.empty() ? "--force" : "--backend-config";
    return fail(Code::kInvalid, (given.file ? "FILE" : other) + " does not go with --from or --to",
                "Give one or the other.");
  }
  const store::Store from = TRY(named_store(project, "--from", given.from, given.from_blobs));
  const store::Store to = TRY(named_store(project, "--to", given.to, given.to_blobs));
  if (from.location == to.location) {
    return fail(Code::kInvalid, std::format("the old store and the new are both {}", to.location),
                "One that you do not name is the configured store.");
  }
  const std::vector<state::Head> heads = TRY(state::list_heads(from));
  if (heads.empty()) return fail(Code::kNotFound, std::format("{} has no state", from.location), "Check its address.");
  if (to.is_remote) TRY(store::check_conditions_hold(*to.records));
  const bool shares_blobs = TRY(state::share_blobs(from, to));

  Console& console = given.console();
  bool have_states_moved = false;
  const auto move_them = [&] {
    have_states_moved = true;
    return move_states(from, to, given.host);
  };
  if (std::ranges::contains(heads, server::Root::kName, &state::Head::name)) {
    TRY(server::relocate_server(from, to, given.host.clock->now(), move_them));
    console.notice("the server's own data has moved too: workspaces, variables, tokens, grants, runs and the audit log",
                   "Servers on the old store no longer work. Start them on the new one.");
  }
  if (!have_states_moved) TRY(move_them());
  if (given.from == "default" && !given.to) TRY(project.forget_default_store());
  console.notice(
      std::format("every state is now in {}; the old copies in {} are locked, {}", to.location, from.location,
                  shares_blobs ? "but both stores use the same blobs, so delete nothing" : "and yours to delete"),
      std::format(
          "{}The keys are the same as before. To use those in tfkeep.toml, run in each folder: tfkeep keys rotate",
          given.to ? "Set `store` in tfkeep.toml to the new store.\n" : ""));
  return 0;
}

Result<int> migrate(const Migrate& given) {
  Project project = TRY(given.project());
  if (given.from || given.to || given.from_blobs || given.to_blobs) return migrate_store(project, given);
  if (!given.file && given.backend_config.empty() && !given.force && project.settings().store &&
      project.backend_file() && !project.backend_file()->store_id.empty() &&
      TRY(wrapper::local_state_files(project)).empty()) {
    Migrate from_default = given;  // `store` has been set in a folder that used the default one.
    from_default.from = "default";
    return migrate_store(project, from_default);
  }
  TRY(wrapper::migrate(project, given.global,
                       {.file = given.file, .backend_config = given.backend_config, .force = given.force}));
  return 0;
}

struct Eject : Invocation {
  bool all = flag({"--all", "every state of a folder that has several, each to a file of its own"});
};

Result<int> eject(const Eject& given) {
  Project project = TRY(given.project());
  project.see_departed();  // An eject that was cut short can be repeated.
  if (const auto& backend_file = project.backend_file();
      backend_file && backend_file->fingerprints.size() > 1 && !given.all) {
    return fail(Code::kInvalid,
                "this folder has several states, which can only leave together: " + backend_file->names(),
                "To write each to a file of its own: tfkeep eject --all");
  }
  std::vector<State> bases;
  if (given.all) {
    bases = TRY(project.open_every_base());
  } else {
    bases.push_back(TRY(project.open_base()));
  }
  const os::Uninterrupted uninterrupted;
  TRY(wrapper::eject(project, bases));
  return 0;
}

struct Exec : Invocation {
  std::vector<std::string> command = texts({"COMMAND", "the program and its arguments, after --"}, Count::kRest);
};

Result<int> exec(const Exec& given) {
  Project project = TRY(given.project());
  return wrapper::run_program(project, given.command);
}

}  // namespace

std::vector<Command> moving_commands() {
  return {
      command("migrate", "Bring in the state from its present backend, or move between stores", migrate),
      command("eject", "Go back to a plain local state file", eject),
      command("exec", "Run a script that calls terraform or tofu itself, on this folder's state", exec),
  };
}

}  // namespace tfkeep::cli
