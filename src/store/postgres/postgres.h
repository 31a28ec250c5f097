#pragma once

#include <string>
#include <string_view>

#include "net/client.h"
#include "os/environment.h"
#include "store/store.h"

namespace tfkeep::store {

// Takes one of libpq's URIs, which may also have the option `schema`. kInvalid if it holds a password.
Result<std::string> canonical_postgres(std::string_view url);
// libpq reads its variables from the process itself.
Result<Store> open_postgres(std::string_view url, const Environment& environment, const net::Transport& transport);

}  // namespace tfkeep::store
