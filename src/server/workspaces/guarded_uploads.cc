// GuardedState: the rules for what clients send, and the states that are set aside for breaking them.
#include <algorithm>
#include <format>

#include "base/text.h"
#include "server/workspaces/guarded_state.h"

namespace tfkeep::server {
namespace {

template <typename T>
bool is_refused(const Result<T>& result) {
  return failed_with(result, Code::kLocked) || failed_with(result, Code::kConflict);
}

// Whether the writer of `one` started from a version before `current`. Its first refusal tells.
bool began_before(const state::Version& current, const SetAsideState& one, const std::vector<SetAsideState>& all) {
  return std::ranges::any_of(
      all, [&](const SetAsideState& other) { return other.who == one.who && other.serial <= current.serial; });
}

}  // namespace

Result<> GuardedState::set_aside(SetAsideState about, std::string_view bytes) {
  TRY(access_.require(Role::kWrite, "writing the state"));
  about.created = state_->context().clock->now();
  about.who = access_.caller.identity.name;
  about.serial = tfstate::read_stamp(bytes).serial.value_or(0);
  about.size = bytes.size();
  TRY(set_aside_.add(access_.workspace, about, bytes));
  audit_.record(access_.caller, access_.event("state.set-aside", {{"id", about.id}, {"serial", about.serial}}));
  return {};
}

std::unexpected<Error> GuardedState::fail_and_set_aside(std::string_view bytes, const Error& refusal) {
  const std::string id = "refused-" + keyed_digest(state_->keyring(), bytes).substr(0, 16);
  const auto keep = [&]() -> Result<> {
    if (!tfstate::looks_like_state(bytes)) return fail(Code::kInvalid, "that is not a state file");
    if (TRY(set_aside_.list(access_.workspace)).size() >= SetAsideStates::kMostInWorkspace) {
      return fail(Code::kConflict, std::format("{}; and the state is NOT kept, because {} others are set aside",
                                               refusal.message, SetAsideStates::kMostInWorkspace));
    }
    return set_aside({.id = id, .reason = refusal.message}, bytes);
  };
  if (const Result<> kept = keep(); !kept) return std::unexpected(kept.error());
  return fail(
      Code::kConflict, std::format("{}, so the state is set aside as {}", refusal.message, id),
      std::format("Nothing is lost. Do not push it again; an admin decides: tfkeep admin workspace recover {} {}",
                  shell_quote(access_.workspace.name), id));
}

Result<state::Version> GuardedState::write_or_set_aside(std::string_view bytes, state::Write write) {
  Result<state::Version> version = this->write(bytes, std::move(write));
  return is_refused(version) ? fail_and_set_aside(bytes, version.error()) : version;
}

// None if there is nothing to compare with.
Result<std::optional<std::string>> GuardedState::lineage_of(const state::Version& version) {
  if (version.operation == "create") return std::nullopt;  // The empty state of a workspace that was made again.
  const Budget::Share share = TRY(make_room(version.size));
  const Result<state::Snapshot> stored = state_->read_body(version);
  if (failed_with(stored, Code::kCorrupt)) return std::nullopt;
  if (!stored) return std::unexpected(stored.error());
  return tfstate::read_stamp(stored->bytes).lineage;
}

Result<> GuardedState::check_upload(const state::Head& head, const tfstate::Stamp& stamp, bool force) {
  const std::string& name = access_.workspace.name;
  if (!head.lock) {
    return fail(Code::kLocked,
                std::format("this run does not hold the lock of {}: it was broken, or never taken", name));
  }
  if (head.lock->token != access_.caller.token_id) return state::fail_locked(name, *head.lock);
  if (force || !head.current) return {};

  const state::Version& current = *head.current;
  if (stamp.serial && stamp.serial <= current.serial && current.operation != "create") {
    return fail(Code::kConflict, std::format("its serial is {}, and {} has already written serial {} as version {}",
                                             *stamp.serial, current.who, *current.serial, current.number));
  }
  if (const auto lineage = stamp.lineage ? TRY(lineage_of(current)) : std::nullopt;
      lineage && lineage != stamp.lineage) {
    return fail(Code::kConflict, std::format("it has another lineage than the state of {}", name));
  }
  return {};
}

// An engine raises its serial after a refusal too. So if another job with its token holds the lock, its next write
// looks like that job's. Only the contents can tell.
Result<> GuardedState::check_is_not_a_sequel(const state::Head& head, std::string_view bytes) {
  const std::vector<SetAsideState> all = TRY(set_aside_.list(access_.workspace));
  const std::optional<std::uint64_t> serial = tfstate::read_stamp(bytes).serial;
  for (const SetAsideState& one : all) {
    if ((serial != one.serial && serial != one.serial + 1) || !began_before(*head.current, one, all)) continue;
    std::optional<state::Version> base;
    if (head.version() > head.oldest) base = TRY(state_->describe(head.version() - 1));
    const Budget::Share share = TRY(make_room(one.size + head.current->size + (base ? base->size : 0)));
    const std::string before = base ? state_->read_body(*base).value_or(state::Snapshot()).bytes : "";
    if (tfstate::takes_side(bytes, TRY(set_aside_.read(one.id)), TRY(state_->read_body(*head.current)).bytes, before)) {
      return fail(Code::kConflict, std::format("it carries on from {}, and lacks what {} wrote as version {}", one.id,
                                               head.current->who, head.version()));
    }
  }
  return {};
}

Result<GuardedState::Upload> GuardedState::announce(const tfstate::Stamp& stamp, bool force) {
  TRY(access_.require(Role::kWrite, "writing the state"));
  const state::Head head = TRY(state_->head());
  TRY(check_upload(head, stamp, force));
  return Upload{.lock_id = head.lock->id, .base = head.version_id()};
}

Result<state::Version> GuardedState::upload(std::string_view bytes, bool force,
                                            const std::optional<Upload>& announced) {
  TRY(access_.require(Role::kWrite, "writing the state"));
  const state::Head head = TRY(state_->head());
  const tfstate::Stamp stamp = tfstate::read_stamp(bytes);
  const bool holds_lock = head.lock && head.lock->token == access_.caller.token_id;
  // The same bytes again are a request whose answer was lost.
  const bool is_repeat = holds_lock && head.current && head.current->serial == stamp.serial &&
                         head.current->digest == keyed_digest(state_->keyring(), bytes);
  const auto check_and_write = [&]() -> Result<state::Version> {
    if (!is_repeat) TRY(check_upload(head, stamp, force));
    if (!is_repeat && !force && head.current) TRY(check_is_not_a_sequel(head, bytes));
    const Upload found = announced.value_or(Upload{.lock_id = head.lock->id, .base = head.version_id()});
    return write(bytes, {.lock_id = found.lock_id, .base = found.base});
  };
  Result<state::Version> version = check_and_write();
  return is_refused(version) ? fail_and_set_aside(bytes, version.error()) : version;
}

Result<std::vector<SetAsideState>> GuardedState::list_set_aside() {
  TRY(access_.require(Role::kRead, "reading the history"));
  std::vector<SetAsideState> all = TRY(set_aside_.list(access_.workspace));
  // They are filed by name, so some may be a deleted namesake's.
  std::erase_if(all, [&](const SetAsideState& one) {
    return !access_.administers_organization && one.created < access_.workspace.created;
  });
  return all;
}

Result<SetAsideState> GuardedState::find_set_aside(const std::string& id) {
  for (SetAsideState& one : TRY(list_set_aside())) {
    if (one.id == id) return std::move(one);
  }
  return fail_not_set_aside(id);
}

Result<GuardedState::Contents> GuardedState::read_set_aside(const std::string& id) {
  TRY(access_.require(Role::kRead, "reading a state that is set aside"));
  Contents contents{.share = TRY(make_room(TRY(find_set_aside(id)).size))};
  contents.bytes = TRY(set_aside_.read(id));
  TRY(audit_.require(access_.caller, access_.event("state.read", {{"id", id}, {"part", "set-aside"}})));
  return contents;
}

// Serials alone cannot tell, because a writer's first state may never have arrived.
Result<bool> GuardedState::may_lack(const state::Version& current, const SetAsideState& about, std::string_view bytes) {
  if (began_before(current, about, TRY(set_aside_.list(access_.workspace)))) return true;
  if (TRY(lineage_of(current)) != tfstate::read_stamp(bytes).lineage) return true;
  const Budget::Share share = TRY(make_room(current.size));
  return tfstate::lacks_any_of(bytes, TRY(state_->read_body(current)).bytes);
}

Result<state::Version> GuardedState::recover(const std::string& id, bool force,
                                             const std::optional<state::VersionId>& over) {
  TRY(access_.require(Role::kAdmin, "recovering a state"));
  const SetAsideState about = TRY(find_set_aside(id));
  std::string bytes = TRY(set_aside_.read(id));
  const state::Head head = TRY(state_->head());
  if (!force && head.current && TRY(may_lack(*head.current, about, bytes))) {
    return fail(Code::kConflict,
                std::format("{} may lack what {} wrote as version {}", id, head.current->who, head.version()),
                "To save it on top anyway, keeping both in the history, add --force.");
  }
  state::Version version = TRY(reinstate(std::move(bytes), "recover " + id, over.value_or(head.version_id()))).version;
  TRY(set_aside_.remove(access_.workspace, id));
  return version;
}

Result<> GuardedState::discard(const std::string& id) {
  TRY(access_.require(Role::kAdmin, "discarding a state"));
  const SetAsideState about = TRY(find_set_aside(id));
  TRY(audit_.require(access_.caller, access_.event("state.discard", {{"id", id}, {"serial", about.serial}})));
  return set_aside_.remove(access_.workspace, id);
}

}  // namespace tfkeep::server
