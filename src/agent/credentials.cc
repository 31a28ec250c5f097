#include "agent/credentials.h"

#include <format>

#include "crypto/digest.h"

namespace tfkeep::agent {
namespace {

std::string file_name_for(const api::WorkloadIdentity& identity, std::string_view what) {
  return std::format("{}-{}-{}", identity.service, identity.tag, what);
}

std::string token_name_for(std::string_view audience) { return "token-" + crypto::sha256_hex(audience).substr(0, 16); }

}  // namespace

Result<std::string> Credentials::put(const std::string& name, std::string_view contents) {
  os::MemoryFile file = TRY(os::MemoryFile::create(contents));
  std::error_code error;
  std::filesystem::create_symlink(file.path(), folder_ / "next", error);
  if (!error) std::filesystem::rename(folder_ / "next", folder_ / name, error);
  if (error) return fail(Code::kFailed, std::format("cannot link {}: {}", (folder_ / name).string(), error.message()));
  if (const auto old = files_.find(name); old != files_.end()) replaced_.insert_or_assign(name, std::move(old->second));
  files_.insert_or_assign(name, std::move(file));
  return (folder_ / name).string();
}

std::string Credentials::token_file_of(const api::WorkloadIdentity& identity) const {
  return folder_ / token_name_for(identity.audience);
}

Result<> Credentials::fetch_tokens(const Result<std::string>& answer) {
  tokens_ = TRY(json::decode_as<api::WorkloadTokens>(TRY(answer), "the server's answer"));
  for (const auto& [audience, token] : tokens_.by_audience) {
    mask_(token);
    mask_(std::string_view(token).substr(token.rfind('.') + 1));  // The rest can be guessed.
    TRY(put(token_name_for(audience), token));
  }
  renew_at_ = transport_.clock->steady_now() + Duration(tokens_.lifetime_seconds * 500);
  return {};
}

Result<Message> Credentials::provide_aws(const api::WorkloadIdentity& identity, Variables& variables) {
  const std::string session = "terraform-" + job_.offer.run;
  variables = {{"AWS_ROLE_ARN", identity.role},
               {"AWS_ROLE_SESSION_NAME", session},
               {"AWS_WEB_IDENTITY_TOKEN_FILE", token_file_of(identity)}};
  const std::string file =
      TRY(put(file_name_for(identity, "config"),
              std::format("[default]\nrole_arn = {}\nrole_session_name = {}\nweb_identity_token_file = {}\n",
                          identity.role, session, token_file_of(identity))));
  return Message{{"shared_config_file", file}};
}

Result<Message> Credentials::provide_azure(const api::WorkloadIdentity& identity, Variables& variables) {
  variables = {{"ARM_USE_OIDC", "true"},
               {"ARM_CLIENT_ID", identity.role},
               {"ARM_OIDC_TOKEN_FILE_PATH", token_file_of(identity)}};
  const std::string file = TRY(put(file_name_for(identity, "client-id"), identity.role));
  return Message{{"client_id_file_path", file}, {"oidc_token_file_path", token_file_of(identity)}};
}

Result<Message> Credentials::provide_gcp(const api::WorkloadIdentity& identity, Variables& variables) {
  Message account = {{"type", "external_account"},
                     {"audience", "//iam.googleapis.com/" + identity.settings.at("WORKLOAD_PROVIDER_NAME")},
                     {"subject_token_type", "urn:ietf:params:oauth:token-type:jwt"},
                     {"token_url", "https://sts.googleapis.com/v1/token"},
                     {"credential_source", {{"file", token_file_of(identity)}}}};
  if (!identity.role.empty()) {
    account["service_account_impersonation_url"] =
        std::format("https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/{}:generateAccessToken",
                    percent_encode(identity.role, "@"));
  }
  const std::string file = TRY(put(file_name_for(identity, "credentials.json"), json::to_text(account)));
  variables = {{"GOOGLE_APPLICATION_CREDENTIALS", file}};
  return Message{{"credentials", file}};
}

Result<Message> Credentials::provide_vault(const api::WorkloadIdentity& identity, Variables& variables) {
  const auto& settings = identity.settings;
  const std::string authority =
      settings.at("CACERT").empty() ? "" : TRY(put(file_name_for(identity, "ca.pem"), settings.at("CACERT")));
  VaultSession& session = *sessions_.emplace_back(
      std::make_unique<VaultSession>(identity, authority.empty() ? authorities_.string() : authority, transport_));
  TRY(session.log_in(tokens_.by_audience[identity.audience]));
  mask_(session.token());
  variables = {{"VAULT_ADDR", settings.at("ADDR")}, {"VAULT_TOKEN", std::string(session.token())}};
  if (!settings.at("NAMESPACE").empty()) variables["VAULT_NAMESPACE"] = settings.at("NAMESPACE");
  if (!authority.empty()) variables["VAULT_CACERT"] = authority;
  const std::string file = TRY(put(file_name_for(identity, "token"), session.token()));
  return Message{{"token_filename", file},
                 {"address", settings.at("ADDR")},
                 {"namespace", settings.at("NAMESPACE")},
                 {"ca_cert_file", authority}};
}

Result<Message> Credentials::provide_one(const api::WorkloadIdentity& identity, Variables& variables) {
  if (identity.service == "aws") return provide_aws(identity, variables);
  if (identity.service == "azure") return provide_azure(identity, variables);
  if (identity.service == "gcp") return provide_gcp(identity, variables);
  if (identity.service == "vault") return provide_vault(identity, variables);
  return fail(Code::kInvalid, std::format("this agent cannot sign in to {}", identity.service), "Upgrade it.");
}

Result<> Credentials::provide(Environment& environment, const Link::GivesUp& gives_up) {
  if (job_.identities.empty()) return {};
  TRY(make_directories(folder_));
  TRY(fetch_tokens(link_.call_with_retry("POST", "job/identity", "", gives_up)));
  authorities_ = environment.get("VAULT_CACERT").value_or(environment.get("SSL_CERT_FILE").value_or(""));
  std::map<std::string, Message> inputs;  // By service.
  for (const api::WorkloadIdentity& identity : job_.identities) {
    if (identity.service.empty()) {
      const std::string suffix = identity.tag.empty() ? "" : '_' + identity.tag;
      environment.set("TFC_WORKLOAD_IDENTITY_TOKEN" + suffix, tokens_.by_audience[identity.audience]);
      environment.set("TFKEEP_IDENTITY_TOKEN_FILE" + suffix, token_file_of(identity));
      continue;
    }
    Variables variables;
    Message& input = inputs.try_emplace(identity.service, Message{{"default", nullptr}, {"aliases", Message::object()}})
                         .first->second;
    const Message provided = TRY(provide_one(identity, variables));
    (identity.tag.empty() ? input["default"] : input["aliases"][identity.tag]) = provided;
    // As in HCP Terraform, several configurations must each be named. Variables would win over the others' files.
    const bool is_only = std::ranges::count(job_.identities, identity.service, &api::WorkloadIdentity::service) == 1;
    if (!identity.tag.empty()) continue;
    for (const std::string& rival : api::rival_credentials_of(identity.service)) environment.unset(rival);
    for (auto& [name, value] : is_only ? variables : Variables()) environment.set(name, std::move(value));
  }
  for (const auto& [service, input] : inputs)
    environment.set(std::format("TF_VAR_tfc_{}_dynamic_credentials", service), json::to_text(input));
  return {};
}

Result<> Credentials::keep_fresh() {
  Clock& clock = *transport_.clock;
  for (const std::unique_ptr<VaultSession>& session : sessions_) TRY(session->keep_fresh());
  if (clock.steady_now() < renew_at_) return {};
  const SteadyTime deadline = clock.steady_now() + 5s;
  Result<> renewed =
      fetch_tokens(link_.attempt("POST", "job/identity", "", [&] { return clock.steady_now() > deadline; }));
  if (!renewed) renew_at_ = clock.steady_now() + std::min<Duration>(30s, Duration(tokens_.lifetime_seconds * 100));
  return renewed;
}

}  // namespace tfkeep::agent
