// The TFE API: teams, their members, and memberships of an organization.

#include <algorithm>

#include "base/text.h"
#include "crypto/encoding.h"
#include "server/web/organization_changes.h"
#include "server/web/tfe/answers.h"
#include "server/web/tfe/requests.h"

namespace tfkeep::server {
namespace {

namespace tfe = backend::tfe;

bool is_user(std::string_view subject) { return subject.starts_with("user:"); }

// A user is a member of an organization by being invited, or by being in one of its teams.
std::vector<std::string> members_of(const Organization& organization) {
  std::vector<std::string> users = organization.invited;
  for (const Team& team : organization.teams) users.append_range(team.members | std::views::filter(is_user));
  std::ranges::sort(users, {}, to_lower);
  users.erase(std::ranges::unique(users, is_same_subject).begin(), users.end());
  return users;
}

Message describe_membership(const Call& call, const Organization& organization, const std::string& user) {
  std::vector<std::string> teams;
  for (const Team& team : organization.teams) {
    if (std::ranges::any_of(team.members, std::bind_front(is_same_subject, user)) && may_see(call, team))
      teams.push_back(team.id);
  }
  const std::string name = user.substr(user.find(':') + 1);
  return tfe::resource("organization-memberships",
                       std::format("ou-{}-{}", mark_of_organization(organization.name), crypto::to_hex(name)),
                       {{"status", "active"}, {"email", name}},
                       {{"organization", tfe::link("organizations", organization.name)},
                        {"user", tfe::link("users", describe_user(user).value("id", ""))},
                        {"teams", links_to("teams", teams)}});
}

std::string user_of_membership(std::string_view id) {
  return "user:" + crypto::from_hex(split(id, '-').back()).value_or("");
}

// The TFE API names a user by their name. Our own commands give any subject.
std::string subject_of_user(const std::string& name) { return name.contains(':') ? name : "user:" + name; }

Message describe_team(const Call& call, const Team& team, Included& included) {
  Message access = Message::object();
  for (const std::string_view power : kPowers) access[power] = team.powers.contains(std::string(power));
  Message users = Message::array();
  Message memberships = Message::array();
  const auto link_to = [&](const char* include, Message resource) {
    return includes(call, include) ? included.add(std::move(resource)) : Included().add(std::move(resource));
  };
  for (const std::string& user : team.members | std::views::filter(is_user)) {
    users.push_back(link_to("users", describe_user(user)));
    memberships.push_back(link_to("organization-memberships", describe_membership(call, call.organization, user)));
  }
  return tfe::resource("teams", team.id,
                       {{"name", team.name},
                        {"visibility", team.is_secret ? "secret" : "organization"},
                        {"sso-team-id", team.sso_group},
                        {"organization-access", access},
                        {"allow-member-token-management", team.members_manage_tokens},
                        {"users-count", users.size()},
                        {"members", team.members}},  // This one is ours.
                       {{"organization", tfe::link("organizations", call.organization.name)},
                        {"users", {{"data", users}}},
                        {"organization-memberships", {{"data", memberships}}}});
}

Response answer_with_team(const Call& call, const Team& team, int status = 200) {
  Included included;
  Message resource = describe_team(call, team, included);
  return tfe::document(std::move(resource), status, included.beside());
}

Result<Response> list_teams(Call& call) {
  std::vector<Team> teams = visible_teams(call);
  std::erase_if(teams, [&](const Team& team) { return !is_asked_for(call, team.name); });
  Included included;
  return page_of(
      call.request, teams.size(), [&](std::size_t at) { return describe_team(call, teams[at], included); }, included);
}

Result<Response> show_team(Call& call) { return answer_with_team(call, TRY(named_team(call))); }

Result<Response> save_team(Call& call) {
  const Message data =
      TRY(accepted_data(call, {"name,visibility,sso-team-id,organization-access,allow-member-token-management"}));
  const Message& given = data.at("attributes");
  const std::string visibility = given.value("visibility", "");
  if (!visibility.empty() && visibility != "secret" && visibility != "organization")
    return fail(Code::kInvalid, "a team's visibility is secret or organization");
  const Message access = given.value("organization-access", Message::object());
  const std::string id = call.parts.contains("item") ? TRY(named_team(call)).id : "";
  const Team saved =
      TRY(call.services.organizations.save_team(call.caller, call.organization.name, id, [&](Team& team) -> Result<> {
        take_attribute(data, "name", team.name);
        take_attribute(data, "sso-team-id", team.sso_group);
        take_attribute(data, "allow-member-token-management", team.members_manage_tokens);
        if (!visibility.empty()) team.is_secret = visibility == "secret";
        for (const auto& [power, is_given] : access.items()) {
          if (is_given.is_null()) continue;
          team.powers.erase(power);
          if (is_given.get<bool>()) team.powers.insert(power);
        }
        return {};
      }));
  return answer_with_team(call, saved, status_after_saving(call));
}

Result<Response> remove_team(Call& call) {
  return call.services.organizations.remove_team(call.caller, call.organization.name, TRY(named_team(call)))
      .transform(done);
}

Result<> change_members(const Call& call, const std::string& team_id, const std::vector<std::string>& subjects) {
  TRY(call.services.organizations.save_team(call.caller, call.organization.name, team_id, [&](Team& team) -> Result<> {
    for (const std::string& subject : subjects) {
      std::erase_if(team.members, std::bind_front(is_same_subject, subject));
      if (call.request.method == "POST") team.members.push_back(subject);
    }
    return {};
  }));
  return {};
}

Result<Response> change_team_members(Call& call) {
  std::vector<std::string> members = ids_in(TRY(tfe::data_of(call.request.body)));
  for (std::string& one : members)
    one = call.request.path().ends_with("/users") ? subject_of_user(one) : user_of_membership(one);
  return change_members(call, TRY(named_team(call)).id, members).transform(done);
}

Message describe_with_includes(const Call& call, const std::string& user, Included& included) {
  Message membership = describe_membership(call, call.organization, user);
  if (includes(call, "user")) included.add(describe_user(user));
  for (const std::string& id :
       includes(call, "teams") ? ids_in(related(membership, "teams")) : std::vector<std::string>()) {
    Included nested;
    included.add(describe_team(call, call.organization.team(id).value(), nested));
  }
  return membership;
}

Result<Response> list_memberships(Call& call) {
  std::vector<std::string> users =
      call.parts.contains("item") ? TRY(named_team(call)).members : members_of(call.organization);
  const std::vector<std::string> emails = comma_separated(to_lower(filter_of(call, "filter[email]")));
  std::erase_if(users, [&](const std::string& user) {
    const std::string name = to_lower(user.substr(user.find(':') + 1));
    return !is_user(user) || !is_asked_for(call, name) || (!emails.empty() && !std::ranges::contains(emails, name)) ||
           filter_of(call, "filter[status]") == "invited";
  });
  Included included;
  return page_of(
      call.request, users.size(), [&](std::size_t at) { return describe_with_includes(call, users[at], included); },
      included);
}

Result<std::string> named_member(const Call& call) {
  std::string user = user_of_membership(call.part("item"));
  if (std::ranges::any_of(members_of(call.organization), std::bind_front(is_same_subject, user))) return user;
  return fail(Code::kNotFound, "the organization has no such member");
}

Result<Response> show_membership(Call& call) {
  Included included;
  Message resource = describe_with_includes(call, TRY(named_member(call)), included);
  return tfe::document(std::move(resource), 200, included.beside());
}

Result<Response> add_membership(Call& call) {
  const Message data = TRY(accepted_data(call, {"email", "teams"}));
  const std::string user = "user:" + data.at("attributes").at("email").get<std::string>();
  const std::vector<std::string> teams = ids_in(related(data, "teams"));
  for (const std::string& id : teams) TRY(call.organization.team(id));
  TRY(call.services.organizations.invite_user(call.caller, call.organization.name, user));
  for (const std::string& id : teams) TRY(change_members(call, id, {user}));
  const Organization now = TRY(call.services.organizations.find(call.organization.name)).value();
  return tfe::document(describe_membership(call, now, user), 201);
}

Result<Response> remove_membership(Call& call) {
  TRY(call.services.users.remove(call.requester(), TRY(named_member(call))));
  return done();
}

}  // namespace

std::vector<Route> team_routes() {
  constexpr std::string_view kTeams = "/api/v2/organizations/{org}/teams";
  constexpr std::string_view kTeam = "/api/v2/teams/team-{item}";
  constexpr std::string_view kUsersOfTeam = "/api/v2/teams/team-{item}/relationships/users";
  constexpr std::string_view kMembershipsOfTeam = "/api/v2/teams/team-{item}/relationships/organization-memberships";
  constexpr std::string_view kMemberships = "/api/v2/organizations/{org}/organization-memberships";
  constexpr std::string_view kMembership = "/api/v2/organization-memberships/ou-{item}";
  constexpr RouteOptions kOfTeams{.filters = "q,filter[names]", .includes = "users,organization-memberships"};
  constexpr RouteOptions kOfMemberships{.filters = "q,filter[email],filter[status]", .includes = "user,teams"};
  constexpr RouteOptions kLarge{.max_body = Documents::kMaxSize};
  return {
      {"GET", kTeams, kMember, list_teams, kOfTeams},
      {"POST", kTeams, kOrganizationAdmin, save_team},
      {"GET", kTeam, kMember, show_team, {.includes = kOfTeams.includes}},
      {"PATCH", kTeam, kOrganizationAdmin, save_team},
      {"DELETE", kTeam, kOrganizationAdmin, remove_team},
      {"POST", kUsersOfTeam, kOrganizationAdmin, change_team_members, kLarge},
      {"DELETE", kUsersOfTeam, kOrganizationAdmin, change_team_members, kLarge},
      {"GET", kMembershipsOfTeam, kOrganizationAdmin, list_memberships, kOfMemberships},
      {"POST", kMembershipsOfTeam, kOrganizationAdmin, change_team_members, kLarge},
      {"DELETE", kMembershipsOfTeam, kOrganizationAdmin, change_team_members, kLarge},
      {"GET", kMemberships, kOrganizationAdmin, list_memberships, kOfMemberships},
      {"POST", kMemberships, kOrganizationAdmin, add_membership},
      {"GET", kMembership, kOrganizationAdmin, show_membership, {.includes = kOfMemberships.includes}},
      {"DELETE", kMembership, kOrganizationAdmin, remove_membership},
  };
}

}  // namespace tfkeep::server
