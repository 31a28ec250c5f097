#pragma once

#include "server/web/mount.h"

namespace tfkeep::server {

// Adds the routes and pages for Kubernetes collectors, and for what they have found.
void mount_findings(Mount& mount);

}  // namespace tfkeep::server
