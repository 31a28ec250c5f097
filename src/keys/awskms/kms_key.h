#pragma once

#include <memory>

#include "keys/key.h"
#include "net/address.h"
#include "net/client.h"
#include "os/environment.h"

namespace tfkeep::keys {

// awskms://alias/NAME, awskms://KEY-ID or awskms://ARN. The encryption context is {"tfkeep:state": the state's name}.
Result<std::unique_ptr<Key>> kms_key(const net::Address& address, Environment environment,
                                     const net::Transport& transport);

}  // namespace tfkeep::keys
