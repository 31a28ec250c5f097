#pragma once

#include <string>
#include <vector>

#include "net/address.h"
#include "net/client.h"
#include "os/environment.h"
#include "store/store.h"

// What the addresses of several kinds of store have in common.
namespace tfkeep::store {

// Empty, or the address's path with a "/" after it.
inline std::string prefix_of(const net::Address& address) { return address.path.empty() ? "" : address.path + "/"; }

// Each of the address's hosts as a URL, with TLS unless the scheme ends in "+http". The address may have no options.
Result<std::vector<std::string>> endpoints_of(const net::Address& address, int default_port);

}  // namespace tfkeep::store
