#include "state/relocate.h"

#include <format>

#include "crypto/digest.h"
#include "state/catalog.h"
#include "state/format/naming.h"
#include "state/format/trouble.h"
#include "state/parts.h"

namespace tfkeep::state {
namespace {

Result<> copy_history(const store::Store& from, const store::Store& to, const Head& head) {
  const Parts parts = TRY(parts_of(from, head));
  for (const std::string& key : parts.bodies) {
    if (!TRY(copy_blob(from, to, key))) return fail_missing_part(from, key);
  }
  for (const store::Record& record : parts.versions) TRY(store::overwrite(*to.records, record.key, record.value));
  for (const std::string& key : parts.extras) TRY(copy_blob(from, to, key));
  // They may be writes that a restored head has lost, and the new store must know that too.
  for (const std::string& key : parts.orphans) TRY(copy_blob(from, to, key));
  if (parts.orphans.empty() || !from.has_blobs_apart) return {};
  return note_restore(to, head.name);
}

std::unexpected<Error> fail_taken(const store::Store& store, const Head& there) {
  return fail(Code::kConflict,
              std::format("{} already has {} \"{}\"", store.location,
                          there.has_left() ? "an out-of-date copy of the state" : "a state", there.name),
              "Move to an unused prefix, or in PostgreSQL to another schema.");
}

// Without a key, a state that has been re-keyed since it arrived cannot be told from another of the same name. So the
// new store keeps the MAC of the head that it received, in the one folder that every writer may use.
std::string receipt_key(const Head& head) { return "probes/received-" + crypto::sha256_hex(head.name); }

Result<bool> has_receipt(const store::Store& store, const Head& head) {
  const std::optional<store::Record> receipt = TRY(store.records->get(receipt_key(head)));
  return receipt && receipt->value == head.mac;
}

}  // namespace

Result<bool> copy_blob(const store::Store& from, const store::Store& to, const std::string& key) {
  const std::optional<std::string> bytes = TRY(from.blobs->get(key));
  if (!bytes) return false;
  TRY(to.blobs->put(key, *bytes));
  if (TRY(to.blobs->get(key)) == bytes) return true;
  return fail(Code::kCorrupt, std::format("{} did not give back what was written to {}", to.location, key));
}

Result<std::uint64_t> relocate(const store::Store& from, const store::Store& to, const std::string& name, Time now,
                               const std::function<Result<>()>& also) {
  Lock moved = Lock::ours(kMoved, now);
  moved.id = "moved-" + crypto::sha256_hex(to.location).substr(0, 16);  // The same for a second attempt.
  moved.info = "moved to " + to.location;
  moved.token = crypto::random_hex(8);  // Tells one attempt from another.

  const std::optional<StoredHead> arrived = TRY(peek_head(to, name));
  bool is_first_attempt = false;
  Head head = TRY(change_lock(from, name, [&](std::optional<Lock>& lock) -> Result<bool> {
    if (lock && lock->token == moved.token) return false;
    is_first_attempt = !lock;
    if (lock && lock->operation == kEjected) moved.owner = lock->to_json();  // The new store must go on saying so.
    if (lock && lock->id == moved.id) moved.owner = lock->owner;
    if (lock && lock->id != moved.id && lock->operation != kEjected) return fail_locked(name, *lock);
    if (arrived && (!lock || lock->id != moved.id)) return fail_taken(to, arrived->head);
    lock = moved;
    return true;
  }));
  const std::uint64_t versions = head.version() + 1 - head.oldest;
  head.lock.reset();
  if (!moved.owner.empty()) head.lock = TRY(Lock::parse(moved.owner));

  if (!arrived) {
    Result<> copied = also ? also() : Result<>{};
    if (copied) copied = copy_history(from, to, head);
    // The old copy is set free only if no other attempt can still finish. If that fails too, the lock only keeps people
    // out until the move is repeated.
    if (!copied && is_first_attempt) {
      best_effort(change_lock(from, name, [&](std::optional<Lock>& lock) -> Result<bool> {
        return lock && lock->token == moved.token && std::exchange(lock, std::nullopt);
      }));
    }
    TRY(copied);
    if (const std::optional<Head> rival = TRY(create_head(to, head))) return fail_taken(to, *rival);
  } else if (arrived->head.keyring != head.keyring || arrived->head.generation < head.generation) {
    if (TRY(has_receipt(to, head))) return versions;
    return fail_with(Trouble::Kind::kMoveInDoubt, Code::kConflict, fail_taken(to, arrived->head).error().message,
                     moved.id);
  }
  // Without the receipt, a repeat errs towards refusing.
  best_effort(store::overwrite(*to.records, receipt_key(head), head.mac));
  return versions;
}

Result<bool> share_blobs(const store::Store& from, const store::Store& to) {
  const std::string key = "probes/" + crypto::random_hex(8);
  TRY(to.blobs->put(key, key));
  const Result<std::optional<std::string>> seen = from.blobs->get(key);
  TRY(to.blobs->remove(key));
  return TRY(seen).has_value();
}

}  // namespace tfkeep::state
