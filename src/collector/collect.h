#pragma once

#include "collector/api_server.h"
#include "collector/host_files.h"
#include "collector/settings.h"
#include "protocol/api/collectors.h"

namespace tfkeep::collector {

// All or nothing, because a finding that a report lacks counts as resolved.
Result<api::Report> collect_cluster(ApiServer& server, const Settings& settings);

// What cannot be examined is itself a finding.
Result<api::Report> collect_node(const HostFiles& host, const std::string& name, const Settings& settings);

// Adds how the report's files differ from those recorded in `baseline`, which is created if need be.
Result<> add_changes_since(const Path& baseline, api::Report& report);

}  // namespace tfkeep::collector
