#pragma once

#include <functional>

#include "base/clock.h"
#include "store/store.h"

namespace tfkeep::server {

// Moves a server's store to another, with no key: its documents and artifacts, then whatever `move_workspaces` moves,
// and last its root. From the start, servers on the old store acknowledge no change. It may be repeated after any
// failure.
Result<> relocate_server(const store::Store& from, const store::Store& to, Time now,
                         const std::function<Result<>()>& move_workspaces);

}  // namespace tfkeep::server
