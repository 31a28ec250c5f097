// The `admin` commands for organizations, tokens, grants and CI rules.
#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"

namespace tfkeep::cli {
namespace {

Result<int> whoami(const Listing<>& admin) {
  const Message me = TRY(admin.call("GET", "/api/tfkeep/v1/whoami"));
  if (admin.as_json) return print(json::to_indented_text(me));
  TRY(print(std::format("{}, with token {}\n", printable(me.value("name", "")), printable(me.value("token", "")))));
  return me.at("grants").empty() ? 0 : admin.list(me.at("grants"), {"organization", "subject", "role", "workspaces"});
}

struct CreateOrganization : Admin {
  std::string name = required({"NAME", "its name"});
};

Result<int> create_organization(const CreateOrganization& admin) {
  TRY(admin.call("POST", "/api/v2/organizations", {{"data", {{"attributes", {{"name", admin.name}}}}}}));
  return admin.report(std::format("created the organization {}", admin.name));
}

Result<int> list_organizations(const Listing<>& admin) {
  Message all = TRY(admin.all_pages("/api/v2/organizations"));
  for (Message& one : all) one = {{"name", one.at("attributes").at("name")}};
  return admin.list(all, {"name"});
}

Result<> grant(const Admin& admin, const std::string& subject, const std::string& role, const std::string& workspaces) {
  TRY(admin.call("POST", admin.ours("grants"), {{"subject", subject}, {"role", role}, {"workspaces", workspaces}}));
  TRY(admin.report(std::format("{} has the role {} in {}/{}", subject, role, admin.organization, workspaces)));
  if (subject.starts_with("group:") &&
      !TRY(admin.call("GET", "/api/tfkeep/v1/whoami")).value("server_has_oidc", true)) {
    admin.console().warning("nobody is in a group yet, because this server has no OIDC provider",
                            "See --oidc-issuer in: tfkeep server --help");
  }
  return {};
}

struct Granting : Admin {
  std::optional<std::string> role = text({"--role", "also grant this role", "ROLE"});
  std::optional<std::string> workspaces =
      text({"--workspaces", "in these workspaces; * stands for any text", "PATTERN"});
};

// For --role and --workspaces.
Result<> grant_if_asked(const Granting& admin, const std::string& subject) {
  if (admin.role.has_value() != admin.workspaces.has_value()) {
    return fail(Code::kInvalid, "--role and --workspaces go together", "For every workspace: --workspaces '*'");
  }
  return admin.role ? grant(admin, subject, *admin.role, *admin.workspaces) : Result<>{};
}

struct CreateToken : Granting {
  std::string name = required({"NAME", "who it is for"});
  std::optional<Duration> lifetime = duration({"--lifetime", "default: 90d", "TIME"});
  std::optional<std::string> description = text({"--description", "a note for the list", "TEXT"});
  bool is_operator = flag({"--operator", "a token that may do anything on the server"});
  bool as_json = json_flag();
};

void tell_roles(const CreateToken& admin, const Message& token) {
  Console& console = admin.console();
  const std::string name = token.value("name", "");
  if (const std::size_t count = token.value("grants_left_out", 0U); count > 0) {
    console.notice(std::format("this token leaves out {} that {} has besides", counted(count, "grant"), name),
                   "A later token without --role would get them. See them with: tfkeep admin grant list");
  }
  if (const auto others = token.value("namesakes", std::vector<std::string>()); !others.empty()) {
    console.warning(std::format("the other tokens of {} have this role too: {}", name, join_first(5, others, ", ")),
                    "It replaces any role that they had for the same pattern of workspaces.");
  }
  if (admin.role || admin.is_operator || !token.contains("grants")) return;
  for (const Message& one : token.at("grants")) {
    console.notice(std::format("{} already has the role {} in {}/{}, and so does this token", name,
                               one.value("role", ""), admin.organization, one.value("workspaces", "")));
  }
}

Result<int> create_token(const CreateToken& admin) {
  const std::string name = admin.name.substr(admin.name.starts_with("user:") ? 5 : 0);
  Message body = {{"name", name}, {"description", admin.description.value_or("")}};
  if (admin.is_operator && admin.role) {
    return fail(Code::kInvalid, "--operator and --role contradict each other", "An operator has every role.");
  }
  TRY(grant_if_asked(admin, "user:" + name));
  if (admin.role) body.update({{"role", *admin.role}, {"workspaces", *admin.workspaces}});
  const Message token = TRY(admin.call("POST", admin.is_operator ? "/api/tfkeep/v1/tokens" : admin.ours("tokens"),
                                       with_lifetime(admin.lifetime, body)));
  tell_roles(admin, token);
  if (admin.as_json) return print(json::to_indented_text(token));
  TRY(admin.report(std::format("token {} for {} expires at {}, and is shown only this once", token.value("id", ""),
                               token.value("name", ""), token.value("expires", ""))));
  return print(printable(token.value("token", "")) + '\n');
}

Result<int> list_tokens(const Listing<>& admin) {
  return admin.list(TRY(admin.call("GET", "/api/tfkeep/v1/tokens")),
                    {"id", "name", "organization", "status", "expires", "creator", "description"});
}

struct RevokeToken : Admin {
  std::string id = required({"ID", "its id"});
};

Result<int> revoke_token(const RevokeToken& admin) {
  std::string id = admin.id;
  if (id.starts_with("tfk_")) id = std::string(split(id, '_')[1]);  // A whole token, which must not go into a URL.
  TRY(admin.call("DELETE", "/api/tfkeep/v1/tokens/" + percent_encode(id)));
  return admin.report(std::format("revoked token {}", id));
}

struct AddGrant : Admin {
  std::string subject = required({"SUBJECT", "user:NAME, group:NAME, team:NAME, ci:RULE or workspace:NAME"});
  std::string role = required({"ROLE", "outputs, read, plan, write or admin; in a project, also maintain"});
  std::string workspaces = required({"WORKSPACES", "a name, with * for any text; or project:NAME"});
};

Result<int> add_grant(const AddGrant& admin) {
  TRY(grant(admin, admin.subject, admin.role, admin.workspaces));
  return 0;
}

Result<int> list_grants(const Listing<>& admin) {
  return admin.list(TRY(admin.call("GET", admin.ours("grants"))), {"subject", "role", "workspaces"});
}

struct RemoveGrant : Admin {
  std::string subject = required({"SUBJECT", "user:NAME, group:NAME, team:NAME, ci:RULE or workspace:NAME"});
  std::string workspaces = required({"WORKSPACES", "a name, with * for any text; or project:NAME"});
};

Result<int> remove_grant(const RemoveGrant& admin) {
  TRY(admin.call("DELETE", admin.ours("grants"), {{"subject", admin.subject}, {"workspaces", admin.workspaces}}));
  return admin.report("removed the grant");
}

struct AddRule : Granting {
  std::string name = required({"NAME", "the rule's name"});
  std::string issuer = required({"--issuer", "the token's `iss`", "URL"});
  std::string audience = required({"--audience", "the token's `aud`", "TEXT"});
  std::vector<std::string> claim = texts({"--claim", "a claim that must match; * stands for any text", "NAME=PATTERN"});
  std::optional<Duration> lifetime =
      duration({"--lifetime", "how long a job's token works after its first use (default: 3h)", "TIME"});
};

Result<int> add_rule(const AddRule& admin) {
  Message rule = {
      {"name", admin.name}, {"issuer", admin.issuer}, {"audience", admin.audience}, {"claims", Message::object()}};
  for (const std::string& claim : admin.claim) {
    const std::string name = claim.substr(0, claim.find('='));
    if (!claim.contains('=') || rule["claims"].contains(name)) {
      return fail(Code::kInvalid, std::format("--claim {} is not NAME=PATTERN, or repeats a name", claim),
                  "For a choice between values, add a rule for each.");
    }
    rule["claims"][name] = claim.substr(name.size() + 1);
  }
  TRY(admin.call("POST", admin.ours("ci-rules"), with_lifetime(admin.lifetime, rule)));
  TRY(admin.report(std::format("a job that matches is now ci:{}", admin.name)));
  TRY(grant_if_asked(admin, "ci:" + admin.name));
  return 0;
}

Result<int> list_rules(const Listing<>& admin) {
  return admin.list(TRY(admin.call("GET", admin.ours("ci-rules"))), {"name", "issuer", "audience", "claims"});
}

struct RemoveRule : Admin {
  std::string name = required({"NAME", "the rule's name"});
};

Result<int> remove_rule(const RemoveRule& admin) {
  TRY(admin.call("DELETE", admin.ours("ci-rules/" + percent_encode(admin.name))));
  return admin.report("removed the rule and its grants");
}

}  // namespace

std::vector<Command> access_commands() {
  return {
      admin_command("whoami", "Show who your token stands for, and its grants", whoami),
      admin_command("org create", "Create an organization", create_organization),
      admin_command("org list", "List the organizations in which you have a role", list_organizations),
      admin_command("token create", "Print a new token for user:NAME", create_token),
      admin_command("token list", "List the tokens that you may revoke", list_tokens),
      admin_command("token revoke", "Revoke a token, on every server at once", revoke_token),
      admin_command("grant add", "Give a role in some workspaces", add_grant),
      admin_command("grant list", "List who has which role", list_grants),
      admin_command("grant remove", "Take a grant away", remove_grant),
      admin_command("ci add", "Let CI jobs sign in with their OIDC tokens, as ci:NAME", add_rule),
      admin_command("ci list", "List the CI rules", list_rules),
      admin_command("ci remove", "Remove a CI rule and its grants", remove_rule),
  };
}

}  // namespace tfkeep::cli
