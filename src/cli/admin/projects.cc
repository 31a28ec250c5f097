// The `admin` commands for projects and teams.

#include <algorithm>
#include <format>
#include <map>

#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"

namespace tfkeep::cli {
namespace {

struct OfProject : Admin {
  std::string project = required({"PROJECT", "its name"});
};

struct SetProject : OfProject {
  std::optional<std::string> description = text({"--description", "a note for the list", "TEXT"});
  std::vector<std::string> tag = texts({"--tag", "a tag that its workspaces inherit; replaces the list", "KEY=VALUE"});
};

Message project_request(const SetProject& admin, const std::optional<std::string>& name) {
  Message attributes = Message::object();
  if (name) attributes["name"] = *name;
  if (admin.description) attributes["description"] = *admin.description;
  Message relationships = Message::object();
  if (!admin.tag.empty()) relationships["tag-bindings"]["data"] = Message::array();
  for (const std::string& tag : admin.tag) {
    const std::size_t equals = std::min(tag.find('='), tag.size());
    const Message binding = {{"key", tag.substr(0, equals)}, {"value", tag.substr(std::min(equals + 1, tag.size()))}};
    if (!tag.empty()) relationships["tag-bindings"]["data"].push_back({{"attributes", binding}});
  }
  return request_with(attributes, relationships);
}

Result<int> create_project(const SetProject& admin) {
  TRY(admin.call("POST", admin.tfe("projects"), project_request(admin, admin.project)));
  return admin.report("created the project " + admin.project);
}

struct ChangeProject : SetProject {
  std::optional<std::string> name = text({"--name", "a new name", "NAME"});
};

Result<int> change_project(const ChangeProject& admin) {
  TRY(admin.call("PATCH", "/api/v2/projects/" + TRY(admin.project_id(admin.project)),
                 project_request(admin, admin.name)));
  return admin.report("changed the project",
                      admin.name ? "Change its name in `cloud` blocks, and in the clouds' trust policies." : "");
}

Result<int> list_projects(const Listing<>& admin) {
  std::map<std::string, std::size_t> counts;
  for (Message& one : TRY(admin.all_pages(admin.tfe("workspaces"))))
    ++counts[one["relationships"]["project"]["data"]["id"]];
  Message all = Message::array();
  for (Message& one : flattened(TRY(admin.all_pages(admin.tfe("projects")))))
    all.push_back({{"name", one["name"]},
                   {"id", one["id"]},
                   {"workspaces", counts[one["id"]]},
                   {"description", one["description"]}});
  return admin.list(all, {"name", "workspaces", "description"});
}

Result<int> delete_project(const OfProject& admin) {
  TRY(admin.call("DELETE", "/api/v2/projects/" + TRY(admin.project_id(admin.project))));
  return admin.report("deleted the project, and the grants for it");
}

struct OfTeam : Admin {
  std::string team = required({"TEAM", "its name"});

  Result<std::string> path() const { return "/api/v2/teams/" + TRY(id_in("teams", "team", team)); }
};

struct SetTeam : OfTeam {
  std::optional<bool> visible =
      yes_or_no({"--visible", "whether others than its members and the admins see it (default: no)", "yes|no"});
  std::optional<bool> read_workspaces =
      yes_or_no({"--read-workspaces", "whether it may read every workspace", "yes|no"});
  std::optional<bool> manage_workspaces =
      yes_or_no({"--manage-workspaces", "whether it maintains every project", "yes|no"});
  std::optional<bool> manage_projects =
      yes_or_no({"--manage-projects", "whether it is an admin of every project, and may create more", "yes|no"});
  std::optional<bool> manage_modules = yes_or_no({"--manage-modules", "whether it may publish modules", "yes|no"});
};

Message team_request(const SetTeam& admin, const std::optional<std::string>& name) {
  Message attributes = Message::object();
  if (name) attributes["name"] = *name;
  if (admin.visible) attributes["visibility"] = *admin.visible ? "organization" : "secret";
  for (const auto& [power, is_given] : {std::pair("read-workspaces", admin.read_workspaces),
                                        {"manage-workspaces", admin.manage_workspaces},
                                        {"manage-projects", admin.manage_projects},
                                        {"manage-modules", admin.manage_modules}}) {
    if (is_given) attributes["organization-access"][power] = *is_given;
  }
  return request_with(attributes);
}

Result<int> create_team(const SetTeam& admin) {
  TRY(admin.call("POST", admin.tfe("teams"), team_request(admin, admin.team)));
  return admin.report("created the team " + admin.team);
}

struct ChangeTeam : SetTeam {
  std::optional<std::string> name = text({"--name", "a new name", "NAME"});
};

Result<int> change_team(const ChangeTeam& admin) {
  TRY(admin.call("PATCH", TRY(admin.path()), team_request(admin, admin.name)));
  return admin.report("changed the team");
}

Result<int> list_teams(const Listing<>& admin) {
  Message all = Message::array();
  for (Message& one : flattened(TRY(admin.all_pages(admin.tfe("teams"))))) {
    Message powers = Message::array();
    for (const auto& [power, is_given] : one["organization-access"].items()) {
      if (is_given == true) powers.push_back(power);
    }
    if (const std::string group = one.value("sso-team-id", ""); !group.empty())
      one["members"].push_back("group:" + group);
    all.push_back({{"name", one["name"]}, {"id", one["id"]}, {"members", one["members"]}, {"powers", powers}});
  }
  return admin.list(all, {"name", "members", "powers"});
}

struct OfMembers : OfTeam {
  std::string first = required({"MEMBER", "user:NAME, group:NAME or ci:RULE"});
  std::vector<std::string> more = texts({"MORE", "further members"});

  std::vector<std::string> members() const {
    std::vector<std::string> all = {first};
    all.append_range(more);
    for (std::string& one : all) one.insert(0, one.contains(':') ? "" : "user:");
    return all;
  }
};

Result<int> add_members(const OfMembers& admin) {
  TRY(admin.call("POST", TRY(admin.path()) + "/relationships/users", linking("users", admin.members())));
  return admin.report(std::format("added {} to the team {}", join(admin.members(), ", "), admin.team));
}

Result<int> remove_members(const OfMembers& admin) {
  const std::string path = TRY(admin.path());
  const Message team = TRY(admin.call("GET", path)).at("data").at("attributes");
  std::vector<std::string> present = team.at("members");
  const std::string group = "group:" + team.value("sso-team-id", "");
  present.push_back(group);
  for (const std::string& member : admin.members()) {
    const auto is_it = [&](const std::string& one) {
      return one == member || (one.contains('@') && to_lower(one) == to_lower(member));
    };
    if (std::ranges::none_of(present, is_it))
      return fail(Code::kNotFound, std::format("{} is not in the team {}", member, admin.team),
                  "See: tfkeep admin team list");
  }
  if (std::ranges::contains(admin.members(), group))
    TRY(admin.call("PATCH", path, request_with({{"sso-team-id", ""}})));
  TRY(admin.call("DELETE", path + "/relationships/users", linking("users", admin.members())));
  return admin.report(std::format("removed {} from the team {}", join(admin.members(), ", "), admin.team));
}

Result<int> delete_team(const OfTeam& admin) {
  TRY(admin.call("DELETE", TRY(admin.path())));
  return admin.report("deleted the team, and its grants");
}

}  // namespace

std::vector<Command> project_commands() {
  return {
      admin_command("project create", "Create a project, which is a group of workspaces", create_project),
      admin_command("project list", "List the projects", list_projects),
      admin_command("project set", "Change a project's name, description or tags", change_project),
      admin_command("project delete", "Delete an empty project", delete_project),
      admin_command("team create", "Create a team, to grant roles to as team:NAME", create_team),
      admin_command("team list", "List the teams and their members", list_teams),
      admin_command("team add", "Add members to a team", add_members),
      admin_command("team remove", "Remove members from a team", remove_members),
      admin_command("team set", "Change a team's name, or what it may do in the whole organization", change_team),
      admin_command("team delete", "Delete a team and its grants", delete_team),
  };
}

}  // namespace tfkeep::cli
