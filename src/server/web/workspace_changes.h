#pragma once

#include <functional>
#include <string>

#include "server/web/call.h"

// Making and changing workspaces, for both the API and the console. `attributes` has settings, by the TFE API's names,
// and may have a `project-id`.
namespace tfkeep::server {

using ChangeTags = std::function<Result<>(Workspace&)>;

// Both leave the workspace in `call.access`.
Result<> create_workspace(Call& call, const std::string& name, const Message& attributes,
                          const ChangeTags& change_tags);
Result<> change_workspace(Call& call, const Message& attributes, const ChangeTags& change_tags = {});

// kDenied unless the caller may give a workspace that name in that project.
Result<> check_may_name(const Call& call, const Workspace& wanted, std::string_view doing);
// Checks all that the second does but the name's being free, and says what it would do to the grants.
Result<RenamedAccess> check_rename(const Call& call, const std::string& name, bool may_widen);
Result<RenamedAccess> rename_workspace(Call& call, const std::string& name, bool may_widen);

// Saves a pool. If it is the default one, the workspaces that follow the default move to it.
Result<Pool> save_pool_of(const Call& call, Pool pool);

// kInvalid if an imported workspace has that name in another letter case. A stack may have spelt it so all along, and
// must not get an empty state now.
Result<> check_shadows_no_import(const Call& call, const Workspace& wanted);

}  // namespace tfkeep::server
