#include "protocol/api/workload_identity.h"

#include <algorithm>
#include <array>
#include <format>

#include "base/text.h"
#include "crypto/encoding.h"
#include "protocol/api/client.h"

namespace tfkeep::api {
namespace {

using Variables = std::map<std::string, std::string>;

constexpr std::size_t kMostIdentities = 50;

struct Service {
  std::string_view name;
  std::string_view role;  // What follows RUN_, PLAN_ or APPLY_.
  std::string_view audience;
  std::string_view rivals;
};

constexpr auto kServices = std::to_array<Service>({
    {"aws", "ROLE_ARN", "aws.workload.identity",
     "AWS_ACCESS_KEY_ID,AWS_SECRET_ACCESS_KEY,AWS_SESSION_TOKEN,AWS_PROFILE,AWS_DEFAULT_PROFILE,AWS_ROLE_ARN,"
     "AWS_WEB_IDENTITY_TOKEN_FILE"},
    {"azure", "CLIENT_ID", "api://AzureADTokenExchange",
     "ARM_CLIENT_ID,ARM_CLIENT_SECRET,ARM_CLIENT_CERTIFICATE,ARM_CLIENT_CERTIFICATE_PATH,ARM_OIDC_TOKEN"},
    {"gcp", "SERVICE_ACCOUNT_EMAIL", "",
     "GOOGLE_CREDENTIALS,GOOGLE_APPLICATION_CREDENTIALS,GOOGLE_CLOUD_KEYFILE_JSON,GCLOUD_KEYFILE_JSON,"
     "GOOGLE_OAUTH_ACCESS_TOKEN"},
    {"vault", "ROLE", "vault.workload.identity", "VAULT_TOKEN"},
});

// The tag that `name` has after `stem`. None if it is another variable.
std::optional<std::string> tag_after(std::string_view stem, std::string_view name) {
  if (!take(name, stem) || (!name.empty() && !take(name, "_"))) return std::nullopt;
  return std::string(name);
}

Result<bool> is_switched_on(const std::string& name, std::string_view value) {
  const std::string word = to_lower(trim(value));
  if (word == "true" || word == "1") return true;
  if (word == "false" || word == "0" || word.empty()) return false;
  return fail(Code::kInvalid, std::format("{} must be true or false", name));
}

// The settings of one service under one tag.
class Configuration {
 public:
  Configuration(const Variables& variables, const Service& service, std::string tag)
      : variables_(variables), service_(to_upper(service.name)), tag_(std::move(tag)) {}

  std::string name_of(std::string_view setting) const {
    return std::format("TFC_{}_{}{}{}", service_, setting, tag_.empty() ? "" : "_", tag_);
  }

  // The first of `settings` that is set. Any of its own comes before any that all tags share.
  std::string get(const std::vector<std::string>& settings) const {
    for (const bool is_shared : {false, true}) {
      for (const std::string& one : settings) {
        const auto found = variables_.find(is_shared ? std::format("TFC_DEFAULT_{}_{}", service_, one) : name_of(one));
        if (found != variables_.end() && !trim(found->second).empty()) return std::string(trim(found->second));
      }
    }
    return "";
  }

  // It goes into files and URLs, so it must be one line.
  Result<std::string> need(const std::vector<std::string>& settings) const {
    std::string value = get(settings);
    if (!value.empty() && printable(value) == value) return value;
    return fail(
        Code::kInvalid,
        std::format("{} is true, so {} must be set, on one line", name_of("PROVIDER_AUTH"), name_of(settings.back())),
        settings.size() > 1 ? std::format("{} would also do for this phase.", name_of(settings.front())) : "");
  }

 private:
  const Variables& variables_;
  std::string service_;
  std::string tag_;
};

Result<> add_gcp_settings(const Configuration& given, WorkloadIdentity& identity) {
  std::string& provider = identity.settings["WORKLOAD_PROVIDER_NAME"];
  if (given.get({"WORKLOAD_PROVIDER_NAME"}).empty() && !given.get({"PROJECT_NUMBER"}).empty()) {
    provider = "projects/" + TRY(given.need({"PROJECT_NUMBER"}));
    provider += "/locations/global/workloadIdentityPools/" + TRY(given.need({"WORKLOAD_POOL_ID"}));
    provider += "/providers/" + TRY(given.need({"WORKLOAD_PROVIDER_ID"}));
  } else {
    provider = TRY(given.need({"WORKLOAD_PROVIDER_NAME"}));
  }
  if (identity.audience.empty()) identity.audience = "//iam.googleapis.com/" + provider;
  return {};
}

Result<> add_vault_settings(const Configuration& given, WorkloadIdentity& identity) {
  const Result<std::string> address = canonical_address(TRY(given.need({"ADDR"})), /*allows_plain_http=*/true);
  if (!address) return fail(Code::kInvalid, given.name_of("ADDR") + " must be https://HOST:PORT, with no path");
  identity.settings = {{"ADDR", *address}, {"AUTH_PATH", "jwt"}, {"NAMESPACE", ""}};
  for (const char* name : {"AUTH_PATH", "NAMESPACE"}) {
    if (!given.get({name}).empty()) identity.settings[name] = TRY(given.need({name}));
  }
  std::string encoded = given.get({"ENCODED_CACERT"});
  std::erase_if(encoded, [](char c) { return c == '\n' || c == '\r'; });  // `base64` wraps its lines.
  const std::optional<std::string> certificate = crypto::from_base64(encoded);
  if (!certificate) return fail(Code::kInvalid, given.name_of("ENCODED_CACERT") + " is not base64");
  identity.settings["CACERT"] = *certificate;
  return {};
}

Result<WorkloadIdentity> identity_for(const Variables& variables, const Service& service, const std::string& tag,
                                      std::string_view phase) {
  const Configuration given(variables, service, tag);
  WorkloadIdentity identity{
      .service = std::string(service.name), .tag = tag, .audience = given.get({"WORKLOAD_IDENTITY_AUDIENCE"})};
  if (identity.audience.empty()) identity.audience = service.audience;
  if (service.name != "gcp" || given.get({"PRINCIPAL_TYPE"}) != "workload_pool") {
    identity.role =
        TRY(given.need({std::format("{}_{}", to_upper(phase), service.role), std::format("RUN_{}", service.role)}));
  }
  if (service.name == "gcp") TRY(add_gcp_settings(given, identity));
  if (service.name == "vault") TRY(add_vault_settings(given, identity));
  for (const std::string& rival : rival_credentials_of(service.name)) {
    if (!tag.empty() || !variables.contains(rival) || variables.at(rival).empty()) continue;
    return fail(Code::kInvalid,
                std::format("{} would be used in place of what {} asks for", rival, given.name_of("PROVIDER_AUTH")),
                "Remove one of the two, from the workspace or from its variable set.");
  }
  return identity;
}

Result<> check_is_supported(const std::string& name, std::string_view value) {
  const bool is_unsupported = matches("TFC_VAULT_BACKED_*_AUTH*", name) || matches("TFC_HCP_*_AUTH*", name) ||
                              name.starts_with("TFC_KUBERNETES_PROVIDER_AUTH");
  if (!is_unsupported || !is_switched_on(name, value).value_or(false)) return {};
  return fail(Code::kInvalid, std::format("{} is not supported", name),
              "Set TFC_WORKLOAD_IDENTITY_AUDIENCE, and give the provider the token itself.");
}

}  // namespace

std::vector<std::string> rival_credentials_of(std::string_view service) {
  const auto* const found = std::ranges::find(kServices, service, &Service::name);
  return comma_separated(found == kServices.end() ? "" : found->rivals);
}

Result<std::vector<WorkloadIdentity>> workload_identities_in(const Variables& environment, std::string_view phase) {
  std::vector<WorkloadIdentity> identities;
  for (const auto& [name, value] : environment) {
    TRY(check_is_supported(name, value));
    if (const auto tag = tag_after("TFC_WORKLOAD_IDENTITY_AUDIENCE", name); tag && !trim(value).empty())
      identities.push_back({.tag = *tag, .audience = std::string(trim(value))});
    for (const Service& service : kServices) {
      const auto tag = tag_after(std::format("TFC_{}_PROVIDER_AUTH", to_upper(service.name)), name);
      if (tag && TRY(is_switched_on(name, value)))
        identities.push_back(TRY(identity_for(environment, service, *tag, phase)));
    }
  }
  const auto is_too_long = [](const WorkloadIdentity& one) { return one.audience.size() > 256; };
  if (identities.size() <= kMostIdentities && std::ranges::none_of(identities, is_too_long)) return identities;
  return fail(Code::kInvalid,
              "a workspace may have 50 workload identities, each with an audience of 256 bytes at most");
}

}  // namespace tfkeep::api
