#pragma once

#include "agent/settings.h"
#include "base/console.h"
#include "net/client.h"
#include "os/environment.h"

namespace tfkeep::agent {

// Does one plan or apply, in a process that exists for nothing else and has never seen the pool's token. It stops as if
// asked to when its agent dies, so the engine is never left without a backend. Call it before any thread exists.
// Fails if it could not tell a server how the job ended.
Result<> run_job(const Assignment& assignment, const Environment& environment, const net::Transport& transport,
                 Console& console);

}  // namespace tfkeep::agent
