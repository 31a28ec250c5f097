#pragma once

#include <memory>

#include "keys/key.h"
#include "net/address.h"
#include "net/client.h"
#include "os/environment.h"

namespace tfkeep::keys {

// gcpkms://projects/P/locations/L/keyRings/R/cryptoKeys/NAME.
Result<std::unique_ptr<Key>> gcp_kms_key(const net::Address& address, Environment environment,
                                         const net::Transport& transport);

}  // namespace tfkeep::keys
