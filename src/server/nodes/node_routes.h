#pragma once

#include "server/nodes/fleet.h"
#include "server/web/mount.h"

namespace tfkeep::server {

// Adds the routes that nodes call, and the routes and the page with which admins manage them and their roles.
void mount_nodes(Mount& mount);
std::vector<Route> node_pages(const Fleet& fleet);

}  // namespace tfkeep::server
