#pragma once

#include "server/web/mount.h"

namespace tfkeep::server {

// Adds the routes for an organization's webhooks, and reports runs to them.
void mount_webhooks(Mount& mount);

}  // namespace tfkeep::server
