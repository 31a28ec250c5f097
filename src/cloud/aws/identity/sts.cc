#include <format>
#include <map>

#include "base/text.h"
#include "cloud/aws/identity/sources.h"
#include "cloud/aws/xml.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"

namespace tfkeep::aws {
namespace {

using Form = std::map<std::string, std::optional<std::string>>;

// AWS's runtime has these calls too, but can make them only to port 443, and so not to a custom endpoint.
Result<Credentials> ask_sts(const Caller& caller, std::string_view action, Form form, const Credentials* source) {
  form["RoleSessionName"] = form["RoleSessionName"].value_or("tfkeep");
  std::string body = std::format("Version=2011-06-15&Action={}", action);
  for (const auto& [name, value] : form) {
    if (value) body += std::format("&{}={}", name, percent_encode(*value));
  }
  const net::Call call{.method = "POST",
                       .url = caller.endpoint("sts", caller.region().value_or("us-east-1")) + "/",
                       .headers = {{"content-type", "application/x-www-form-urlencoded"}},
                       .body = body};
  const Reply reply = TRY(caller.send("sts", call, source));
  if (!reply.error.empty()) {
    return fail_refused(
        *form.at("RoleArn"), reply,
        form["TokenCode"] ? "Try the next MFA code, and check whom the role trusts." : "Check whom the role trusts.");
  }
  const Xml xml(reply.response.body);
  if (!xml.has("AccessKeyId")) return fail(Code::kFailed, "STS sent no credentials");
  return Credentials{.key_id = xml.first("AccessKeyId"),
                     .secret = Secret(xml.first("SecretAccessKey")),
                     .token = Secret(xml.first("SessionToken")),
                     .expires = parse_time(xml.first("Expiration"))};
}

// The AWS CLI names the file after the request, as Python writes it in JSON. We never write one: it is in the clear.
std::optional<Credentials> cached_by_cli(const Caller& caller, const Form& form) {
  std::vector<std::string> members;
  for (const auto& [name, value] : form) {
    if (value)
      members.push_back(
          std::format("\"{}\": {}", name, name == "DurationSeconds" ? *value : json::to_ascii_text(*value)));
  }
  const std::string name = crypto::to_hex(crypto::sha1('{' + join(members, ", ") + '}'));
  const Secret text(read_file(aws_path(caller.environment(), "cli/cache") / (name + ".json")).value_or(""));
  Result<Credentials> cached =
      json::decode(text.expose(), "", [](const Message& file) { return credentials_in(file.at("Credentials")); });
  if (!cached || cached->expires <= caller.now() + kRenewalMargin) return std::nullopt;
  return *std::move(cached);
}

Result<std::string> ask_for_code(const Caller& caller, const std::string& device) {
  const std::string hint = std::format("Run this first, in a terminal: aws sts get-caller-identity --profile {}",
                                       shell_quote(caller.profile()));
  if (caller.console() == nullptr) return fail(Code::kFailed, "it needs an MFA code", hint);
  const Result<Secret> typed = caller.console()->ask_secret(std::format("MFA code for {}: ", device));
  if (!typed) return fail(Code::kFailed, "it needs an MFA code, and " + typed.error().message, hint);
  std::string code(trim(typed->expose()));
  std::erase(code, ' ');
  // STS would quote anything else in its refusal, and it may be a password.
  if (code.size() == 6 && parse_unsigned(code)) return code;
  return fail(Code::kFailed, "an MFA code has six digits", "Run the command again.");
}

}  // namespace

Result<Credentials> assume_role(const Caller& caller, const std::string& profile,
                                const std::function<Result<Credentials>()>& source) {
  const auto get = [&](const char* setting) { return caller.profiles().get(profile, setting); };
  Form form = {{"RoleArn", get("role_arn")},
               {"RoleSessionName", get("role_session_name")},
               {"ExternalId", get("external_id")},
               {"DurationSeconds", get("duration_seconds")},
               {"SerialNumber", get("mfa_serial")}};
  const std::optional<std::string> device = get("mfa_serial");
  if (std::optional<Credentials> cached = device ? cached_by_cli(caller, form) : std::nullopt)
    return *std::move(cached);
  const Credentials signer = TRY(source());
  if (device) form["TokenCode"] = TRY(ask_for_code(caller, *device));
  return ask_sts(caller, "AssumeRole", std::move(form), &signer);
}

Result<Credentials> assume_named_role(const Caller& caller, const std::string& role,
                                      const std::optional<std::string>& external_id, const Credentials& signer) {
  return ask_sts(caller, "AssumeRole", {{"RoleArn", role}, {"ExternalId", external_id}}, &signer);
}

Result<Credentials> web_identity_credentials(const Caller& caller, const Path& token_file,
                                             const std::optional<std::string>& role,
                                             const std::optional<std::string>& session) {
  if (!role) return fail(Code::kInvalid, "no role is named", "Set AWS_ROLE_ARN.");
  const Secret token(TRY(read_text_file(token_file)));
  return ask_sts(
      caller, "AssumeRoleWithWebIdentity",
      {{"RoleArn", role}, {"RoleSessionName", session}, {"WebIdentityToken", std::string(trim(token.expose()))}},
      nullptr);
}

}  // namespace tfkeep::aws
