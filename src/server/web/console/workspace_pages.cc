// The list of workspaces, the heading of each, and its lock.
#include <algorithm>
#include <format>

#include "base/text.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "server/web/console/console.h"

namespace tfkeep::server::console {
namespace {

// A lock's id is any text that its holder chose.
std::string handle_of(const state::Lock& lock) { return crypto::to_hex(crypto::sha256(lock.id).substr(0, 8)); }
const std::string& holder_of(const state::Lock& lock) { return lock.owner.empty() ? lock.who : lock.owner; }

Message describe_lock(const state::Lock& lock, const WorkspaceAccess& access) {
  return {{"holder", holder_of(lock)},
          {"operation", lock.short_operation()},
          {"created", parse_time(lock.created).value_or(Time())},
          {"handle", handle_of(lock)},
          {"may_release", check_may_unlock(access, lock).has_value()}};
}

Result<Message> summary_of(Services& services, const WorkspaceAccess& access) {
  const Workspace& workspace = access.workspace;
  const state::Head head = TRY(services.workspaces.peek(workspace)).value_or(state::Head());
  Message summary = {{"name", workspace.name},
                     {"path", path_of(workspace)},
                     {"description", workspace.setting("description")},
                     {"version", head.version()},
                     {"written", head.current ? head.current->created : Time()},
                     {"lock", head.lock ? describe_lock(*head.lock, access) : Message()},
                     {"may_read", access.role >= Role::kRead},
                     {"may_write", access.role >= Role::kWrite},
                     {"tags", Message::array()},
                     {"run", nullptr},
                     {"drift", Drift()}};
  for (const auto& [tag, value] : workspace.tags)
    summary["tags"].push_back(value.empty() ? tag : std::format("{}:{}", tag, value));
  if (access.role < Role::kRead) return summary;
  summary["drift"] = TRY(services.run_store.get(workspace.key)).drift;
  if (const std::vector<std::string> ids = TRY(services.run_store.ids(workspace.key)); !ids.empty()) {
    summary["run"] = describe_run(TRY(services.run_store.find(ids.front())));
  }
  return summary;
}

Result<Response> list_workspaces(Call& call) {
  const std::string wanted = asked(call, "q");
  const auto is_wanted = [&](const auto& tag) { return mentions(tag.first + ':' + tag.second, wanted); };
  Catalog::Entries found = *TRY(call.services.catalog.list(call.organization.name));
  std::erase_if(found, [&](const auto& one) {
    return call.rights.in(one->name) == Role::kNone ||
           (!mentions(one->name, wanted) && std::ranges::none_of(one->tags, is_wanted));
  });
  const auto summary = [&](std::size_t at) {
    return summary_of(call.services, {call.caller, *found[at], call.rights.in(found[at]->name)});
  };
  auto list = TRY(paged(call, found.size(), summary));
  return show(call, "workspaces", {{"list", std::move(list)}});
}

// The lock that the viewer was shown, and no later one.
Result<state::Lock> named_lock(const Call& call, GuardedState& state) {
  std::optional<state::Lock> lock = TRY(state.head()).lock;
  if (!lock || handle_of(*lock) != asked(call, "lock")) {
    return fail(Code::kConflict, "that lock has been released already", "Go back, and reload the page.");
  }
  TRY(check_may_unlock(call.access, *lock));
  return *std::move(lock);
}

Result<Response> ask_to_unlock(Call& call) {
  GuardedState state = TRY(call.state());
  const state::Lock lock = TRY(named_lock(call, state));
  return ask(call, {.title = std::format("Force-unlock {}?", call.access.workspace.name),
                    .lines = {std::format("The lock is held by {}.", holder_of(lock)),
                              "Go on only if you know that the holder has stopped. An apply that is still running "
                              "would be unable to save its state here, and another could start beside it."},
                    .button = "Force-unlock",
                    .back = path_of(call.access.workspace)});
}

Result<Response> unlock(Call& call) {
  GuardedState state = TRY(call.state());
  TRY(state.unlock(TRY(named_lock(call, state))));
  return report("unlocked", path_of(call.access.workspace));
}

}  // namespace

Result<Response> show_in_workspace(const Call& call, std::string_view name, Message data) {
  data["workspace"] = TRY(summary_of(call.services, call.access));
  return show(call, name, std::move(data));
}

std::vector<Route> workspace_pages() {
  return {
      {"GET", "/app/{org}", kMember, list_workspaces},
      {"GET", "/app/{org}/{name}/unlock", with_role(Role::kPlan), ask_to_unlock},
      {"POST", "/app/{org}/{name}/unlock", with_role(Role::kPlan), unlock},
  };
}

}  // namespace tfkeep::server::console
