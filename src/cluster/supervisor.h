#pragma once

#include "cluster/settings.h"
#include "json/log.h"
#include "os/stop_signals.h"
#include "wrapper/project/host.h"

namespace tfkeep::cluster {

// Observes, decides and acts, over and over, until asked to stop. Only a fault in the set-up ends it earlier.
Result<> supervise(const Settings& settings, const wrapper::Host& host, const json::Log& log, StopSignals& stop);

}  // namespace tfkeep::cluster
