#pragma once

#include <cstddef>

#include "base/clock.h"
#include "store/store.h"

namespace tfkeep::server {

// Copies a server's store while servers go on working, and gives the number of states. It needs no key. Each state is
// copied as it was at one moment. The last backup in `to` stays whole until this one is, whatever happens.
Result<std::size_t> back_up(const store::Store& from, const store::Store& to, Time now);

}  // namespace tfkeep::server
