// Importing teams, their members and their access.

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "cli/import/pass.h"
#include "server/auth/organization.h"

namespace tfkeep::cli::importing {
namespace {

using MembersByTeam = std::map<std::string, std::set<std::string>>;

// The API hides a member's address everywhere but in their membership of the organization.
Result<MembersByTeam> members_by_team(Pass& pass) {
  MembersByTeam members;
  const Resources memberships = TRY(pass.source.list(pass.there("organization-memberships"), {{"include", "user"}}));
  for (const Message& one : memberships.all) {
    const std::string email =
        text_of(one, "email").empty() ? text_of(memberships.behind(one, "user"), "email") : text_of(one, "email");
    if (email.empty() || text_of(one, "status") != "active") continue;
    for (const std::string& team : ids_of(one, "teams")) members[team].insert("user:" + email);
  }
  return members;
}

Message powers_of(Pass& pass, const Message& team) {
  const std::string name = text_of(team, "name");
  Message powers = Message::object();
  for (const std::string_view power : server::kPowers) powers[power] = false;
  if (name == "owners" && !pass.source.is_tfkeep()) return powers;  // It gets a grant for everything instead.
  std::vector<std::string> lost;
  for (const Message theirs = attribute_of(team, "organization-access");
       const auto& [power, is_given] : theirs.items()) {
    if (is_given == true && powers.contains(power)) powers[power] = true;
    if (is_given == true && !powers.contains(power)) lost.push_back(power);
  }
  if (!lost.empty()) {
    pass.leave(std::format("{} of the team {}", join(lost, ", "), name),
               "only an admin of the whole organization has such powers",
               "If the team is to be one: " +
                   pass.command(std::format("grant add {} admin '*'", shell_quote("team:" + name))));
  }
  return powers;
}

Result<> bring_members(Pass& pass, const std::string& name, const std::string& id, std::set<std::string> wanted,
                       const Message& ours) {
  const std::vector<std::string> present = ours.is_null() ? Message::array() : attribute_of(ours, "members");
  for (const std::string& member : present) {
    const bool is_there_too = std::erase_if(wanted, std::bind_front(server::is_same_subject, member)) > 0;
    if (is_there_too || !member.starts_with("user:")) continue;
    pass.leave(
        std::format("{} in the team {}", member, name), "the source's team has no such member",
        "If they have left: " + pass.command(std::format("team remove {} {}", shell_quote(name), shell_quote(member))));
  }
  if (wanted.empty()) return {};
  TRY(pass.write("", "POST", std::format("/api/v2/teams/{}/relationships/users", id),
                 linking("users", {wanted.begin(), wanted.end()})));
  pass.report.brought["team member"] += wanted.size();
  return {};
}

// The highest role whose every permission `given` has. `given` is a workspace's part of a custom access.
std::string role_within(const Message& given) {
  const auto is = [&](const char* name, std::initializer_list<const char*> levels) {
    return std::ranges::any_of(levels, [&](const char* level) { return given.value(name, Message()) == level; });
  };
  if (!is("state-versions", {"read", "write"}) || !is("variables", {"read", "write"}))
    return is("state-versions", {"read-outputs", "read", "write"}) ? "outputs" : "";
  if (is("runs", {"apply"}) && is("variables", {"write"}) && is("state-versions", {"write"})) return "write";
  return is("runs", {"plan", "apply"}) ? "plan" : "read";
}

// The server's roles, by place and subject.
using Granted = std::map<std::string, std::map<std::string, std::string>>;

Result<> grant_if_lacking(Pass& pass, Granted& granted, const std::string& subject, const std::string& role,
                          const std::string& place) {
  const auto present = granted[place].extract(subject);
  if (present && present.mapped() == role) return {};
  TRY(pass.write("grant", "POST", pass.admin.ours("grants"),
                 {{"subject", subject}, {"role", role}, {"workspaces", place}}));
  return {};
}

// `place` is as a grant has it.
Result<> bring_access_to(Pass& pass, Granted& granted, const std::string& place, const std::string& list,
                         const net::Form& filter) {
  for (const Message& one : TRY(pass.source.list(list, filter)).all) {
    if (!pass.teams.contains(id_of(one, "team"))) continue;
    const std::string subject = "team:" + pass.teams.at(id_of(one, "team"));
    std::string role = text_of(one, "access");
    if (role == "custom") {
      role = role_within(one.at("attributes").value("workspace-access", one.at("attributes")));
      if (!pass.source.is_tfkeep()) {
        pass.leave(
            std::format("the custom access of {} to {}", subject, place),
            std::format("tfkeep has only roles, so it gets {}", role.empty() ? "none" : "the role " + role),
            "For more: " + pass.command(std::format("grant add {} ROLE {}", shell_quote(subject), shell_quote(place))));
      }
    }
    if (!role.empty()) TRY(grant_if_lacking(pass, granted, subject, role, place));
  }
  for (const auto& [subject, role] : granted[place]) {
    if (!subject.starts_with("team:") || !std::ranges::contains(pass.teams | std::views::values, subject.substr(5)))
      continue;
    pass.leave(std::format("the role {} of {} in {}", role, subject, place), "the source gives the team no such access",
               "If it has ended: " +
                   pass.command(std::format("grant remove {} {}", shell_quote(subject), shell_quote(place))));
  }
  return {};
}

}  // namespace

Result<> bring_teams(Pass& pass) {
  const Result<Resources> teams = pass.source.list(pass.there("teams"));
  if (failed_with(teams, Code::kNotFound)) {
    pass.leave("the teams", "the source has none, or the token may not see them",
               "Give roles with: " + pass.command("grant add SUBJECT ROLE WORKSPACES"));
    return {};
  }
  auto members = TRY(teams).all.empty() ? MembersByTeam() : TRY(members_by_team(pass));
  const Message present = TRY(pass.list_here("teams"));
  // Whoever has been removed here does not come back with the next pass.
  for (const Message& user :
       pass.has_organization ? TRY(pass.admin.call("GET", pass.admin.ours("users"))) : Message()) {
    if (!user.value("removed", false)) continue;
    for (auto& [team, all] : members)
      std::erase_if(all, std::bind_front(server::is_same_subject, user.value("name", "")));
  }
  for (const Message& team : teams->all) {
    const std::string name = text_of(team, "name");
    TRY(pass.attempt("the team " + name, [&]() -> Result<> {
      const Message ours = find_by(present, "name", name);
      const Message attributes = {
          {"name", name},
          {"visibility", text_of(team, "visibility") == "organization" ? "organization" : "secret"},
          {"sso-team-id", text_of(team, "sso-team-id")},
          {"organization-access", powers_of(pass, team)}};
      const std::string id = TRY(pass.make_so({"team", pass.admin.tfe("teams"), "/api/v2/teams/", attributes}, ours));
      pass.ids[team.at("id")] = id;
      pass.teams[team.at("id")] = name;
      std::set<std::string>& wanted = members[team.at("id")];
      for (const std::string member : attribute_of(team, "members")) {  // Only a tfkeep server has these.
        if (member.starts_with("group:")) wanted.insert(member);
      }
      return bring_members(pass, name, id, wanted, ours);
    }));
  }
  pass.leave_those_only_here("team", "team delete", present, teams->all);
  return {};
}

Result<> bring_team_access(Pass& pass) {
  if (pass.teams.empty()) return {};
  Granted granted;
  for (const Message& one : pass.has_organization ? TRY(pass.admin.call("GET", pass.admin.ours("grants"))) : Message())
    granted[one.at("workspaces")][one.at("subject")] = one.at("role");
  if (std::ranges::contains(pass.teams | std::views::values, "owners") && !pass.source.is_tfkeep())
    TRY(grant_if_lacking(pass, granted, "team:owners", "admin", "*"));
  for (const Message& project : TRY(pass.source.list_if_there(pass.there("projects"))).all) {
    if (!pass.ids.contains(project.at("id"))) continue;
    const std::string place = "project:" + text_of(project, "name");
    TRY(pass.attempt("the access to " + place, [&] {
      return bring_access_to(pass, granted, place, "team-projects", {{"filter[project][id]", project.at("id")}});
    }));
  }
  for (const Counterparts& one : pass.workspaces) {
    if (one.has_moved_on) continue;
    TRY(pass.attempt("the access to " + one.name(), [&] {
      return bring_access_to(pass, granted, one.name(), "team-workspaces",
                             {{"filter[workspace][id]", one.theirs.at("id")}});
    }));
  }
  return {};
}

}  // namespace tfkeep::cli::importing
