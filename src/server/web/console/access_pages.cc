// Tokens, users, and the roles that are granted.
#include <re2/re2.h>

#include <algorithm>
#include <format>

#include "base/input.h"
#include "base/text.h"
#include "server/web/console/listing.h"
#include "server/web/descriptions.h"

namespace tfkeep::server::console {
namespace {

std::vector<Field::Choice> role_choices() {
  return {{"outputs", "outputs"}, {"read", "read"}, {"plan", "plan"}, {"write", "write"}, {"admin", "admin"}};
}

// Refuses a subject that was probably meant as another. `prefix` is what the field leaves out.
Result<> check_is_as_meant(const char* field, std::string_view prefix, const std::string& typed) {
  static const RE2 kSlip(R"re((?i)(?:(user|group|team|ci|workspace)\s*:\s*)*(.*))re");
  const std::string subject = std::string(prefix) + typed;
  std::string kind;
  std::string name;
  RE2::FullMatch(subject, kSlip, &kind, &name);
  const std::string meant = std::format("{}:{}", kind.empty() ? "user" : to_lower(kind), name);
  if (meant == subject || name.empty() || !meant.starts_with(prefix)) return {};
  return fail_input(field, "that is probably not the name that you mean",
                    std::format("Write {}", meant.substr(prefix.size())));
}

// Absent unless the grant would replace a higher role, and the viewer has not been asked.
std::optional<Question> question_about_lowering(const Call& call, const Grant& wanted, std::string_view page) {
  const auto old = std::ranges::find_if(call.organization.grants, [&](const Grant& one) {
    return is_same_subject(one.subject, wanted.subject) && one.workspaces == wanted.workspaces;
  });
  net::Form form = posted(call);
  if (old == call.organization.grants.end() || form["replaces"] == old->role ||
      parse_role(wanted.role).value_or(Role::kAdmin) >= parse_role(old->role).value_or(Role::kNone))
    return std::nullopt;
  form.erase("csrf");
  form["replaces"] = old->role;
  Question question{
      .title = std::format("Lower {} from {} to {}?", old->subject, old->role, wanted.role),
      .lines = {std::format("In the workspaces {}, all their tokens lose the role {}.", old->workspaces, old->role)},
      .button = "Lower the role",
      .back = admin_path(call, page),
      .hidden = std::move(form)};
  question.lines.emplace_back("A higher role from another grant that covers the same workspace still counts.");
  if (holds(call.caller.identity, call.organization, *old))
    question.lines.emplace_back("This is your own role. You may be unable to raise it again.");
  return question;
}

Result<Message> describe_grants(const Call& call, const std::vector<Grant>& grants) {
  const Catalog::Listing workspaces = TRY(call.services.catalog.list(call.organization.name));
  const auto describe_grant = [&](std::size_t at) {
    Message grant = describe(grants[at]);
    grant["is_unmatched"] =
        grants[at].workspaces != "*" && !grants[at].is_for_project() && grants[at].role != "publish" &&
        std::ranges::none_of(*workspaces, [&](const auto& one) { return grants[at].covers(one->place()); });
    return grant;
  };
  return paged(call, grants.size(), describe_grant);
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
  Field role{"role", "Role", "", "choice", {{"", "the user's present ones"}}};
  role.choices.append_range(role_choices());
  const Message fields = describe_fields(call, {{.name = "name", .label = "For the user", .is_required = true},
                                                {"description", "Description"},
                                                role,
                                                {.name = "workspaces", .label = "Workspaces", .example = "prod-*"},
                                                {"days", "Days it lasts", "90", "number"},
                                                once_field()});
  return show(call, "tokens", {{"list", std::move(list)}, {"own", call.caller.token_id}, {"fields", fields}});
}

// It answers with a page, because the token can be shown only now.
Result<Response> create_token(Call& call) {
  net::Form form = posted(call);
  TRY(check_is_as_meant("name", "user:", form["name"]));
  if (const auto question =
          question_about_lowering(call, {"user:" + form["name"], form["role"], form["workspaces"]}, "tokens"))
    return ask(call, *question);
  TRY(check_is_first_sending(call));
  const std::chrono::days lifetime(std::min<std::uint64_t>(parse_unsigned(form["days"]).value_or(0), UINT16_MAX));
  const Tokens::Issued issued =
      TRY(call.services.token_access.issue(call.requester(), {.name = form["name"],
                                                              .description = form["description"],
                                                              .lifetime = lifetime,
                                                              .role = form["role"],
                                                              .workspaces = form["workspaces"]}));
  const Organization now = TRY(call.services.organizations.find(call.organization.name)).value_or(Organization());
  const Message described = TRY(describe_grants(call, grants_held_by(issued.token.identity, now)));
  return show(call, "token",
              {{"token", describe(issued.token, call.services.clock.now())},
               {"text", issued.text.expose()},
               {"grants", described.at("items")}});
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
  return report(call, "revoked", admin_path(call, "tokens"));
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
  return report(call, "readmitted", admin_path(call, "users"));
}

Result<Response> list_grants(Call& call) {
  const Message fields = describe_fields(
      call, {{.name = "subject",
              .label = "Who",
              .example = "user:NAME, group:NAME, team:NAME or ci:RULE",
              .is_required = true},
             {"role", "Role", "read", "choice", role_choices()},
             {.name = "workspaces", .label = "Workspaces", .example = "prod-* or project:NAME", .is_required = true}});
  // The newest first, so that a warning about it is seen.
  auto list = TRY(describe_grants(call, {std::from_range, call.organization.grants | std::views::reverse}));
  return show(call, "roles", {{"list", std::move(list)}, {"fields", fields}});
}

Result<Response> add_grant(Call& call) {
  net::Form form = posted(call);
  TRY(check_is_as_meant("subject", "", form["subject"]));
  const Grant wanted{form["subject"], form["role"], form["workspaces"]};
  if (const auto question = question_about_lowering(call, wanted, "roles")) return ask(call, *question);
  TRY(call.services.organizations.grant(call.caller, call.organization.name, wanted));
  const Organization now = TRY(call.services.organizations.find(call.organization.name)).value_or(Organization());
  const bool is_still_admin = Rights(call.caller.identity, now).everywhere() == Role::kAdmin;
  return report(call, "granted", is_still_admin ? admin_path(call, "roles") : "/app/" + call.organization.name);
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
  return report(call, "removed", admin_path(call, "roles"));
}

}  // namespace

std::vector<Route> access_pages() {
  std::vector<Route> tokens = form_routes("/admin/{org}/tokens", kOrganizationAdmin, list_tokens, create_token);
  tokens.front().rule = kMember;  // Anyone sees their own.
  return joined({tokens,
                 form_routes("/admin/{org}/tokens/{token}/revoke", kMember, ask_to_revoke_token, revoke_token),
                 {{"GET", "/admin/{org}/users", kOrganizationAdmin, list_all_users},
                  {"GET", "/admin/{org}/users/remove", kOrganizationAdmin, show_user},
                  {"POST", "/admin/{org}/users/remove", kOrganizationAdmin, show_user}},
                 form_routes("/admin/{org}/users/readmit", kOrganizationAdmin, ask_to_readmit, readmit),
                 form_routes("/admin/{org}/roles", kOrganizationAdmin, list_grants, add_grant),
                 form_routes("/admin/{org}/roles/remove", kOrganizationAdmin, ask_to_remove_grant, remove_grant)});
}

}  // namespace tfkeep::server::console
