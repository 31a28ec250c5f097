#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/console.h"
#include "crypto/age_key.h"
#include "keys/key.h"
#include "os/environment.h"

// The keys whose wraps are age files, which stock age opens.
namespace tfkeep::keys {

struct AgeIdentities {
  std::vector<crypto::Identity> native;
  std::vector<Secret> of_plugins;  // Each is an AGE-PLUGIN-… line.
};

// From TFKEEP_AGE_KEY and TFKEEP_AGE_KEY_FILE.
Result<AgeIdentities> identities_in_environment(const Environment& environment);

// The key that tfkeep makes for a user who has configured none.
Result<Path> default_key_path(const Environment& environment);

// Wraps for `recipient`, which is X25519, a plugin's, or empty for a key that only unwraps. Unwraps with the identities
// in the environment and, outside CI, the default key. Only those identities choose a program to unwrap with.
Result<std::unique_ptr<Key>> age_key(const std::string& recipient, Environment environment, Console& console);

// The passphrase is TFKEEP_PASSPHRASE, or is asked for once. TFKEEP_NEW_PASSPHRASE, if set, is the one to wrap with.
std::unique_ptr<Key> passphrase_key(const Environment& environment, Console& console);

}  // namespace tfkeep::keys
