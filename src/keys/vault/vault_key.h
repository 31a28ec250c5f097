#pragma once

#include <memory>

#include "keys/key.h"
#include "net/address.h"
#include "net/client.h"
#include "os/environment.h"

namespace tfkeep::keys {

// hashivault://MOUNT/NAME, in the Vault that the VAULT_ variables describe.
Result<std::unique_ptr<Key>> vault_key(const net::Address& address, Environment environment,
                                       const net::Transport& transport);

}  // namespace tfkeep::keys
