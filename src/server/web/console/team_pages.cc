// Teams and their members.

#include <array>
#include <format>

#include "base/text.h"
#include "server/web/console/listing.h"
#include "server/web/descriptions.h"
#include "server/web/organization_changes.h"

namespace tfkeep::server::console {
namespace {

constexpr auto kPowersInWords = std::to_array<std::pair<const char*, const char*>>({
    {"read-workspaces", "May read every workspace"},
    {"manage-workspaces", "Is an admin of every workspace, and may create more"},
    {"manage-projects", "May also create and change projects, and give access to them"},
    {"manage-modules", "May publish modules"},
});

std::string team_path(const Call& call, const Team& team) { return admin_path(call, "teams/" + team.id); }

bool may_change_teams(const Call& call) { return call.rights.everywhere() == Role::kAdmin; }

Result<Response> list_teams(Call& call) {
  Section section{.title = "Teams",
                  .lead = "A team has users, OIDC groups and CI rules as members. They all get the roles of team:NAME.",
                  .columns = {"Team", "Members"},
                  .if_empty = "There is no team that you may see."};
  if (may_change_teams(call)) section.actions = {{"Create a team", admin_path(call, "teams/new")}};
  for (const Team& team : visible_teams(call))
    section.rows.push_back({{{team.name, "", team_path(call, team)}, {join_first(5, team.members, ", ")}}});
  return show_listing(call, "teams", {section});
}

Result<Response> show_team(Call& call) {
  const Team team = TRY(named_team(call));
  const std::string path = team_path(call, team);
  Section members{.title = team.name, .columns = {"Member"}, .if_empty = "It has no member."};
  if (!team.sso_group.empty()) members.lead = std::format("Everyone in the group {} is a member too.", team.sso_group);
  for (const std::string& member : team.members) {
    Row& row = members.rows.emplace_back(Row{{{member}}});
    if (may_change_teams(call))
      row.actions = {{"Remove", std::format("{}/remove?member={}", path, percent_encode(member))}};
  }
  Section access{.title = "Access", .columns = {"Where", "Role"}, .if_empty = "It has no role."};
  for (const auto& [power, words] : kPowersInWords) {
    if (team.powers.contains(power)) access.rows.push_back({{{"The whole organization"}, {words}}});
  }
  for (const Grant& grant : call.organization.grants) {
    if (grant.subject == team.subject())
      access.rows.push_back({{{grant.workspaces, "code"}, {describe(grant).value("role", "")}}});
  }
  if (!may_change_teams(call)) {
    return show_listing(
        call, "teams",
        is_in(call.caller.identity, call.organization, team) ? std::vector{members, access} : std::vector{members});
  }
  members.actions = {{"Add a member", path + "/add"}, {"Edit", path + "/edit"}, {"Delete", path + "/delete"}};
  access.actions = {{"Grant a role", admin_path(call, "roles")}};
  return show_listing(call, "teams", {members, access});
}

Result<Team> team_of_form(const Call& call) { return call.parts.contains("item") ? named_team(call) : Team(); }

Result<Response> change_team(const Call& call, const std::function<void(Team&)>& edit) {
  const Team saved = TRY(call.services.organizations.save_team(call.caller, call.organization.name,
                                                               TRY(team_of_form(call)).id, [&](Team& team) -> Result<> {
                                                                 edit(team);
                                                                 return {};
                                                               }));
  return report(call, "saved", team_path(call, saved));
}

Result<Response> edit_team(Call& call) {
  const Team team = TRY(team_of_form(call));
  Form form{.title = team.id.empty() ? "Create a team" : "Edit the team " + team.name,
            .fields = {{.name = "name", .label = "Name", .value = team.name, .is_required = true},
                       {"visible", "Every member of the organization may see it", team.is_secret ? "" : "on", "tick"}},
            .button = "Save",
            .back = admin_path(call, "teams")};
  for (const auto& [power, words] : kPowersInWords)
    form.fields.push_back({power, words, team.powers.contains(power) ? "on" : "", "tick"});
  return show_form(call, std::move(form));
}

Result<Response> save_team(Call& call) {
  net::Form form = posted(call);
  return change_team(call, [&](Team& team) {
    team.name = form["name"];
    team.is_secret = !form.contains("visible");
    for (const auto& [power, words] : kPowersInWords) {
      team.powers.erase(power);
      if (form.contains(power)) team.powers.insert(power);
    }
  });
}

Result<Response> ask_for_member(Call& call) {
  const Team team = TRY(named_team(call));
  return show_form(call, {.title = "Add a member to " + team.name,
                          .fields = {{.name = "members",
                                      .label = "Who",
                                      .example = "user:NAME, group:NAME or ci:RULE",
                                      .is_required = true}},
                          .button = "Add",
                          .back = team_path(call, team)});
}

Result<Response> add_member(Call& call) {
  return change_team(call, [&](Team& team) { team.members.push_back(posted(call)["members"]); });
}

Result<Response> ask_to_remove_member(Call& call) {
  const Team team = TRY(named_team(call));
  return ask(call, {.title = std::format("Remove {} from {}?", asked(call, "member"), team.name),
                    .lines = {"They lose the team's roles at once, even in the middle of an apply."},
                    .button = "Remove",
                    .back = team_path(call, team)});
}

Result<Response> remove_member(Call& call) {
  return change_team(call, [&](Team& team) { std::erase(team.members, asked(call, "member")); });
}

Result<Response> ask_to_delete_team(Call& call) {
  const Team team = TRY(named_team(call));
  return ask(call, {.title = std::format("Delete the team {}?", team.name),
                    .lines = {"Its members lose its roles at once, even in the middle of an apply."},
                    .button = "Delete",
                    .back = team_path(call, team)});
}

Result<Response> delete_team(Call& call) {
  TRY(call.services.organizations.remove_team(call.caller, call.organization.name, TRY(named_team(call))));
  return report(call, "removed", admin_path(call, "teams"));
}

}  // namespace

std::vector<Route> team_pages() {
  return joined(
      {{{"GET", "/admin/{org}/teams", kMember, list_teams},
        {"GET", "/admin/{org}/teams/team-{item}", kMember, show_team}},
       form_routes("/admin/{org}/teams/new", kOrganizationAdmin, edit_team, save_team),
       form_routes("/admin/{org}/teams/team-{item}/edit", kOrganizationAdmin, edit_team, save_team),
       form_routes("/admin/{org}/teams/team-{item}/add", kOrganizationAdmin, ask_for_member, add_member),
       form_routes("/admin/{org}/teams/team-{item}/remove", kOrganizationAdmin, ask_to_remove_member, remove_member),
       form_routes("/admin/{org}/teams/team-{item}/delete", kOrganizationAdmin, ask_to_delete_team, delete_team)});
}

}  // namespace tfkeep::server::console
