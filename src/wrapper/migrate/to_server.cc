#include "wrapper/migrate/to_server.h"

#include <re2/re2.h>

#include <ranges>

#include "base/text.h"
#include "wrapper/fence/readers.h"
#include "wrapper/migrate/earlier_versions.h"
#include "wrapper/migrate/eject.h"
#include "wrapper/migrate/left_behind.h"
#include "wrapper/migrate/tofu_encryption.h"
#include "wrapper/project/git.h"
#include "wrapper/project/guards.h"
#include "wrapper/project/workspaces.h"
#include "wrapper/recovery/recover.h"
#include "wrapper/remote/server_workspace.h"

namespace tfkeep::wrapper {
namespace {

// `backend "remote"` cannot have a default workspace beside others, so there it gets this name.
constexpr std::string_view kFormerDefault = "main";

// The workspaces of one stack on the server: NAME alone, or else NAME.WORKSPACE for each.
struct Destination {
  TfeHost host;
  std::string organization;
  std::string name;
  bool has_several = false;
  bool is_one_environment = false;  // Its folder may serve others.

  static Result<Destination> at(const Project& project, const std::string& address) {
    static const RE2 kAddress(R"((?i)(https://[^/]+)/([-\w.]+)/?)");
    std::string origin;
    std::string organization;
    if (!RE2::FullMatch(address, kAddress, &origin, &organization)) {
      return fail(Code::kInvalid, "a server is written as https://HOST/ORGANIZATION",
                  "Its first organization is called default.");
    }
    Destination to{.host = TRY(TfeHost::reach(project, origin)), .organization = organization};
    if (to.host.is_tfkeep()) return to;
    return fail(Code::kInvalid, std::format("{} is not a tfkeep server, or is an older one", origin),
                "Check the address.");
  }

  Destination of_stack(std::string state_name, bool with_several) const {
    RE2::GlobalReplace(&state_name, R"([^-\w.])", "-");
    return {host, organization, std::move(state_name), with_several};
  }

  ServerWorkspace workspace(const std::string& called) const {
    const std::string_view suffix = called == engine::kDefaultWorkspace ? kFormerDefault : std::string_view(called);
    return {host, organization, has_several ? std::format("{}.{}", name, suffix) : name};
  }
};

Result<> check_names_stay_apart(const auto& workspaces, const auto& name) {
  const auto has = [&](std::string_view one) { return std::ranges::contains(workspaces, one, name); };
  if (!has(kFormerDefault) || !has(engine::kDefaultWorkspace)) return {};
  return fail(Code::kConflict,
              std::format(R"(the workspaces "default" and "{0}" would both be "{0}" on the server)", kFormerDefault),
              "Move one of the two states to a workspace of another name first.");
}

bool was_imported(const state::Version& version) { return version.operation.starts_with("migrate"); }

// How many of `versions` the workspace has had already. kConflict if it has a state from anywhere else.
Result<std::size_t> count_sent(const ServerWorkspace& to, std::span<const state::Version> there,
                               std::span<const EarlierVersion> versions) {
  // A workspace that was deleted and made again starts with an empty version.
  const auto anew = std::ranges::find_last(there, "create", &state::Version::operation);
  if (!anew.empty()) there = there.last(anew.size() - 1);
  if (there.empty()) return 0;
  const auto count = static_cast<std::size_t>(std::ranges::distance(there | std::views::take_while(was_imported)));
  if (count > 0) {
    const std::string last = TRY(to.read(there[count - 1].number));
    const tfstate::Stamp stamp = tfstate::read_stamp(last);
    for (std::size_t sent = versions.size(); sent > 0; --sent) {
      const std::string bytes = TRY(versions[sent - 1].read());
      const bool is_same = bytes == last || (tfstate::is_encrypted(bytes) && tfstate::read_stamp(bytes) == stamp);
      if (is_same && (sent == versions.size() || count == there.size())) return sent;
    }
  }
  return fail(
      Code::kConflict, std::format("{} already has another state, or a later one", to.address()),
      "If it is another stack's, give this one another name with TFKEEP_NAME, or use another organization.\n"
      "If an unfinished attempt has left it there, delete that workspace: tfkeep admin workspace delete --help");
}

// The last of `versions` is the current one.
Result<> upload(const ServerWorkspace& to, std::span<const EarlierVersion> versions) {
  TRY(to.create());
  const std::vector<state::Version> there = TRY(to.history());
  const std::span<const EarlierVersion> unsent = versions.subspan(TRY(count_sent(to, there, versions)));
  std::uint64_t last = there.empty() ? 0 : there.back().number;
  for (const EarlierVersion& version : unsent) {
    const std::string bytes = TRY(version.read());
    if (bytes.empty()) continue;
    last = TRY(to.import(bytes, last, version.created, version.origin));
    // A server of an earlier release has no such route.
    if (!version.recorded.is_empty()) best_effort(to.put_origin(version.recorded, last));
    if (&version == &unsent.back() && TRY(to.read(last)) != bytes)
      return fail(Code::kCorrupt, "the server did not give back what was written", "The old state is untouched.");
  }
  return {};
}

Result<> upload_history_of(State& state, const ServerWorkspace& to) {
  std::vector<EarlierVersion> versions;
  for (const state::Version& version : TRY(state.history())) {
    engine::Origin recorded = TRY(state.origin_of(version.id()));
    recorded.complete_with({.actor = version.who});
    versions.push_back(
        {.created = version.created,
         .origin = std::format("{} by {}", version.operation, version.who),
         .read = [&state, version]() -> Result<std::string> { return TRY(state.read_body(version)).bytes; },
         .recorded = std::move(recorded)});
  }
  return upload(to, versions);
}

Result<> check_may_leave_for(const Project& project, State& state, const ServerWorkspace& to) {
  TRY(check_nothing_unsaved(project, state));
  const std::optional<state::Lock> lock = TRY(state.head()).lock;
  if (lock && !(lock->operation == state::kEjected && lock->info.ends_with(' ' + to.address())))
    return state::fail_locked(state.name(), *lock);
  const std::optional<OldCopy> old = TRY(OldCopy::of(state));
  if (!old || old->status != OldCopy::Status::kFenced || old->sends == tfstate::Outputs::kNone) return {};
  return fail(Code::kConflict,
              std::format("state \"{}\" sends its outputs to {}, which a server would not do", state.name(),
                          old->backend.description()),
              "Once nothing reads them there, run in its folder: tfkeep fence --outputs none");
}

// Most of a history is sent while the state is still in use, and the rest once it has been ejected.
Result<Destination> move_stored(const Project& project, const State& base, const Destination& server) {
  std::vector<Workspace> workspaces = TRY(open_every_workspace(base));
  Destination to = server.of_stack(base.name(), workspaces.size() > 1);
  const auto has_place = [&](Workspace& one) -> Result<bool> {
    return !to.has_several || one.name != engine::kDefaultWorkspace || TRY(one.state.head()).current;
  };
  if (TRY(has_place(workspaces.front()))) TRY(check_names_stay_apart(workspaces, &Workspace::name));
  for (Workspace& one : workspaces) TRY(check_may_leave_for(project, one.state, to.workspace(one.name)));
  for (Workspace& one : workspaces) {
    if (TRY(has_place(one))) TRY(upload_history_of(one.state, to.workspace(one.name)));
  }
  for (Workspace& one : workspaces) {
    const ServerWorkspace there = to.workspace(one.name);
    TRY(one.state.eject(there.address()));
    if (!TRY(has_place(one))) continue;
    TRY(upload_history_of(one.state, there));
    project.host().console->notice(
        std::format("moved state \"{}\" to {}, with its history", one.state.name(), there.address()));
  }
  return to;
}

// A server sends no outputs on, so this fence has none.
Result<> fence_for_good(const Project& project, const BackendSettings& backend, const OldState& old) {
  const tfstate::Stamp stamp = tfstate::read_stamp(old.bytes);
  return TRY(BackendClient::open(project, backend, old.old_workspace))
      .push(old.old_workspace, tfstate::make_fence("{}", stamp.serial.value_or(0) + 1, stamp.lineage.value_or("")));
}

Result<> upload_old_state(const Project& project, const engine::CommandLine& global, const OldStates& old,
                          const OldState& one, const ServerWorkspace& there, bool with_history) {
  if (tfstate::is_fence(one.bytes)) {
    // An earlier attempt may have got this far.
    const tfstate::Stamp on_server = tfstate::read_stamp(there.read(std::nullopt).value_or(""));
    if (on_server.lineage == tfstate::read_stamp(one.bytes).lineage) return {};
    return fail(Code::kConflict, std::format("{} holds a fence: the state has already moved", one.description),
                "Update your checkout.");
  }
  std::vector<EarlierVersion> versions;
  if (with_history && !one.bytes.empty()) versions = TRY(earlier_versions(project, *old.backend, one));
  if (!one.bytes.empty()) {
    std::string bytes = TRY(as_the_engine_stores_it(project, global, old, one.bytes));
    versions.push_back({.created = project.host().clock->now(), .read = [bytes = std::move(bytes)] { return bytes; }});
  }
  for (EarlierVersion& version : versions) version.origin = "in " + one.description;
  TRY(upload(there, versions));
  project.host().console->notice(std::format("copied the state from {} to {}", one.description, there.address()));
  return {};
}

// `environment` has the settings that were given from outside, if they may choose among several states.
Result<std::string> name_on_server(const Project& project, const OldStates& old,
                                   const std::optional<BackendChoice>& environment) {
  const std::string whole = TRY(project.name());
  std::string name = whole.substr(0, whole.size() - state_name_of("", project.workspace()).size());
  if (project.host().environment.get("TFKEEP_NAME")) return name;
  const hcl::Attributes settings = old.backend ? old.backend->attributes() : hcl::Attributes();
  if (!project.settings().name && settings.contains("workspaces.name")) return settings.at("workspaces.name").value();
  if (!environment) return name;
  return std::format("{}-{}", name,
                     environment->label.empty() ? environment->id().all.substr(0, 8) : environment->label);
}

Result<Destination> move_from_backend(const Project& project, const engine::CommandLine& global,
                                      const Destination& server, const MigrateOptions& options) {
  const std::optional<engine::Backend> backend = TRY(other_backend(project, !options.backend_config.empty()));
  std::optional<BackendChoice> environment = TRY(project.backend_choice());
  if (project.under_terragrunt() || (environment->from_init.empty() && !environment->computed_setting()))
    environment.reset();
  const OldStates old = TRY(read_old_states(project, global, backend, options));
  const auto is_written = [](const OldState& one) { return !one.bytes.empty(); };
  TRY(check_names_stay_apart(old.states | std::views::filter(is_written) | std::views::transform(&OldState::workspace) |
                                 std::ranges::to<std::vector>(),
                             std::identity()));
  if (options.history) TRY(check_keeps_history(old));
  if (options.fence && TRY(engine::has_encryption(project.working_directory(), project.host().environment)))
    return fail(Code::kInvalid, "tofu encrypts this state, so tfkeep cannot fence it", "Leave out --fence.");
  const bool has_several = old.states.size() > 1 || old.states[0].workspace != engine::kDefaultWorkspace;
  Destination to = server.of_stack(TRY(name_on_server(project, old, environment)), has_several);
  to.is_one_environment = environment.has_value();
  for (const OldState& one : old.states) {
    if (one.bytes.empty() && one.workspace == engine::kDefaultWorkspace) continue;
    TRY(upload_old_state(project, global, old, one, to.workspace(one.workspace), options.history));
  }
  TRY(check_unchanged(project, global, backend, options, old));
  for (const OldState& one : old.states) {
    if (!old.backend || one.bytes.empty()) continue;
    if (options.fence && !tfstate::is_fence(one.bytes)) TRY(fence_for_good(project, *old.backend, one));
    const OldCopy left{.backend = *old.backend,
                       .workspace = one.old_workspace,
                       .status = options.fence ? OldCopy::Status::kFenced : OldCopy::Status::kFrozen,
                       .sends = tfstate::Outputs::kNone};
    TRY(warn_of_readers(project, left, one.bytes));
  }
  if (old.backend && !options.fence) {
    project.host().console->warning(
        std::format("{} is not fenced, so an old branch can still apply to it", old.backend->description()),
        std::format("To fence it, remove {} if it is here, and run this again with --fence.", kServerFileName));
  }
  if (old.origin != OldStates::Origin::kFile) TRY(set_local_states_aside(project));
  TRY(list_plaintext(project, old, options.fence));
  list_variables_left_behind(project, old);
  return to;
}

Result<> point_folder_at(const Project& project, const Destination& to) {
  Console& console = *project.host().console;
  // Terragrunt deletes the units that it generates, with whatever is in them.
  if (to.is_one_environment || project.folder().string().contains("/.terragrunt-stack/")) {
    console.warning("this folder is generated, or may serve several environments, so it does not use the server yet",
                    std::format("Give it a backend block for those workspaces, and remove any {}.", kBackendFileName));
    return {};
  }
  const std::string text =
      std::format(R"(# This stack's state is on a tfkeep server. This file overrides any other backend block.
terraform {{
  backend "remote" {{
    hostname     = {}
    organization = {}
    workspaces {{
      {} = "{}{}"
    }}
  }}
}}
)",
                  json::to_text(to.host.name()), json::to_text(to.organization), to.has_several ? "prefix" : "name",
                  to.name, to.has_several ? "." : "");
  TRY(write_file(project.folder() / kServerFileName, text, {.mode = 0644}));
  if (const std::optional<Path> changed =
          TRY(git::stop_ignoring(project.folder() / kServerFileName, project.host().environment)))
    console.notice(std::format("git would have ignored {}, so {} now has an exception; commit that too",
                               kServerFileName, changed->string()));
  TRY(remove_backend_files(project));
  console.notice(
      std::format("wrote {}, which points this stack at the server", kServerFileName),
      std::format("Commit it{}, and run: {}", project.backend_file() ? ", with the removal of the backend file" : "",
                  project.how_to_run("init")));
  if (to.has_several) {
    console.warning(
        std::format(R"(on the server, a stack with several workspaces has no "default"; that is now "{}")",
                    kFormerDefault),
        "Select a workspace with TF_WORKSPACE. If the configuration uses `terraform.workspace`, check the plan.");
  }
  if (project.under_terragrunt() || project.is_bare_unit())
    console.warning("if the unit's `remote_state` block has no `generate`, remove the block, or `init` will fail");
  return {};
}

}  // namespace

Result<> migrate_to_server(Project& project, const engine::CommandLine& global, const std::string& address,
                           const MigrateOptions& options) {
  const Destination server = TRY(Destination::at(project, address));
  if (!project.backend_file()) {
    if (const auto there = TRY(ServerWorkspace::of(project, options.backend_config));
        there && there->address().starts_with(std::format("https://{}/{}/", server.host.name(), server.organization))) {
      project.host().console->notice(
          std::format("this stack is already in {}, so nothing was moved or fenced", address));
      return {};
    }
    project.set_backend_purpose(Purpose::kManage, {.config = options.backend_config, .asks_old_backend = true});
    return point_folder_at(project, TRY(move_from_backend(project, global, server, options)));
  }
  if (options.file || options.fence || !options.backend_config.empty()) {
    return fail(Code::kInvalid, "this folder's state is in tfkeep, so FILE, --fence and --backend-config do not apply",
                "Leave them out.");
  }
  project.see_departed();
  const std::vector<State> bases = TRY(project.open_every_base());
  std::optional<Destination> to;
  for (const State& base : bases) to = TRY(move_stored(project, base, server));
  to.value().is_one_environment = bases.size() > 1;
  return point_folder_at(project, *to);
}

Result<> migrate_store_to_server(const Project& project, const store::Store& from, const std::string& address) {
  const Host& host = project.host();
  const Destination server = TRY(Destination::at(project, address));
  keys::Keychain keychain(host.environment, *host.console, host.transport());
  keychain.note_configured(project.settings().keys);
  const state::Context context{.store = from, .keychain = &keychain, .clock = host.clock, .sees_departed = true};
  const std::vector<state::Head> heads = TRY(state::list_heads(from));
  std::size_t failures = 0;
  for (const state::Head& head : heads) {
    const auto is_its_base = [&](const state::Head& other) { return head.name.starts_with(other.name + '@'); };
    if (std::ranges::any_of(heads, is_its_base)) continue;
    const Result<Destination> moved =
        State::open(context, head.name).and_then([&](const State& base) { return move_stored(project, base, server); });
    if (!moved) host.console->error(fail(head.name, moved.error()).error());
    if (!moved) ++failures;
  }
  if (failures > 0) {
    return fail(Code::kFailed, std::format("{} not moved", counted(failures, "state")),
                "Mend that, and run the same command again.");
  }
  host.console->notice(
      std::format("every state is now in {}, and its copy in {} is locked", address, from.location),
      "To point the stacks at the server, run above them: tfkeep migrate --all --to " + shell_quote(address));
  return {};
}

}  // namespace tfkeep::wrapper
