#pragma once

#include <string_view>

#include "state/format/keyring.h"
#include "store/store.h"

// A rotation encrypts every body to a new identity. If only the head had that identity, a head restored from before the
// rotation would open none of them. So a state that has been rotated keeps a copy of its keyring beside its bodies.
namespace tfkeep::state {

struct KeyringCopies {
  const store::Store& store;
  keys::Keychain& keychain;
  std::string_view state_name;

  // Opens a head's keyring. If none of its own keys is at hand, a later copy that has its identity serves instead.
  Result<Keyring> open(const EncryptedKeyring& encrypted) const;

  // Gives `keyring` the identities of every copy that can be opened here.
  Result<> add_identities_to(Keyring& keyring) const;

  // Gives the new copy's key.
  Result<std::string> add(const EncryptedKeyring& encrypted) const;
  // Stores `encrypted`, which is `keyring` as the head has it, and removes the copies that it makes needless.
  Result<> replace_with(const Keyring& keyring, const EncryptedKeyring& encrypted) const;
};

}  // namespace tfkeep::state
