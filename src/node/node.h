#pragma once

#include "json/log.h"
#include "node/options.h"
#include "os/stop_signals.h"
#include "wrapper/project/host.h"

namespace tfkeep::node {

// Checks in, and does what it is told, until asked to stop. Only a fault on this host ends it earlier.
// Answers whether the host is then configured, and its last attempt has not failed.
Result<bool> run(const Options& options, const wrapper::Host& host, const json::Log& log, StopSignals& stop);

}  // namespace tfkeep::node
