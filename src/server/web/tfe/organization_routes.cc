// The TFE API: the account, organizations, and the features that a server does not have.

#include <algorithm>

#include "server/web/tfe/answers.h"
#include "server/web/tfe/requests.h"

namespace tfkeep::server {
namespace {

namespace tfe = backend::tfe;

Result<Response> ping(Call& /*call*/) { return tfe::ping(); }

Result<Response> account(Call& call) {
  return tfe::document(
      tfe::resource("users", "user-" + call.caller.token_id, {{"username", call.caller.identity.name}}));
}

Result<Response> list_organizations(Call& call) {
  std::vector<Organization> all = TRY(call.services.organizations.open_to(call.caller.identity));
  std::erase_if(all, [&](const Organization& one) { return !is_asked_for(call, one.name); });
  return page_of(call.request, all.size(), [&](std::size_t at) { return describe_organization(all[at]); });
}

Result<Response> show_organization(Call& call) {
  Included included;
  if (includes(call, "default-project") || includes(call, "default_project"))
    included.add(describe_project(call, TRY(call.organization.project(default_project_of(call.organization.name)))));
  return tfe::document(describe_organization(call.organization), 200, included.beside());
}

Result<Response> create_organization(Call& call) {
  const Message given =
      TRY(accepted_data(call, {"name,email", "", describe_organization({}).at("attributes")})).at("attributes");
  const Organization created =
      TRY(call.services.organizations.create(call.caller, given.at("name"), given.value("email", "")));
  return tfe::document(describe_organization(created), 201);
}

// The tfe provider sends this after each creation.
Result<Response> change_organization(Call& call) {
  TRY(accepted_data(call, {.defaults = describe_organization(call.organization).at("attributes")}));
  return show_organization(call);
}

Result<Response> entitlements(Call& call) {
  return tfe::entitlements(call.organization.name, {"operations", "agents", "teams", "private-module-registry"});
}

// go-tfe drops the text of a 404, and so would give no reason.
Route refused(std::string_view method, std::string_view pattern, std::string_view feature) {
  return {method, pattern, kSignedIn,
          [feature](Call&) -> Result<Response> { return fail_unsupported("the feature", feature); }};
}

}  // namespace

Message describe_organization(const Organization& organization) {
  return tfe::resource("organizations", organization.name,
                       {{"name", organization.name},
                        {"email", organization.email},
                        {"external-id", "org-" + mark_of_organization(organization.name)},
                        // These are HCP Terraform's defaults, which the tfe provider sends and expects back.
                        {"collaborator-auth-policy", "password"},
                        {"speculative-plan-management-enabled", true},
                        {"user-tokens-enabled", true}},
                       {{"default-project", tfe::link("projects", default_project_of(organization.name))}});
}

std::vector<Route> organization_routes() {
  return {
      {"GET", "/api/v2/ping", kAnyone, ping},
      {"GET", "/api/v2/account/details", kSignedIn, account},
      {"GET", "/api/v2/organizations", kSignedIn, list_organizations, {.filters = "q"}},
      {"POST", "/api/v2/organizations", kOperator, create_organization},
      {"GET",
       "/api/v2/organizations/{org}",
       kMemberOrRun,
       show_organization,
       {.includes = "default-project,default_project"}},
      {"PATCH", "/api/v2/organizations/{org}", kOrganizationAdmin, change_organization},
      {"GET", "/api/v2/organizations/{org}/entitlement-set", kMemberOrRun, entitlements},
      refused("DELETE", "/api/v2/organizations/{org}", "deleting an organization"),
      refused("GET", "/api/v2/organizations/{org}/runs", "listing an organization's runs"),
      refused("GET", "/api/v2/workspaces/{workspace}/configuration-versions", "listing configuration-versions"),
      refused("POST", "/api/v2/organizations/{org}/oauth-clients", "oauth-clients"),
      refused("POST", "/api/v2/organizations/{org}/registry-modules/vcs", "vcs-repo"),
      refused("POST", "/api/v2/organizations/{org}/policies", "policies"),
      refused("POST", "/api/v2/organizations/{org}/policy-sets", "policy-sets"),
      refused("POST", "/api/v2/organizations/{org}/tasks", "run-tasks"),
      refused("POST", "/api/v2/organizations/{org}/ssh-keys", "ssh-keys"),
      refused("POST", "/api/v2/organizations/{org}/registry-providers", "registry-providers"),
      refused("POST", "/api/v2/organizations/{org}/authentication-token", "organization-tokens"),
      refused("POST", "/api/v2/teams/{team}/authentication-token", "team-tokens"),
      refused("POST", "/api/v2/teams/{team}/authentication-tokens", "team-tokens"),
  };
}

}  // namespace tfkeep::server
