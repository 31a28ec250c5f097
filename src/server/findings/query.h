#pragma once

#include "net/http.h"
#include "server/web/services.h"

namespace tfkeep::server {

// What collectors have reported, as docs/collector.md shows it, and only as far as `rights` reach: what a workspace
// manages takes `read` there, and all else takes `read` everywhere. `filters` may have cluster, status, severity and
// unmanaged.
Result<json::Message> query_findings(Services& services, const std::string& organization, const Rights& rights,
                                     net::Form filters);
Result<json::Message> query_inventory(Services& services, const std::string& organization, const Rights& rights,
                                      net::Form filters);
Result<json::Message> query_collectors(Services& services, const std::string& organization, const Rights& rights);

}  // namespace tfkeep::server
