#include "server/workspaces/workspace_access.h"

#include <format>

namespace tfkeep::server {

Result<> WorkspaceAccess::require(Role needed, std::string_view doing) const {
  if (role >= needed) return {};
  return fail(Code::kDenied,
              std::format("{} needs the role {} in {}, and {} has {}", doing, to_string(needed), workspace.state_name(),
                          caller.identity.name, to_string(role)),
              "An admin can grant it: tfkeep admin grant add SUBJECT ROLE WORKSPACES");
}

}  // namespace tfkeep::server
