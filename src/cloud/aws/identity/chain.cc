#include "cloud/aws/identity/chain.h"

#include <format>

#include "base/text.h"
#include "cloud/aws/identity/sources.h"

namespace tfkeep::aws {
namespace {

constexpr int kMaxRoleChain = 10;

Result<Credentials> from(std::string_view source, Result<Credentials> credentials, std::string hint = {}) {
  if (credentials) return credentials;
  Error error = credentials.error();
  error.code = error.code == Code::kUnavailable ? error.code : Code::kFailed;
  if (error.hint.empty()) error.hint = std::move(hint);
  return fail(std::format("cannot get AWS credentials from {}", source), error);
}

std::unexpected<Error> fail_in_dispute(std::string_view of_cli, std::string_view of_provider) {
  return fail(Code::kInvalid,
              std::format("the AWS CLI would use {}, but the AWS provider would use {}", of_cli, of_provider),
              "These could be different identities. Remove the one that you do not want.");
}

// `get` gives a setting by its name in a profile.
Result<Credentials> access_keys(const std::function<std::optional<std::string>(const char*)>& get) {
  std::optional<std::string> secret = get("aws_secret_access_key");
  if (!secret) return fail(Code::kInvalid, "there is an access key id, but no secret access key");
  return Credentials{
      .key_id = get("aws_access_key_id").value_or(""),
      .secret = Secret(*std::move(secret)),
      .token = Secret(get("aws_session_token").or_else([&] { return get("aws_security_token"); }).value_or(""))};
}

Result<Credentials> from_variables(const Environment& environment) {
  if (!environment.get("AWS_ACCESS_KEY_ID")) return fail(Code::kInvalid, "AWS_ACCESS_KEY_ID is not set");
  return access_keys([&](const char* name) { return environment.get(to_upper(name)); });
}

// The setting that stands for the source that the AWS CLI takes from a profile. Empty if there is none.
std::string source_in(const Profiles& profiles, const std::string& profile, bool is_for_another) {
  const auto has = [&](const char* setting) { return profiles.get(profile, setting).has_value(); };
  if (has("role_arn") && has("web_identity_token_file")) return "web_identity_token_file";
  // For another profile's role, a profile's keys win over its own role. That lets a profile be its own source.
  if (has("role_arn") && !(is_for_another && has("aws_access_key_id"))) return "role_arn";
  if (has("sso_account_id")) return "sso_account_id";
  if (profiles.get(Profiles::Kind::kInCredentials, profile, "aws_access_key_id")) return "aws_access_key_id";
  for (const char* setting : {"login_session", "credential_process", "aws_access_key_id"}) {
    if (has(setting)) return setting;
  }
  return {};
}

Result<Credentials> from_profile(const Caller& caller, const std::string& profile, int depth);

Result<Credentials> source_of_role(const Caller& caller, const std::string& profile, int depth) {
  const std::optional<std::string> other = caller.profiles().get(profile, "source_profile");
  const std::optional<std::string> source = caller.profiles().get(profile, "credential_source");
  if (other && source) return fail(Code::kInvalid, "it has both source_profile and credential_source", "Remove one.");
  if (other) return from_profile(caller, *other, depth + 1);
  if (source == "Environment") return from_variables(caller.environment());
  if (source == "EcsContainer") return container_credentials();
  if (source == "Ec2InstanceMetadata") return instance_credentials(caller);
  return fail(Code::kInvalid, "role_arn needs a source_profile or a credential_source");
}

Result<Credentials> from_profile(const Caller& caller, const std::string& profile, int depth) {
  const Profiles& profiles = caller.profiles();
  const auto get = [&](const char* setting) { return profiles.get(profile, setting); };
  if (depth > kMaxRoleChain)
    return fail(Code::kInvalid, "source_profile leads in a circle",
                "In ~/.aws/config, end the chain at a profile that has credentials.");
  TRY(profiles.check_is_unambiguous(profile));

  const std::string source = source_in(profiles, profile, depth > 0);
  if (source == "aws_access_key_id") {
    // Keys are never put together from both files.
    using enum Profiles::Kind;
    const Profiles::Kind file = profiles.get(kInCredentials, profile, source) ? kInCredentials : kInConfig;
    return access_keys([&](const char* setting) { return profiles.get(file, profile, setting); });
  }
  if (get("aws_access_key_id") && (source != "role_arn" || !get("source_profile"))) {
    return fail_in_dispute(std::format("the {} of \"{}\"", source, profile), "its aws_access_key_id");
  }
  if (source == "role_arn") return assume_role(caller, profile, [&] { return source_of_role(caller, profile, depth); });
  if (source == "sso_account_id") return sso_credentials(caller, profile);
  if (source == "login_session") return login_credentials(caller, profile);
  if (source == "credential_process") return process_credentials(caller, *get("credential_process"));
  if (source.empty())
    return fail(Code::kInvalid, std::format("the profile \"{}\" has no complete credentials", profile));

  const std::optional<std::string> role = caller.environment().get("AWS_ROLE_ARN");
  if (depth == 0 && !caller.profile_is_overridden() && role && role != get("role_arn"))
    return fail_in_dispute("AWS_ROLE_ARN", "the profile's role_arn");
  return web_identity_credentials(caller, *get("web_identity_token_file"), get("role_arn"), get("role_session_name"));
}

Result<Credentials> from_web_identity_variables(const Caller& caller, const Path& token_file) {
  if (source_in(caller.profiles(), caller.profile(), false) == "role_arn") {
    return fail_in_dispute(std::format("the role_arn of the profile \"{}\"", caller.profile()),
                           "AWS_WEB_IDENTITY_TOKEN_FILE");
  }
  return web_identity_credentials(caller, token_file, caller.environment().get("AWS_ROLE_ARN"),
                                  caller.environment().get("AWS_ROLE_SESSION_NAME"));
}

}  // namespace

Result<Credentials> find_credentials(const Caller& caller) {
  const Environment& environment = caller.environment();
  if (!caller.profile_is_overridden()) {
    if (environment.get("AWS_ACCESS_KEY_ID") || environment.get("AWS_SECRET_ACCESS_KEY")) {
      return from("the environment", from_variables(environment),
                  "Set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither.");
    }
    if (environment.get("AWS_ACCESS_KEY") && environment.get("AWS_SECRET_KEY")) {
      return from(
          "the environment", fail(Code::kInvalid, "the AWS provider reads AWS_ACCESS_KEY, but the AWS CLI does not"),
          "Rename AWS_ACCESS_KEY and AWS_SECRET_KEY to AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or unset them.");
    }
    if (const auto file = environment.get("AWS_WEB_IDENTITY_TOKEN_FILE")) {
      return from("the web identity token", from_web_identity_variables(caller, *file),
                  "Check AWS_WEB_IDENTITY_TOKEN_FILE.");
    }
  }
  if (caller.profile_is_overridden() || caller.profiles().names_a_source(caller.profile()) ||
      !caller.profiles().check_is_unambiguous(caller.profile())) {
    return from(std::format("the profile \"{}\"", caller.profile()), from_profile(caller, caller.profile(), 0),
                "Check it with: aws sts get-caller-identity");
  }
  if (environment.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
      environment.get("AWS_CONTAINER_CREDENTIALS_FULL_URI")) {
    return from("the container", container_credentials(), "Check the task's role.");
  }
  return from("variables, a profile, a container or the instance", instance_credentials(caller),
              "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
}

}  // namespace tfkeep::aws
