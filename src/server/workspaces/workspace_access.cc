#include "server/workspaces/workspace_access.h"

#include <format>

#include "base/text.h"

namespace tfkeep::server {

Result<> WorkspaceAccess::require(Role needed, std::string_view doing) const {
  if (role >= needed) return {};
  const std::string subject = caller.identity.subject_in(workspace.organization);
  const bool can_be_granted = needed <= Role::kRead || !subject.starts_with("workspace:");
  return fail(Code::kDenied,
              std::format("{} needs the role {} in {}, and {} has {}", doing, to_string(needed), workspace.state_name(),
                          subject, to_string(role)),
              can_be_granted
                  ? std::format("An admin can grant it: tfkeep admin grant add {} {} {} --org {}", shell_quote(subject),
                                to_string(needed), workspace.name, workspace.organization)
                  : "A run may only read other workspaces.");
}

}  // namespace tfkeep::server
