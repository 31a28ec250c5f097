#pragma once

#include "server/web/mount.h"
#include "server/webhooks/webhooks.h"

namespace tfkeep::server {

// Adds the routes for an organization's webhooks, and reports runs to them.
void mount_webhooks(Mount& mount);

// Without their secrets, and with only the hosts of their URLs.
Result<Message> describe_webhooks(Webhooks& webhooks, const std::string& organization);
std::vector<Route> webhook_pages(Webhooks& webhooks);
std::vector<Route> notification_pages(Webhooks& webhooks);
std::vector<Route> notification_routes(Webhooks& webhooks);

}  // namespace tfkeep::server
