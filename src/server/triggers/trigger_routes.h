#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/triggers/triggers.h"
#include "server/web/mount.h"

namespace tfkeep::server {

void mount_triggers(Mount& mount);

std::vector<Route> trigger_pages(Triggers& triggers);

// Why a trigger would start no run in `workspace`. Empty if it would.
Result<std::string> obstacle_in(const Call& call, const Workspace& workspace);
// The caller must be able to read `source`, because its applies show in the follower's runs.
Result<Triggers::Pair> add_trigger_to(Triggers& triggers, const Call& call, const std::optional<Workspace>& source);

}  // namespace tfkeep::server
