#include "cloud/aws/chain.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>

#include "base/text.h"
#include "cloud/aws/xml.h"

namespace tfkeep::aws {
namespace {

constexpr int kMaxRoleChain = 10;

using Form = std::map<std::string, std::optional<std::string>>;

Result<Credentials> from(std::string_view source, Result<Credentials> credentials, std::string hint = {}) {
  if (credentials) return credentials;
  Error error = credentials.error();
  error.code = error.code == Code::kUnavailable ? error.code : Code::kFailed;
  if (error.hint.empty()) error.hint = std::move(hint);
  return fail(std::format("cannot get AWS credentials from {}", source), error);
}

Result<Credentials> fixed(std::string key_id, std::optional<std::string> secret, std::optional<std::string> token) {
  if (!secret) return fail(Code::kInvalid, "there is an access key id, but no secret access key");
  return Credentials{.key_id = std::move(key_id),
                     .secret = Secret(*std::move(secret)),
                     .token = Secret(std::move(token).value_or(""))};
}

// AWS's runtime has these calls too, but can make them only to port 443, and so not to a custom endpoint.
Result<Credentials> ask_sts(const Caller& caller, const Form& form, const Credentials* source) {
  std::string body = "Version=2011-06-15";
  for (const auto& [name, value] : form) {
    if (value) body += std::format("&{}={}", name, percent_encode(*value));
  }
  const net::Call call{.method = "POST",
                       .url = caller.endpoint("sts", "sts", caller.region().value_or("us-east-1")) + "/",
                       .headers = {{"content-type", "application/x-www-form-urlencoded"}},
                       .body = body};
  const Reply reply = TRY(caller.send("sts", call, source));
  if (!reply.error.empty()) return fail_refused(*form.at("RoleArn"), reply, "Check whom the role trusts.");
  const Xml xml(reply.response.body);
  if (!xml.has("AccessKeyId")) return fail(Code::kFailed, "STS sent no credentials");
  Credentials credentials =
      TRY(fixed(xml.first("AccessKeyId"), xml.first("SecretAccessKey"), xml.first("SessionToken")));
  credentials.expires = parse_time(xml.first("Expiration"));
  return credentials;
}

Result<Credentials> web_identity(const Caller& caller, const Path& token_file, std::optional<std::string> role,
                                 const std::optional<std::string>& session) {
  if (!role) return fail(Code::kInvalid, "no role is named", "Set AWS_ROLE_ARN.");
  const Secret token(TRY(read_text_file(token_file)));
  return ask_sts(caller,
                 {{"Action", "AssumeRoleWithWebIdentity"},
                  {"RoleArn", std::move(role)},
                  {"RoleSessionName", session.value_or("tfkeep")},
                  {"WebIdentityToken", std::string(trim(token.expose()))}},
                 nullptr);
}

Result<Credentials> from_variables(const Environment& environment) {
  const std::optional<std::string> key_id = environment.get("AWS_ACCESS_KEY_ID");
  if (!key_id) return fail(Code::kInvalid, "AWS_ACCESS_KEY_ID is not set");
  return fixed(*key_id, environment.get("AWS_SECRET_ACCESS_KEY"), environment.get("AWS_SESSION_TOKEN"));
}

Result<Credentials> from_instance(const Caller& caller) {
  if (to_lower(caller.environment().get("AWS_EC2_METADATA_DISABLED").value_or("")) == "true") {
    return fail(Code::kFailed, "instance metadata is disabled");
  }
  return instance_credentials(caller.environment().get("AWS_EC2_METADATA_SERVICE_ENDPOINT").or_else([&] {
    return caller.profiles().get(caller.profile(), "ec2_metadata_service_endpoint");
  }));
}

// Half of a source counts, so that it is reported and not passed over.
bool gives_credentials(const Profiles& profiles, const std::string& profile) {
  return std::ranges::any_of(
      std::array{"aws_access_key_id", "aws_secret_access_key", "role_arn", "source_profile", "credential_source",
                 "web_identity_token_file", "sso_account_id", "sso_role_name", "sso_session", "sso_start_url",
                 "credential_process", "login_session"},
      [&](const char* property) { return profiles.get(profile, property).has_value(); });
}

Result<Credentials> from_profile(const Caller& caller, const std::string& profile, int depth);

Result<Credentials> source_of_role(const Caller& caller, const std::string& profile, int depth) {
  if (const auto source = caller.profiles().get(profile, "source_profile"))
    return from_profile(caller, *source, depth + 1);
  const std::string source = caller.profiles().get(profile, "credential_source").value_or("");
  if (source == "Environment") return from_variables(caller.environment());
  if (source == "EcsContainer") return container_credentials();
  if (source == "Ec2InstanceMetadata") return from_instance(caller);
  return fail(Code::kInvalid, "role_arn needs a source_profile or a credential_source");
}

Result<Credentials> from_profile(const Caller& caller, const std::string& profile, int depth) {
  const auto get = [&](const char* property) { return caller.profiles().get(profile, property); };
  const auto unsupported = [&](std::string_view property) {
    return fail(Code::kInvalid, std::format("{} is not supported", property),
                std::format("Run first: eval \"$(aws configure export-credentials --format env --profile {})\"",
                            shell_quote(caller.profile())));
  };
  if (depth > kMaxRoleChain)
    return fail(Code::kInvalid, "source_profile leads in a circle",
                "In ~/.aws/config, end the chain at a profile that has credentials.");

  // As a source, a profile's own keys win over its role; that lets a profile be its own source.
  if (get("role_arn") && (depth == 0 || !get("aws_access_key_id"))) {
    if (const auto file = get("web_identity_token_file")) {
      return web_identity(caller, *file, get("role_arn"), get("role_session_name"));
    }
    if (get("mfa_serial")) return unsupported("mfa_serial");
    const Credentials source = TRY(source_of_role(caller, profile, depth));
    return ask_sts(caller,
                   {{"Action", "AssumeRole"},
                    {"RoleArn", get("role_arn")},
                    {"RoleSessionName", get("role_session_name").value_or("tfkeep")},
                    {"ExternalId", get("external_id")},
                    {"DurationSeconds", get("duration_seconds")}},
                   &source);
  }
  if (const auto key_id = get("aws_access_key_id"))
    return fixed(*key_id, get("aws_secret_access_key"), get("aws_session_token"));
  if (get("sso_account_id")) return sso_credentials(caller, profile);
  if (get("credential_process")) return caller.profiles().run_credential_process(profile);
  if (get("login_session")) return unsupported("login_session");
  return fail(Code::kInvalid, std::format("the profile \"{}\" has no complete credentials", profile));
}

}  // namespace

Result<Credentials> find_credentials(const Caller& caller) {
  const Environment& environment = caller.environment();
  if (!caller.profile_is_overridden()) {
    if (environment.get("AWS_ACCESS_KEY_ID") || environment.get("AWS_SECRET_ACCESS_KEY")) {
      return from("the environment", from_variables(environment),
                  "Set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither.");
    }
    if (const auto file = environment.get("AWS_WEB_IDENTITY_TOKEN_FILE")) {
      return from(
          "the web identity token",
          web_identity(caller, *file, environment.get("AWS_ROLE_ARN"), environment.get("AWS_ROLE_SESSION_NAME")),
          "Check AWS_WEB_IDENTITY_TOKEN_FILE.");
    }
  }
  if (caller.profile_is_overridden() || gives_credentials(caller.profiles(), caller.profile())) {
    return from(std::format("the profile \"{}\"", caller.profile()), from_profile(caller, caller.profile(), 0),
                "Check it with: aws sts get-caller-identity");
  }
  if (environment.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
      environment.get("AWS_CONTAINER_CREDENTIALS_FULL_URI")) {
    return from("the container", container_credentials(), "Check the task's role.");
  }
  return from("variables, a profile, a container or the instance", from_instance(caller),
              "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
}

}  // namespace tfkeep::aws
