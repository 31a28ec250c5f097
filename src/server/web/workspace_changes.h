#pragma once

#include <functional>
#include <string>

#include "server/web/call.h"

// Making and changing workspaces, for both the API and the console. `attributes` has settings, by the TFE API's names.
namespace tfkeep::server {

using ChangeTags = std::function<Result<>(Workspace&)>;

// Both leave the workspace in `call.access`.
Result<> create_workspace(Call& call, const std::string& name, const Message& attributes,
                          const ChangeTags& change_tags);
Result<> change_workspace(Call& call, const Message& attributes, const ChangeTags& change_tags = {});

}  // namespace tfkeep::server
