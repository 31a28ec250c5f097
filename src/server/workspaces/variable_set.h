#pragma once

#include <optional>
#include <set>
#include <string>

#include "server/workspaces/workspace.h"

namespace tfkeep::server {

// Variables that several workspaces get. This is all of a set but its variables, which are encrypted apart.
struct VariableSet {
  std::string id;
  std::string organization;
  std::string name;
  std::string description;
  std::string owner;  // The id of a project, beyond which it then never reaches. Empty if the organization owns it.
  bool has_priority = false;  // Its values win over a workspace's own, and over -var.
  // Who gets it: every workspace, or those with these ids and those in the projects with these.
  bool is_global = false;
  std::set<std::string> projects;
  std::set<std::string> workspaces;

  // Its place in HCP Terraform's order of precedence, where the lowest wins. None if the workspace does not get it.
  static constexpr int kRankOfWorkspace = 5;
  std::optional<int> rank_in(const Workspace& workspace) const {
    const std::string project = workspace.project_id();
    const bool by_project = projects.contains(project);
    const bool by_name = workspaces.contains(workspace.id());
    if ((!is_global && !by_project && !by_name) || (!owner.empty() && owner != project)) return std::nullopt;
    // With priority the widest set wins, and without it the narrowest.
    const int breadth = owner.empty() ? 2 : 0;
    if (has_priority) return is_global ? 0 : 4 - breadth - (by_project ? 1 : 0);
    return kRankOfWorkspace + 1 + (is_global ? 4 : breadth + (by_name ? 0 : 1));
  }
};
TFKEEP_FIELDS(VariableSet, id, organization, name, description, owner, has_priority, is_global, projects, workspaces)

}  // namespace tfkeep::server
