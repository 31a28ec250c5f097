// The commands that list the states and the locks of a whole store, or of an organization on a server.
#include <format>

#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cluster/registry.h"
#include "server/storage/root.h"
#include "wrapper/fence/old_copy.h"
#include "wrapper/remote/server_workspace.h"
#include "wrapper/run/session.h"

namespace tfkeep::cli {
namespace {

// Heads with as much in them as the server tells.
Result<std::vector<state::Head>> heads_on(const wrapper::ServerWorkspace& server) {
  std::vector<state::Head> heads;
  for (const Message& one : TRY(server.list_all())) {
    state::Head& head = heads.emplace_back(state::Head{.name = one.at("name")});
    if (one.contains("state-size")) {
      head.current = {.number = one.at("state-version"),
                      .size = one.at("state-size"),
                      .created = parse_time(one.value("state-changed-at", "")).value_or(Time())};
    }
    if (!one.contains("lock")) continue;
    const Message& lock = one.at("lock");
    head.lock = {
        .id = lock.at("id"), .operation = lock.at("operation"), .who = lock.at("owner"), .created = lock.at("since")};
  }
  return heads;
}

Result<std::vector<state::Head>> heads_for(const Project& project) {
  const auto server = TRY(wrapper::ServerWorkspace::of(project));
  return server ? heads_on(*server) : project.store().and_then(state::list_heads);
}

Message describe_lock(const state::Lock& lock) {
  return {{"id", lock.id}, {"operation", lock.short_operation()}, {"who", lock.who}, {"created", lock.created}};
}

// Also for a state that has no folder here, such as a server's own.
Result<int> break_lock(const store::Store& store, const std::string& id, Console& console) {
  bool is_found = false;
  for (const state::Head& head : TRY(state::list_heads(store))) {
    if (!head.lock || head.lock->id != id) continue;
    TRY(state::change_lock(store, head.name, [&](std::optional<state::Lock>& lock) -> Result<bool> {
      return lock && lock->id == id && std::exchange(lock, std::nullopt);
    }));
    console.notice(std::format("broke the lock on state \"{}\"", head.name));
    if (head.has_left()) wrapper::warn_of_stale_copy(console, head);
    is_found = true;
  }
  if (is_found) return 0;
  return fail(Code::kNotFound, std::format("no state has the lock {}", id), "See those that are held: tfkeep locks");
}

struct Locks : WithJson<> {
  std::optional<std::string> lock_to_break =
      text({"--break", "instead, break this lock, whichever state has it", "ID"});
};

Result<int> locks(const Locks& given) {
  const Project project = TRY(given.project());
  if (given.lock_to_break) {
    const auto server = TRY(wrapper::ServerWorkspace::of(project));
    if (!server) return break_lock(TRY(project.store()), *given.lock_to_break, given.console());
    TRY(server->break_lock(*given.lock_to_break));
    given.console().notice("broke the lock on " + *given.lock_to_break);
    return 0;
  }
  Message list = Message::array();
  std::vector<Row> rows = {{"STATE", "ID", "OPERATION", "WHO", "SINCE"}};
  for (const state::Head& head : TRY(heads_for(project))) {
    if (!head.lock) continue;
    const state::Lock& lock = *head.lock;
    list.emplace_back(Message{{"state", head.name}}).update(describe_lock(lock));
    rows.push_back({head.name, lock.id, lock.short_operation(), lock.who, lock.created});
  }
  if (given.as_json) return print(json::to_indented_text(list));
  return print(list.empty() ? "Nothing is locked.\n" : table(rows));
}

// An eject locks the state first. Until it has finished, the store has the only copy.
Result<> check_eject_has_finished(const Project& project, State& state) {
  const state::Head head = TRY(state.head());
  if (!head.has_left()) return {};
  const std::optional<wrapper::OldCopy> old = TRY(wrapper::OldCopy::of(state));
  const bool is_unpushed = old && head.lock->info.ends_with(old->backend.description()) &&
                           old->status != wrapper::OldCopy::Status::kReturned;
  const std::string base = state.name().substr(0, state.name().find('@'));
  if (!is_unpushed && !(project.backend_file() && project.backend_file()->fingerprints.contains(base))) return {};
  return fail(Code::kConflict, std::format("the eject of state \"{}\" may not have finished", state.name()),
              "Update your checkout. If its folder still has a backend file, run the same eject there again.");
}

Result<int> remove_state(Project& project, const std::string& name) {
  if (TRY(wrapper::ServerWorkspace::of(project)))
    return fail(Code::kInvalid, "this folder's state is on a server", "Use: tfkeep admin workspace delete");
  const store::Store store = TRY(project.store());
  for (const state::Head& head : TRY(state::list_heads(store))) {
    if (head.name == server::Root::kName || (head.name == name && name == cluster::Registry::kName)) {
      return fail(Code::kInvalid, std::format("{} belongs to a server or a cluster", store.location),
                  "To remove a server's workspace: tfkeep admin workspace delete");
    }
    // A workspace opens only through the state that vouches for it.
    if (head.name.starts_with(name + '@')) {
      return fail(Code::kConflict, std::format(R"(state "{}" has the workspace "{}")", name, head.name),
                  "Remove that first.");
    }
  }
  if (!TRY(state::peek_head(store, name)))
    return fail(Code::kNotFound, std::format("there is no state \"{}\" in {}", name, store.location),
                "List them: tfkeep states");
  project.see_departed();
  State state = TRY(project.open_neighbour(name));
  TRY(check_eject_has_finished(project, state));
  TRY(state.remove());
  project.host().console->notice(std::format("removed state \"{}\", with its history", name),
                                 "If a folder still has a backend file that names it, remove that too.");
  return 0;
}

struct States : WithJson<> {
  std::optional<std::string> remove =
      text({"--remove", "instead, remove this state and its history for good, if it is empty or ejected", "NAME"});
};

std::string status_of(const state::Head& head) {
  if (head.has_left()) return head.lock->operation;
  if (head.is_deleted) return "deleted";
  return head.lock ? "locked" : "free";
}

Result<int> states(const States& given) {
  Project project = TRY(given.project());
  if (given.remove) return remove_state(project, *given.remove);
  Message list = Message::array();
  std::vector<Row> rows = {{"STATE", "VERSION", "CHANGED", "BYTES", "STATUS"}};
  for (const state::Head& head : TRY(heads_for(project))) {
    const std::uint64_t size = head.current ? head.current->size : 0;
    list.push_back({{"state", head.name},
                    {"version", head.version()},
                    {"changed", head.current ? Message(format_time(head.current->created)) : Message()},
                    {"size", size},
                    {"status", status_of(head)},
                    {"lock", head.lock ? describe_lock(*head.lock) : Message()}});
    std::string status = status_of(head);
    if (status == "locked") status += std::format(" by {}, for {}", head.lock->who, head.lock->short_operation());
    rows.push_back({head.name, std::to_string(head.version()),
                    head.current ? to_the_second(head.current->created) : "-", std::to_string(size), status});
  }
  if (given.as_json) return print(json::to_indented_text(list));
  return print(list.empty() ? "There is no state yet.\n" : table(rows));
}

}  // namespace

std::vector<Command> listing_commands() {
  return {
      command("locks", "List the locks held in the store; needs no key", locks),
      command("states", "List the states in the store, which needs no key, or remove one", states),
  };
}

}  // namespace tfkeep::cli
