// State: changing who can open it.
#include <format>

#include "archive/compress.h"
#include "state/format/naming.h"
#include "state/format/trouble.h"
#include "state/state.h"

namespace tfkeep::state {

Result<> State::replace_keyring(Keyring next, bool rewrap, const Lock& lock) {
  const EncryptedKeyring before = last_.keyring;
  if (rewrap) TRY(keyring_copies().add_identities_to(next));
  EncryptedKeyring after{.wraps = before.wraps, .contents = next.encrypted_contents()};
  if (rewrap) {
    TRY(context_.keychain->check_same_passphrase(before.wraps, next.keys().present, name_));
    after = TRY(next.close(*context_.keychain, name_));
  }
  TRY(update([&](Head& head) -> Result<bool> {
    if (head.keyring == after) return false;
    TRY(check_lock(head, lock.id));
    // `next` lacks any identity that was added since.
    if (head.keyring != before) return fail(Code::kConflict, "the keyring changed meanwhile", "Run the command again.");
    head.keyring = after;
    ++head.generation;
    return true;
  }));
  keyring_ = std::move(next);
  return {};
}

Result<> State::check_keys_are(const SeenKeys& seen) const {
  if (!seen || seen == keyring_.keys().present) return {};
  return fail_with(Trouble::Kind::kKeysChanged, Code::kConflict, "someone else has just changed its keys");
}

Result<> State::sync_keys(std::vector<std::string> key_specs, const SeenKeys& seen) {
  return while_locked("keys sync", [&](const Lock& lock) -> Result<> {
    TRY(check_keys_are(seen));
    Keyring next = keyring_.clone();
    // Carrying on with that identity would wrongly count a key that is dropped now as having never seen it.
    if (next.keys().is_reencrypting &&
        (key_specs != next.keys().present || context_.keychain->changes_passphrase(last_.keyring.wraps))) {
      return fail_with(Trouble::Kind::kRotationUnfinished, Code::kConflict,
                       std::format("a rotation of state \"{}\" is not finished", name_));
    }
    next.set_keys(key_specs, *context_.keychain, name_);
    TRY(replace_keyring(std::move(next), /*rewrap=*/true, lock));
    // An earlier copy would still let a dropped key in.
    const bool has_copy = keyring_.has_older_identities();
    return has_copy ? keyring_copies().replace_with(keyring_, last_.keyring) : Result<>{};
  });
}

// In place, because a version's record names its body. The plaintext, and so every MAC, stays the same.
Result<> State::reencrypt(const Version& version) {
  store::Blobs& blobs = *context_.store.blobs;
  const std::string key = naming::folder(name_) + version.blob;
  if (keyring_.is_for_current_identity(TRY(blobs.get(key)).value_or(""))) return {};
  return blobs.put(key, keyring_.encrypt(compress(TRY(read_body(version)).bytes)));
}

// An orphan is still encrypted to an old identity, like any other body.
Result<> State::reencrypt_or_remove_orphans() {
  store::Blobs& blobs = *context_.store.blobs;
  const std::string folder = naming::folder(name_);
  blobs.sweep(folder);
  const Orphans found = TRY(orphans());
  for (const std::string& name : found.names) {
    if (!found.may_be_lost_writes && naming::generation_of_body(name, keyring_.fingerprint()) < last_.generation) {
      TRY(blobs.remove(folder + name));
    } else if (const Result<std::string> frame = keyring_.decrypt(TRY(blobs.get(folder + name)).value_or(""))) {
      TRY(blobs.put(folder + name, keyring_.encrypt(*frame)));
    }
  }
  return {};
}

Result<> State::rotate_keys(std::vector<std::string> key_specs, Time begun, const Progress& progress,
                            const SeenKeys& seen, const std::function<Result<>()>& reencrypt_the_rest) {
  return while_locked("keys rotate", [&](const Lock& lock) -> Result<> {
    TRY(check_keys_are(seen));
    if (TRY(shows_restore(TRY(context_.store.blobs->list(naming::folder(name_)))))) {
      TRY(note_restore(context_.store, name_));
    }
    if (!keyring_.keys().is_reencrypting || key_specs != keyring_.keys().present ||
        context_.keychain->changes_passphrase(last_.keyring.wraps)) {
      Keyring next = keyring_.clone();
      next.set_keys(key_specs, *context_.keychain, name_);
      next.begin_rotation(begun);
      TRY(replace_keyring(std::move(next), /*rewrap=*/true, lock));
    }
    TRY(keyring_copies().replace_with(keyring_, last_.keyring));  // Before any body depends on the new identity.

    const std::vector<Version> versions = TRY(history());
    for (std::size_t done = 1; done <= versions.size(); ++done) {
      TRY(check_lock(TRY(head()), lock.id));
      TRY(reencrypt(versions[versions.size() - done]));
      TRY(progress(done, versions.size()));
    }
    TRY(reencrypt_or_remove_orphans());
    TRY(reencrypt_notes());
    if (reencrypt_the_rest) TRY(reencrypt_the_rest());
    TRY(check_lock(last_, lock.id));

    Keyring finished = keyring_.clone();
    finished.finish_rotation(/*has_reencrypted_all=*/reencrypt_the_rest != nullptr);
    return replace_keyring(std::move(finished), /*rewrap=*/false, lock);
  });
}

}  // namespace tfkeep::state
