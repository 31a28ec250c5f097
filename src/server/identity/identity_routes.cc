// Workload identity: the OIDC documents, the tokens of jobs, and the keys.

#include "server/identity/identity_routes.h"

#include <algorithm>
#include <format>

#include "crypto/digest.h"

namespace tfkeep::server {
namespace {

Result<> check_has_issuer(const IdentityOptions& options) {
  if (!options.issuer.empty()) return {};
  return fail(Code::kInvalid, "the server has no URL to issue workload identity tokens under",
              "Its operator must start it with --url, or with --identity-issuer.");
}

Message configuration_of(const std::string& issuer) {
  return {{"issuer", issuer},
          {"jwks_uri", issuer + "/.well-known/jwks"},
          {"response_types_supported", {"id_token"}},
          {"subject_types_supported", {"public"}},
          {"id_token_signing_alg_values_supported", {"RS256"}},
          {"scopes_supported", {"openid"}},
          {"claims_supported",
           {"sub", "aud", "exp", "iat", "iss", "jti", "nbf", "terraform_organization_id", "terraform_organization_name",
            "terraform_project_id", "terraform_project_name", "terraform_workspace_id", "terraform_workspace_name",
            "terraform_full_workspace", "terraform_run_id", "terraform_run_phase"}}};
}

Message key_set_of(const std::vector<SigningKey>& keys) {
  Message all = Message::array();
  for (const SigningKey& key : keys)
    all.push_back(
        {{"kty", "RSA"}, {"use", "sig"}, {"alg", "RS256"}, {"kid", key.id}, {"n", key.modulus}, {"e", key.exponent}});
  return {{"keys", std::move(all)}};
}

Result<Response> show_oidc_configuration(Call& call) {
  TRY(check_has_issuer(call.services.options.identity));
  return json_response(configuration_of(call.services.options.identity.issuer));
}

Result<Response> show_key_set(SigningKeys& keys, Call& call) {
  TRY(check_has_issuer(call.services.options.identity));
  return json_response(key_set_of(TRY(keys.list())));
}

// The phase and the audiences come from the job's own token, so a plan cannot get what is meant for an apply.
Result<Response> issue_tokens(SigningKeys& keys, Call& call) {
  const auto& job = std::get<JobToken>(call.principal);
  const IdentityOptions& options = call.services.options.identity;
  const Workspace& workspace = call.access.workspace;
  TRY(check_has_issuer(options));
  TRY(call.services.jobs.check_at_work(job));
  const Organization organization =
      TRY(call.services.organizations.find(workspace.organization)).value_or(Organization());
  const Project project = TRY(organization.project(workspace.project_id()));
  const std::string place =
      std::format("organization:{}:project:{}:workspace:{}", organization.name, project.name, workspace.name);
  const std::int64_t now = call.services.clock.now().time_since_epoch() / 1s;
  api::WorkloadTokens tokens{.lifetime_seconds = options.lifetime / 1s};
  Message claims = {{"iss", options.issuer},
                    {"sub", std::format("{}:run_phase:{}", place, job.phase)},
                    {"iat", now},
                    {"nbf", now - 5},  // A cloud's clock may be a little behind.
                    {"exp", now + tokens.lifetime_seconds},
                    {"terraform_organization_id", "org-" + mark_of_organization(organization.name)},
                    {"terraform_organization_name", organization.name},
                    {"terraform_project_id", project.id},
                    {"terraform_project_name", project.name},
                    {"terraform_workspace_id", workspace.id()},
                    {"terraform_workspace_name", workspace.name},
                    {"terraform_full_workspace", place},
                    {"terraform_run_id", job.run},
                    {"terraform_run_phase", job.phase}};
  Message issued = Message::object();
  for (const std::string& audience : job.audiences) {
    claims.update({{"aud", audience}, {"jti", crypto::random_hex(16)}});
    tokens.by_audience[audience] = TRY(keys.sign(claims));
    issued[audience] = claims.at("jti");
  }
  TRY(call.services.audit.require(
      call.caller, call.access.event("identity.issue", {{"subject", claims.at("sub")}, {"tokens", issued}})));
  return json_response(tokens);
}

Result<Response> show_issuer(SigningKeys& keys, Call& call) {
  return json_response(TRY(describe_issuer(keys, call.services.options.identity)));
}

// By their paths below the issuer's URL.
Result<Response> export_documents(SigningKeys& keys, Call& call) {
  const IdentityOptions& options = call.services.options.identity;
  TRY(check_has_issuer(options));
  const Message key_set = key_set_of(TRY(keys.export_all(call.caller)));
  return json_response(
      {{".well-known/openid-configuration", configuration_of(options.issuer)}, {".well-known/jwks", key_set}});
}

Result<Response> rotate_signing_keys(SigningKeys& keys, Call& call) {
  TRY(check_has_issuer(call.services.options.identity));
  TRY(keys.rotate(call.caller, call.body().value("discard", false)));
  return show_issuer(keys, call);
}

}  // namespace

Result<Message> describe_issuer(SigningKeys& keys, const IdentityOptions& options) {
  TRY(check_has_issuer(options));
  Message all = Message::array();
  for (const SigningKey& key : TRY(keys.list()))
    all.push_back({{"id", key.id}, {"status", key.status}, {"since", key.since}, {"exported", key.is_exported}});
  return Message{{"issuer", options.issuer},
                 {"needs_export", options.is_elsewhere &&
                                      std::ranges::contains(
                                          all, false, [](const Message& key) { return key.value("exported", false); })},
                 {"lifetime_seconds", options.lifetime / 1s},
                 {"keys", all}};
}

void mount_identity(Mount& mount) {
  Services& services = mount.services;
  auto& keys = mount.own<SigningKeys>(mount.storage.encrypted_lists, services.audit, services.clock);
  mount.add_sweep("rotating the keys of workload identity",
                  [&] { return keys.rotate_if_due(services.options.identity.is_elsewhere); });
  const auto to = [&](auto serve) { return std::bind_front(serve, std::ref(keys)); };
  mount.add_pages(identity_pages(keys));
  mount.add_routes({
      {"GET", "/.well-known/openid-configuration", kAnyone, show_oidc_configuration},
      {"GET", "/.well-known/jwks", kAnyone, to(show_key_set)},
      {"POST", "/api/tfkeep/v1/job/identity", {AccessRule::Scope::kJob, Role::kRead}, to(issue_tokens)},
      {"GET", "/api/tfkeep/v1/identity", kSignedIn, to(show_issuer)},
      {"POST", "/api/tfkeep/v1/identity/export", kOperator, to(export_documents)},
      {"POST", "/api/tfkeep/v1/identity/rotate", kOperator, to(rotate_signing_keys)},
  });
}

}  // namespace tfkeep::server
