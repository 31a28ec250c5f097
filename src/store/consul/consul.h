#pragma once
#include "store/address.h"

namespace tfkeep::store {

// consul://HOST:PORT/PREFIX.
Result<> check_consul(const net::Address& address);
Result<Store> open_consul(const net::Address& address, const Environment& environment, const net::Transport& transport);

Result<std::shared_ptr<Records>> consul_records(std::string endpoint, std::string prefix,
                                                const Environment& environment, net::Transport transport);

}  // namespace tfkeep::store
