// The `admin` commands for organizations, tokens, grants and CI rules.
#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"

namespace tfkeep::cli {
namespace {

using json::Message;

Result<int> whoami(const Admin& admin) {
  const Message me = TRY(admin.server.call("GET", "/api/tfkeep/v1/whoami"));
  if (admin.invocation.has("--json")) return print(json::to_indented_text(me));
  TRY(print(std::format("{}, with token {}\n", printable(me.value("name", "")), printable(me.value("token", "")))));
  return me.at("grants").empty() ? 0 : admin.list(me.at("grants"), {"organization", "subject", "role", "workspaces"});
}

Result<int> create_organization(const Admin& admin) {
  TRY(admin.server.call("POST", "/api/v2/organizations", {{"data", {{"attributes", {{"name", admin.text("NAME")}}}}}}));
  return admin.report(std::format("created the organization {}", admin.text("NAME")));
}

Result<int> list_organizations(const Admin& admin) {
  Message all = TRY(admin.all_pages("/api/v2/organizations"));
  for (Message& one : all) one = Message(one.at("attributes"));
  return admin.list(all, {"name"});
}

Result<> grant(const Admin& admin, const std::string& subject, const std::string& role, const std::string& workspaces) {
  TRY(admin.server.call("POST", admin.ours("grants"),
                        {{"subject", subject}, {"role", role}, {"workspaces", workspaces}}));
  TRY(admin.report(std::format("{} has the role {} in {}/{}", subject, role, admin.organization, workspaces)));
  if (subject.starts_with("group:") &&
      !TRY(admin.server.call("GET", "/api/tfkeep/v1/whoami")).value("server_has_oidc", true)) {
    admin.invocation.console().warning("nobody is in a group yet, because this server has no OIDC provider",
                                       "See --oidc-issuer in: tfkeep server --help");
  }
  return {};
}

// For --role and --workspaces.
Result<> grant_if_asked(const Admin& admin, const std::string& subject) {
  if (admin.invocation.has("--role") != admin.invocation.has("--workspaces")) {
    return fail(Code::kInvalid, "--role and --workspaces go together", "For every workspace: --workspaces '*'");
  }
  return admin.invocation.has("--role") ? grant(admin, subject, admin.text("--role"), admin.text("--workspaces"))
                                        : Result<>{};
}

void tell_roles(const Admin& admin, const Message& token) {
  Console& console = admin.invocation.console();
  const std::string name = token.value("name", "");
  if (const std::size_t count = token.value("grants_left_out", 0U); count > 0) {
    console.notice(std::format("this token leaves out {} that {} has besides", counted(count, "grant"), name),
                   "A later token without --role would get them. See them with: tfkeep admin grant list");
  }
  if (const auto others = token.value("namesakes", std::vector<std::string>()); !others.empty()) {
    console.warning(std::format("the other tokens of {} have this role too: {}", name, join_first(5, others, ", ")),
                    "It replaces any role that they had for the same pattern of workspaces.");
  }
  if (admin.invocation.has("--role") || admin.invocation.has("--operator") || !token.contains("grants")) return;
  for (const Message& one : token.at("grants")) {
    console.notice(std::format("{} already has the role {} in {}/{}, and so does this token", name,
                               one.value("role", ""), admin.organization, one.value("workspaces", "")));
  }
}

Result<int> create_token(const Admin& admin) {
  const Invocation& invocation = admin.invocation;
  const std::string name = admin.text("NAME").substr(admin.text("NAME").starts_with("user:") ? 5 : 0);
  Message body = {{"name", name}, {"description", invocation.value("--description").value_or("")}};
  TRY(admin.add_lifetime(body));
  if (invocation.has("--operator") && invocation.has("--role")) {
    return fail(Code::kInvalid, "--operator and --role contradict each other", "An operator has every role.");
  }
  TRY(grant_if_asked(admin, "user:" + name));
  if (invocation.has("--role"))
    body.update({{"role", admin.text("--role")}, {"workspaces", admin.text("--workspaces")}});
  const Message token = TRY(
      admin.server.call("POST", invocation.has("--operator") ? "/api/tfkeep/v1/tokens" : admin.ours("tokens"), body));
  tell_roles(admin, token);
  if (invocation.has("--json")) return print(json::to_indented_text(token));
  TRY(admin.report(std::format("token {} for {} expires at {}, and is shown only this once", token.value("id", ""),
                               token.value("name", ""), token.value("expires", ""))));
  return print(printable(token.value("token", "")) + '\n');
}

Result<int> list_tokens(const Admin& admin) {
  return admin.list(TRY(admin.server.call("GET", "/api/tfkeep/v1/tokens")),
                    {"id", "name", "organization", "status", "expires", "creator", "description"});
}

Result<int> revoke_token(const Admin& admin) {
  std::string id = admin.text("ID");
  if (id.starts_with("tfk_")) id = std::string(split(id, '_')[1]);  // A whole token, which must not go into a URL.
  TRY(admin.server.call("DELETE", "/api/tfkeep/v1/tokens/" + percent_encode(id)));
  return admin.report(std::format("revoked token {}", id));
}

Result<int> add_grant(const Admin& admin) {
  TRY(grant(admin, admin.text("SUBJECT"), admin.text("ROLE"), admin.text("WORKSPACES")));
  return 0;
}

Result<int> list_grants(const Admin& admin) {
  return admin.list(TRY(admin.server.call("GET", admin.ours("grants"))), {"subject", "role", "workspaces"});
}

Result<int> remove_grant(const Admin& admin) {
  TRY(admin.server.call("DELETE", admin.ours("grants"),
                        {{"subject", admin.text("SUBJECT")}, {"workspaces", admin.text("WORKSPACES")}}));
  return admin.report("removed the grant");
}

Result<int> add_rule(const Admin& admin) {
  Message rule = {{"name", admin.text("NAME")},
                  {"issuer", admin.text("--issuer")},
                  {"audience", admin.text("--audience")},
                  {"claims", Message::object()}};
  for (const std::string& claim : admin.invocation.values("--claim")) {
    const std::string name = claim.substr(0, claim.find('='));
    if (!claim.contains('=') || rule["claims"].contains(name)) {
      return fail(Code::kInvalid, std::format("--claim {} is not NAME=PATTERN, or repeats a name", claim),
                  "For a choice between values, add a rule for each.");
    }
    rule["claims"][name] = claim.substr(name.size() + 1);
  }
  TRY(admin.add_lifetime(rule));
  TRY(admin.server.call("POST", admin.ours("ci-rules"), rule));
  TRY(admin.report(std::format("a job that matches is now ci:{}", admin.text("NAME"))));
  TRY(grant_if_asked(admin, "ci:" + admin.text("NAME")));
  return 0;
}

Result<int> list_rules(const Admin& admin) {
  return admin.list(TRY(admin.server.call("GET", admin.ours("ci-rules"))), {"name", "issuer", "audience", "claims"});
}

Result<int> remove_rule(const Admin& admin) {
  TRY(admin.server.call("DELETE", admin.ours("ci-rules/" + percent_encode(admin.text("NAME")))));
  return admin.report("removed the rule and its grants");
}

}  // namespace

std::vector<Command> access_commands() {
  const Parameter role = {"--role", "also grant this role", "ROLE"};
  const Parameter workspaces = {"--workspaces", "in these workspaces; * stands for any text", "PATTERN"};
  const Parameter subject = operand("SUBJECT", "user:NAME, group:NAME, ci:RULE or workspace:NAME");
  const Parameter pattern = operand("WORKSPACES", "a name, with * for any text");
  return {
      admin_command<whoami>("whoami", "Show who your token stands for, and its grants", {json_switch()}),
      admin_command<create_organization>("org create", "Create an organization", {operand("NAME", "its name")}),
      admin_command<list_organizations>("org list", "List the organizations in which you have a role", {json_switch()}),
      admin_command<create_token>("token create", "Print a new token for user:NAME",
                                  {operand("NAME", "who it is for"),
                                   role,
                                   workspaces,
                                   {"--lifetime", "default: 90d", "TIME"},
                                   {"--description", "a note for the list", "TEXT"},
                                   {"--operator", "a token that may do anything on the server"},
                                   json_switch()}),
      admin_command<list_tokens>("token list", "List the tokens that you may revoke", {json_switch()}),
      admin_command<revoke_token>("token revoke", "Revoke a token, on every server at once", {operand("ID", "its id")}),
      admin_command<add_grant>("grant add", "Give a role in some workspaces",
                               {subject, operand("ROLE", "outputs, read, plan, write or admin"), pattern}),
      admin_command<list_grants>("grant list", "List who has which role", {json_switch()}),
      admin_command<remove_grant>("grant remove", "Take a grant away", {subject, pattern}),
      admin_command<add_rule>(
          "ci add", "Let CI jobs sign in with their OIDC tokens, as ci:NAME",
          {operand("NAME", "the rule's name"),
           {"--issuer", "the token's `iss`", "URL", Count::kRequired},
           {"--audience", "the token's `aud`", "TEXT", Count::kRequired},
           {"--claim", "a claim that must match; * stands for any text", "NAME=PATTERN", Count::kAny},
           {"--lifetime", "how long a job's token works after its first use (default: 3h)", "TIME"},
           role,
           workspaces}),
      admin_command<list_rules>("ci list", "List the CI rules", {json_switch()}),
      admin_command<remove_rule>("ci remove", "Remove a CI rule and its grants", {operand("NAME", "the rule's name")}),
  };
}

}  // namespace tfkeep::cli
