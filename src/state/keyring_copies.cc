#include "state/keyring_copies.h"

#include <format>
#include <map>

#include "crypto/digest.h"
#include "state/format/head.h"
#include "state/format/naming.h"

namespace tfkeep::state {
namespace {

// By key. One that is damaged is passed over, because a head that has not been restored needs none.
Result<std::map<std::string, EncryptedKeyring>> read_copies(const store::Store& store, std::string_view state_name) {
  std::map<std::string, EncryptedKeyring> copies;
  for (const std::string& key : TRY(store.blobs->list(naming::folder(state_name)))) {
    if (!key.starts_with(naming::keyring_copies(state_name))) continue;
    if (auto copy = decode_keyring(TRY(store.blobs->get(key)).value_or(""))) copies[key] = *std::move(copy);
  }
  return copies;
}

}  // namespace

Result<Keyring> KeyringCopies::open(const EncryptedKeyring& encrypted) const {
  Result<Keyring> keyring = Keyring::open(encrypted, keychain, state_name);
  if (keyring || failed_with(keyring, Code::kCorrupt)) return keyring;
  const auto copies = read_copies(store, state_name);
  if (!copies) return keyring;
  for (const auto& [key, copy] : *copies) {
    if (copy.wraps == encrypted.wraps) continue;
    const Result<Keyring> later = Keyring::open(copy, keychain, state_name);
    Result<Keyring> opened = later.and_then([&](const Keyring& one) { return one.open_relative(encrypted); });
    // A copy of the very same identity is one that a killed `keys sync` left, for a key that it dropped.
    if (!opened || later->is_for_current_identity(encrypted.contents)) continue;
    opened->learn_identities_of(*later);
    return opened;
  }
  return keyring;
}

Result<> KeyringCopies::add_identities_to(Keyring& keyring) const {
  for (const auto& [key, copy] : TRY(read_copies(store, state_name))) {
    Result<Keyring> other = keyring.open_relative(copy);
    if (!other) other = Keyring::open(copy, keychain, state_name);
    if (other) keyring.learn_identities_of(*other);
  }
  return {};
}

Result<std::string> KeyringCopies::add(const EncryptedKeyring& encrypted) const {
  const std::string text = encode(encrypted);
  std::string key =
      std::format("{}{}.json", naming::keyring_copies(state_name), crypto::sha256_hex(text).substr(0, 16));
  TRY(store.blobs->put(key, text));
  return key;
}

Result<> KeyringCopies::replace_with(const Keyring& keyring, const EncryptedKeyring& encrypted) const {
  const std::map<std::string, EncryptedKeyring> earlier = TRY(read_copies(store, state_name));
  const std::string ours = TRY(add(encrypted));
  for (const auto& [key, copy] : earlier) {
    const Result<Keyring> other = keyring.open_relative(copy);
    if (key != ours && other && keyring.has_identities_of(*other)) TRY(store.blobs->remove(key));
  }
  return {};
}

}  // namespace tfkeep::state
