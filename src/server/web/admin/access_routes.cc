// Who may do what: tokens, users, grants and CI rules. Plain JSON.
#include "server/users/token_access.h"
#include "server/web/descriptions.h"
#include "server/web/route.h"

namespace tfkeep::server {
namespace {

Message grants_of(const Identity& identity, const Organization& organization) {
  Message grants = Message::array();
  for (const Grant& grant : grants_held_by(identity, organization))
    grants.emplace_back(describe(grant))["organization"] = organization.name;
  return grants;
}

Result<Response> whoami(Call& call) {
  Message grants = Message::array();
  for (const Organization& organization : TRY(call.services.organizations.list())) {
    for (Message& grant : grants_of(call.caller.identity, organization)) grants.push_back(std::move(grant));
  }
  return json_response({{"name", call.caller.identity.name},
                        {"token", call.caller.token_id},
                        {"operator", call.caller.identity.is_operator()},
                        {"grants", grants},
                        {"server_has_oidc", call.services.options.provider.has_value()}});
}

Result<Response> list_tokens(Call& call) {
  Message all = Message::array();
  for (const Token& token : TRY(call.services.token_access.list(call.requester())))
    all.push_back(describe(token, call.services.clock.now()));
  return json_response(all);
}

// The other active tokens that have whatever is granted to the name of `token`.
Result<std::vector<std::string>> namesakes_of(const Call& call, const Token& token, const Organization& organization) {
  std::vector<std::string> ids;
  for (const Token& other : TRY(call.services.tokens.list())) {
    if (other.id == token.id || !is_same_subject(other.identity.name, token.identity.name)) continue;
    const bool is_active = other.seen_from(organization.name).status(call.services.clock.now()) == "active";
    if (is_active && counts_in(other, organization)) ids.push_back(other.id);
  }
  return ids;
}

Result<Response> create_token(Call& call) {
  const Message body = call.body();
  const std::chrono::seconds lifetime(TRY(number_in(body, "lifetime_seconds")).value_or(90 * 86'400));
  const Tokens::Issued issued =
      TRY(call.services.token_access.issue(call.requester(), {.name = body.at("name"),
                                                              .description = body.value("description", ""),
                                                              .lifetime = lifetime,
                                                              .role = body.value("role", ""),
                                                              .workspaces = body.value("workspaces", "")}));
  const Organization now = TRY(call.services.organizations.find(call.organization.name)).value_or(Organization());
  Message answer = describe(issued.token, call.services.clock.now());
  answer["grants"] = grants_of(issued.token.identity, now);
  answer["grants_left_out"] = issued.token.identity.member().excluded.size();
  if (body.contains("role")) answer["namesakes"] = TRY(namesakes_of(call, issued.token, now));
  answer["token"] = issued.text.expose();
  return json_response(answer, 201);
}

Result<Response> revoke_token(Call& call) {
  return call.services.token_access.revoke(call.requester(), call.part("token")).transform(done);
}

Result<Response> list_all_users(Call& call) { return json_response(TRY(call.services.users.list(call.requester()))); }

Result<Response> show_user(Call& call) {
  return json_response(
      describe(TRY(call.services.users.access_of(call.requester(), call.part("user"))), call.services.clock.now()));
}

Result<Response> remove_named_user(Call& call) {
  return json_response(
      describe(TRY(call.services.users.remove(call.requester(), call.part("user"))), call.services.clock.now()));
}

Result<Response> readmit_named_user(Call& call) {
  return call.services.users.readmit(call.requester(), call.part("user")).transform(done);
}

Result<Response> list_grants(Call& call) {
  Message all = Message::array();
  for (const Grant& grant : call.organization.grants) all.push_back(describe(grant));
  return json_response(all);
}

// The ids in a grant are never the client's to set.
Grant grant_in(const Message& body) {
  return {
      .subject = body.value("subject", ""), .role = body.value("role", ""), .workspaces = body.value("workspaces", "")};
}

Result<Response> add_grant(Call& call) {
  TRY(call.services.organizations.grant(call.caller, call.organization.name, grant_in(call.body())));
  return done();
}

Result<Response> remove_grant(Call& call) {
  return call.services.organizations.revoke(call.caller, call.organization.name, grant_in(call.body())).transform(done);
}

Result<Response> list_rules(Call& call) { return json_response(call.organization.ci_rules); }

// Jobs that an earlier rule of that name let in are not this rule's.
Result<Response> set_rule(Call& call) {
  TRY(number_in(call.body(), "lifetime_seconds"));
  const CiRule rule = call.body();
  if (!std::ranges::contains(call.organization.ci_rules, rule.name, &CiRule::name)) {
    TRY(call.services.tokens.end_membership({call.organization.name, "ci:" + rule.name}));
  }
  return call.services.organizations.set_ci_rule(call.caller, call.organization.name, rule).transform(done);
}

Result<Response> remove_rule(Call& call) {
  return call.services.organizations.remove_ci_rule(call.caller, call.organization.name, call.part("rule"))
      .transform(done);
}

}  // namespace

std::vector<Route> access_routes() {
  constexpr std::string_view kUser = "/api/tfkeep/v1/organizations/{org}/users/{user}";
  return {
      {"GET", "/api/tfkeep/v1/whoami", kSignedIn, whoami},
      {"GET", "/api/tfkeep/v1/tokens", kSignedIn, list_tokens},
      {"POST", "/api/tfkeep/v1/tokens", kOperator, create_token},
      {"DELETE", "/api/tfkeep/v1/tokens/{token}", kSignedIn, revoke_token},
      {"POST", "/api/tfkeep/v1/organizations/{org}/tokens", kOrganizationAdmin, create_token},
      {"GET", "/api/tfkeep/v1/organizations/{org}/grants", kOrganizationAdmin, list_grants},
      {"POST", "/api/tfkeep/v1/organizations/{org}/grants", kOrganizationAdmin, add_grant},
      {"DELETE", "/api/tfkeep/v1/organizations/{org}/grants", kOrganizationAdmin, remove_grant},
      {"GET", "/api/tfkeep/v1/organizations/{org}/ci-rules", kOrganizationAdmin, list_rules},
      {"POST", "/api/tfkeep/v1/organizations/{org}/ci-rules", kOrganizationAdmin, set_rule},
      {"DELETE", "/api/tfkeep/v1/organizations/{org}/ci-rules/{rule}", kOrganizationAdmin, remove_rule},
      {"GET", "/api/tfkeep/v1/organizations/{org}/users", kOrganizationAdmin, list_all_users},
      {"GET", kUser, kOrganizationAdmin, show_user},
      {"DELETE", kUser, kOrganizationAdmin, remove_named_user},
      {"POST", "/api/tfkeep/v1/organizations/{org}/users/{user}/readmit", kOrganizationAdmin, readmit_named_user},
  };
}

}  // namespace tfkeep::server
