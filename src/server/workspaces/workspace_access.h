#pragma once

#include <string>
#include <string_view>

#include "server/auth/audit.h"
#include "server/workspaces/workspace.h"

namespace tfkeep::server {

// A caller, and a workspace in which they have been found to have `role`.
struct WorkspaceAccess {
  Caller caller;
  Workspace workspace;
  Role role = Role::kNone;
  bool administers_organization = false;

  // The history of a deleted workspace does not pass to whoever takes its name.
  std::uint64_t first_version() const { return administers_organization ? 0 : workspace.first_version; }

  // kDenied, naming what is lacking, unless the role is `needed` or more.
  Result<> require(Role needed, std::string_view doing) const;
  AuditEvent event(std::string action, Message detail = Message::object()) const {
    return {std::move(action), workspace.organization, workspace.name, std::move(detail)};
  }
};

}  // namespace tfkeep::server
