#include "server/workspaces/workspace_access.h"

#include <format>

#include "base/text.h"

namespace tfkeep::server {
namespace {

std::string how_to_grant(const std::vector<std::string>& subjects, Role needed, const Workspace& workspace) {
  const auto command = [&](std::string_view subject) {
    return std::format("tfkeep admin grant add {} {} {} --org {}", subject, to_string(needed), workspace.name,
                       workspace.organization);
  };
  if (subjects.front().starts_with("workspace:") && needed > Role::kRead)
    return "A run may only read other workspaces.";
  if (!subjects.front().starts_with("ci:")) return "An admin can grant it: " + command(shell_quote(subjects.front()));
  return std::format(
      "A grant to a rule is for every job that matches the rule. If all of those may do this, an admin can grant "
      "it:\n{}",
      subjects.size() == 1 ? command(shell_quote(subjects.front()))
                           : command("RULE") + "\nFor RULE, take the narrowest of " + join(subjects, " and ") + '.');
}

}  // namespace

Result<> WorkspaceAccess::require(Role needed, std::string_view doing) const {
  if (role >= needed) return {};
  return fail(Code::kDenied,
              std::format("{} needs the role {} in {}, and {} has {}", doing, to_string(needed), workspace.full_name(),
                          caller.identity.called_in(workspace.organization), to_string(role)),
              how_to_grant(caller.identity.subjects_in(workspace.organization), needed, workspace));
}

}  // namespace tfkeep::server
