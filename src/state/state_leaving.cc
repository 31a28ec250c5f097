// State: leaving the store, for another place or for good, and coming in from outside.
#include <format>
#include <set>

#include "crypto/digest.h"
#include "os/environment.h"
#include "state/format/naming.h"
#include "state/format/trouble.h"
#include "state/state.h"
#include "tfstate/document.h"
#include "tfstate/fence.h"

namespace tfkeep::state {
namespace {

constexpr std::string_view kMigrate = "migrate";
constexpr std::string_view kRemoving = "states --remove";

std::string ejection_id(std::string_view place) { return "ejected-" + crypto::sha256_hex(place).substr(0, 16); }

// A higher serial alone proves nothing: two copies that went separate ways both count upward. So the store must also
// have taken no write since the copy left it, or since an earlier copy was brought in from the same backend.
Result<> check_buries_nothing(const Head& head, const Snapshot& current, const Outside& copy) {
  const tfstate::Stamp ours = tfstate::read_stamp(current.bytes);
  const tfstate::Stamp theirs = tfstate::read_stamp(copy.bytes);
  if (ours.lineage != theirs.lineage) {
    return fail_with(
        Trouble::Kind::kOtherLineage, Code::kConflict,
        std::format("state \"{}\" is already in tfkeep, and {} is not a later version of it: it has another lineage",
                    head.name, copy.description));
  }
  if (ours.serial >= theirs.serial) {
    return fail_with(Trouble::Kind::kMayBury, Code::kConflict,
                     std::format("state \"{}\" is already in tfkeep, and {} is not a later version of it", head.name,
                                 copy.description));
  }
  const Version& last = current.version;
  if (head.has_left() ? head.lock->id == ejection_id(copy.place) : last.operation == kMigrate && last.lock_id.empty()) {
    return {};
  }
  return fail_with(Trouble::Kind::kMayBury, Code::kConflict,
                   std::format("{} may lack what {} wrote to state \"{}\" at {}, as version {}", copy.description,
                               last.who, head.name, to_the_second(last.created), last.number));
}

}  // namespace

Result<std::optional<Snapshot>> State::eject(const std::string& place) {
  Lock ejected = Lock::ours(kEjected, context_.clock->now());
  ejected.id = ejection_id(place);
  ejected.info = "been ejected to " + place;
  context_.sees_departed = true;
  const Head last = TRY(update([&](Head& head) -> Result<bool> {
    if (head.lock && head.lock->id == ejected.id) return false;
    TRY(check_lock(head, ""));
    head.lock = ejected;
    return true;
  }));
  if (!last.current) return std::nullopt;
  return TRY(read_body(*last.current));
}

Result<Version> State::take_in(const Outside& copy, bool force) {
  if (tfstate::is_fence(copy.bytes)) {
    return fail(Code::kInvalid, std::format("{} holds a fence, and not the state", copy.description),
                "The state has moved to tfkeep. Update your checkout.");
  }
  context_.sees_departed = true;
  const Head before = TRY(head());
  const std::string lock_id = before.lock && before.lock->operation == kEjected ? before.lock->id : "";
  TRY(check_lock(before, lock_id));
  if (before.current && before.current->operation != kEarlier && !force) {
    const Snapshot current = TRY(read_body(*before.current));
    if (current.bytes != copy.bytes) TRY(check_buries_nothing(before, current, copy));
  }
  Version version = TRY(commit(
      copy.bytes,
      {.lock_id = lock_id, .operation = std::string(kMigrate), .who = user_at_host(), .base = before.version_id()}));
  if (TRY(read_body(version)).bytes != copy.bytes) {
    return fail(Code::kCorrupt, "the store did not give back what was written", "The old state is untouched.");
  }
  if (!lock_id.empty()) TRY(unlock(lock_id));
  return version;
}

// The lock keeps writers out, and tells a repeated removal that the checks have been made. The head goes last.
Result<> State::remove() {
  context_.sees_departed = true;
  TRY(update([&](Head& head) -> Result<bool> {
    if (head.lock && head.lock->operation == kRemoving) return false;
    const bool was_ejected = head.lock && head.lock->operation == kEjected;
    if (!was_ejected) TRY(check_lock(head, ""));
    if (!was_ejected && head.current && !tfstate::is_empty(TRY(read_body(*head.current)).bytes)) {
      return fail(Code::kConflict, std::format("state \"{}\" still has resources or outputs", name_),
                  "Destroy them or eject the state first.");
    }
    if (const Orphans found = TRY(orphans()); found.may_be_lost_writes && !found.names.empty()) {
      return fail(Code::kConflict, std::format("state \"{}\" may have writes that a restore has lost", name_),
                  "See them with `tfkeep doctor --all`. To give them up: tfkeep prune --orphans");
    }
    head.lock = Lock::ours(kRemoving, context_.clock->now());
    return true;
  }));
  const store::Store& store = context_.store;
  const std::string folder = naming::folder(name_);
  std::set<std::string> bodies = {last_.current.value_or(Version()).blob};
  for (const store::Record& record : TRY(store.records->list(naming::versions(name_))))
    bodies.insert(decode_version(record.value).value_or(Version()).blob);
  // Another store may keep a namesake's blobs in the same place. Then only what is certainly ours goes.
  const auto is_our_body = [&](const std::string& key) {
    const std::string name = key.substr(folder.size());
    return bodies.contains(name) || naming::generation_of_body(name, keyring_.fingerprint());
  };
  store.blobs->sweep(folder);
  const std::vector<std::string> keys = TRY(store.blobs->list(folder));
  const bool is_shared =
      std::ranges::any_of(keys, [&](const std::string& key) { return key.ends_with(".age") && !is_our_body(key); });
  for (const std::string& key : keys) {
    if (!is_shared || is_our_body(key) || key.starts_with(naming::index(name_))) TRY(store.blobs->remove(key));
  }
  for (const std::string& key : TRY(store.records->keys(naming::versions(name_)))) TRY(store.records->remove(key));
  TRY(store.records->remove(naming::head(name_)));
  return context_.guard.forget(keyring_.fingerprint());
}

}  // namespace tfkeep::state
