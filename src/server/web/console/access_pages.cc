// Tokens, users, and the roles that are granted.
#include <algorithm>
#include <format>

#include "base/text.h"
#include "server/web/console/console.h"
#include "server/web/descriptions.h"

namespace tfkeep::server::console {
namespace {

std::string admin_path(const Call& call, std::string_view page) {
  return std::format("/admin/{}/{}", call.organization.name, page);
}

Result<Response> list_tokens(Call& call) {
  const Time now = call.services.clock.now();
  std::vector<Token> tokens = TRY(call.services.token_access.list(call.requester()));
  std::erase_if(tokens, [&](const Token& one) {
    return !one.organization.empty() && one.organization != call.organization.name;
  });
  std::ranges::reverse(tokens);
  std::ranges::stable_partition(tokens, [&](const Token& one) { return one.status(now) == "active"; });
  const auto token = [&](std::size_t at) { return describe(tokens[at], now); };
  auto list = TRY(paged(call, tokens.size(), token));
  return show(call, "tokens", {{"list", std::move(list)}, {"own", call.caller.token_id}});
}

// The one POST that answers with a page, because the token can be shown only now.
Result<Response> create_token(Call& call) {
  net::Form form = net::parse_form(call.request.body);
  const std::chrono::days lifetime(std::min<std::uint64_t>(parse_unsigned(trim(form["days"])).value_or(0), UINT16_MAX));
  const Tokens::Issued issued =
      TRY(call.services.token_access.issue(call.requester(), {.name = std::string(trim(form["name"])),
                                                              .description = form["description"],
                                                              .lifetime = lifetime,
                                                              .role = form["role"],
                                                              .workspaces = std::string(trim(form["workspaces"]))}));
  const Organization now = TRY(call.services.organizations.find(call.organization.name)).value_or(Organization());
  std::vector<Grant> grants = now.grants;
  std::erase_if(grants, [&](const Grant& grant) { return !holds(issued.token.identity, now, grant); });
  return show(call, "token",
              {{"token", describe(issued.token, call.services.clock.now())},
               {"text", issued.text.expose()},
               {"grants", grants}});
}

Result<Response> ask_to_revoke_token(Call& call) {
  const Token token = TRY(call.services.token_access.get(call.requester(), call.part("token")));
  Question question{.title = std::format("Revoke this token of {}?", token.identity.name),
                    .lines = {std::format("Whatever uses the token {} stops working at once, even in the middle of an "
                                          "apply. This cannot be undone.",
                                          token.id)},
                    .button = "Revoke",
                    .back = admin_path(call, "tokens")};
  if (token.id == call.caller.token_id)
    question.lines.emplace_back("You signed in with it, so you will be signed out.");
  return ask(call, question);
}

Result<Response> revoke_token(Call& call) {
  TRY(call.services.token_access.revoke(call.requester(), call.part("token")));
  return report("revoked", admin_path(call, "tokens"));
}

Result<Response> list_all_users(Call& call) {
  const Message users = TRY(call.services.users.list(call.requester()));
  return show(call, "users", {{"list", paged(call, users)}});
}

// Before a removal this page is the question. After one it is the answer to the POST, because the grants that it was
// worked out from are gone.
Result<Response> show_user(Call& call) {
  const bool is_removing = call.request.method == "POST";
  const UserAccess access = TRY(is_removing ? call.services.users.remove(call.requester(), asked(call, "name"))
                                            : call.services.users.access_of(call.requester(), asked(call, "name")));
  return show(call, "user", {{"user", describe(access, call.services.clock.now())}, {"was_removed", is_removing}});
}

Result<Response> ask_to_readmit(Call& call) {
  return ask(call, {.title = std::format("Readmit {}?", asked(call, "name")),
                    .lines = {"When they next sign in, they get the roles of their groups again. Their own grants and "
                              "tokens do not come back."},
                    .button = "Readmit",
                    .back = admin_path(call, "users")});
}

Result<Response> readmit(Call& call) {
  TRY(call.services.users.readmit(call.requester(), asked(call, "name")));
  return report("readmitted", admin_path(call, "users"));
}

Result<Response> list_grants(Call& call) {
  return show(call, "roles", {{"list", paged(call, Message(call.organization.grants))}});
}

Result<Response> add_grant(Call& call) {
  net::Form form = net::parse_form(call.request.body);
  TRY(call.services.organizations.grant(
      call.caller, call.organization.name,
      {std::string(trim(form["subject"])), form["role"], std::string(trim(form["workspaces"]))}));
  return report("granted", admin_path(call, "roles"));
}

Result<Grant> named_grant(const Call& call) {
  for (const Grant& grant : call.organization.grants) {
    if (grant.subject == asked(call, "subject") && grant.workspaces == asked(call, "workspaces")) return grant;
  }
  return fail(Code::kNotFound, "there is no such grant", "Reload the page: someone may have removed it.");
}

Result<Response> ask_to_remove_grant(Call& call) {
  const Grant grant = TRY(named_grant(call));
  return ask(call, {.title = std::format("Take this role from {}?", grant.subject),
                    .lines = {std::format("It is the role {} in the workspaces {}. It ends at once, even in the middle "
                                          "of an apply.",
                                          grant.role, grant.workspaces)},
                    .button = "Remove",
                    .back = admin_path(call, "roles")});
}

Result<Response> remove_grant(Call& call) {
  TRY(call.services.organizations.revoke(call.caller, call.organization.name, TRY(named_grant(call))));
  return report("removed", admin_path(call, "roles"));
}

}  // namespace

std::vector<Route> access_pages() {
  return {
      {"GET", "/admin/{org}/tokens", kMember, list_tokens},
      {"POST", "/admin/{org}/tokens", kOrganizationAdmin, create_token},
      {"GET", "/admin/{org}/tokens/{token}/revoke", kMember, ask_to_revoke_token},
      {"POST", "/admin/{org}/tokens/{token}/revoke", kMember, revoke_token},
      {"GET", "/admin/{org}/users", kOrganizationAdmin, list_all_users},
      {"GET", "/admin/{org}/users/remove", kOrganizationAdmin, show_user},
      {"POST", "/admin/{org}/users/remove", kOrganizationAdmin, show_user},
      {"GET", "/admin/{org}/users/readmit", kOrganizationAdmin, ask_to_readmit},
      {"POST", "/admin/{org}/users/readmit", kOrganizationAdmin, readmit},
      {"GET", "/admin/{org}/roles", kOrganizationAdmin, list_grants},
      {"POST", "/admin/{org}/roles", kOrganizationAdmin, add_grant},
      {"GET", "/admin/{org}/roles/remove", kOrganizationAdmin, ask_to_remove_grant},
      {"POST", "/admin/{org}/roles/remove", kOrganizationAdmin, remove_grant},
  };
}

}  // namespace tfkeep::server::console
