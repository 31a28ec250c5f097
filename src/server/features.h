#pragma once

#include "server/web/mount.h"

namespace tfkeep::server {

// Adds everything that a server offers, apart from /healthz and /metrics.
void mount_features(Mount& mount);

}  // namespace tfkeep::server
