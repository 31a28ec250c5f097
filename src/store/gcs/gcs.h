#pragma once

#include "store/address.h"

namespace tfkeep::store {

// gs://BUCKET/PREFIX.
Result<> check_gcs(const net::Address& address);
Result<Store> open_gcs(const net::Address& address, const Environment& environment, const net::Transport& transport);

}  // namespace tfkeep::store
