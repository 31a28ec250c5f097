#pragma once

#include "store/address.h"

namespace tfkeep::store {

// azblob://CONTAINER/PREFIX?account=NAME.
Result<> check_azblob(const net::Address& address);
Result<Store> open_azblob(const net::Address& address, const Environment& environment, const net::Transport& transport);

}  // namespace tfkeep::store
