#pragma once

#include <memory>

#include "keys/key.h"
#include "net/address.h"
#include "net/client.h"
#include "os/environment.h"

namespace tfkeep::keys {

// azurekeyvault://HOST/keys/NAME.
Result<std::unique_ptr<Key>> key_vault_key(const net::Address& address, Environment environment,
                                           const net::Transport& transport);

}  // namespace tfkeep::keys
