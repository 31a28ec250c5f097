#pragma once

#include <memory>

#include "keys/key.h"
#include "net/address.h"
#include "net/client.h"
#include "os/environment.h"

// The keys that a service holds. Making one checks its address and sends nothing.
//
// An address may come from a head that nobody has vouched for yet. So it chooses a key, and never a server.
namespace tfkeep::keys {

// awskms://alias/NAME, awskms://KEY-ID or awskms://ARN. The encryption context is {"tfkeep:state": the state's name}.
Result<std::unique_ptr<Key>> kms_key(const net::Address& address, Environment environment, net::Transport transport);

// hashivault://MOUNT/NAME, in the Vault that the VAULT_ variables describe.
Result<std::unique_ptr<Key>> vault_key(const net::Address& address, Environment environment, net::Transport transport);

}  // namespace tfkeep::keys
