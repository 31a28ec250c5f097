#include <format>

#include "base/text.h"
#include "cloud/aws/identity/sources.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"

namespace tfkeep::aws {
namespace {

// Exchanges the cache's refresh token. The old one may now be spent, so the result is written back for other tools.
Result<std::string> refresh(const Caller& caller, const std::string& region, const Path& file, Message cache) {
  const std::string body = json::to_text({{"grantType", "refresh_token"},
                                          {"clientId", cache.at("clientId")},
                                          {"clientSecret", cache.at("clientSecret")},
                                          {"refreshToken", cache.at("refreshToken")}});
  const net::Call call{.method = "POST",
                       .url = caller.endpoint("sso_oidc", region) + "/token",
                       .headers = {{"content-type", "application/json"}},
                       .body = body};
  const Reply reply = TRY(caller.send("sso-oauth", call, nullptr));
  if (!reply.error.empty()) return fail_refused("the SSO session has ended", reply);
  return json::decode(reply.response.body, "the new SSO token", [&](const Message& token) -> Result<std::string> {
    const Time expires = caller.now() + std::chrono::seconds(token.at("expiresIn").get<int>());
    cache["accessToken"] = token.at("accessToken");
    cache["refreshToken"] = token.value("refreshToken", cache["refreshToken"]);
    cache["expiresAt"] = to_the_second(expires);
    best_effort(write_file(file, json::to_text(cache)));  // At worst, the user logs in again.
    return token.at("accessToken").get<std::string>();
  });
}

Result<std::string> access_token(const Caller& caller, const std::string& region, const std::string& cache_key) {
  const Path file = aws_path(caller.environment(), "sso/cache") / (crypto::to_hex(crypto::sha1(cache_key)) + ".json");
  const std::optional<std::string> text = TRY(read_file_if_present(file));
  if (!text) return fail(Code::kFailed, "you are not logged in");
  return json::decode(*text, file.string(), [&](const Message& cache) -> Result<std::string> {
    if (parse_time(cache.at("expiresAt").get<std::string>()) > caller.now() + 1min) {
      return cache.at("accessToken").get<std::string>();
    }
    if (!cache.contains("refreshToken")) return fail(Code::kFailed, "the SSO session has ended");
    return refresh(caller, region, file, cache);
  });
}

Result<Credentials> role_credentials(const Caller& caller, const std::string& profile) {
  const Profiles& profiles = caller.profiles();
  const std::optional<std::string> session = profiles.get(profile, "sso_session");
  const std::optional<std::string> cache_key = session ? session : profiles.get(profile, "sso_start_url");
  const std::optional<std::string> region =
      session ? profiles.get(Profiles::Kind::kSsoSession, *session, "sso_region") : profiles.get(profile, "sso_region");
  const std::optional<std::string> role = profiles.get(profile, "sso_role_name");
  if (!cache_key || !region || !role)
    return fail(Code::kInvalid, "its SSO settings are incomplete", "Run: aws configure sso");

  net::Call call{.url = std::format("{}/federation/credentials?account_id={}&role_name={}",
                                    caller.endpoint("sso", *region),
                                    percent_encode(*profiles.get(profile, "sso_account_id")), percent_encode(*role))};
  call.headers["x-amz-sso_bearer_token"] = TRY(access_token(caller, *region, *cache_key));
  const Reply reply = TRY(caller.send("awsssoportal", call, nullptr));
  if (!reply.error.empty()) return fail_refused("SSO", reply);
  return json::decode(reply.response.body, "the reply from SSO", [](const Message& message) -> Result<Credentials> {
    const Message& given = message.at("roleCredentials");
    return Credentials{.key_id = given.at("accessKeyId"),
                       .secret = Secret(given.at("secretAccessKey").get<std::string>()),
                       .token = Secret(given.at("sessionToken").get<std::string>()),
                       .expires = Time(Duration(given.at("expiration").get<Duration::rep>()))};
  });
}

}  // namespace

Result<Credentials> sso_credentials(const Caller& caller, const std::string& profile) {
  Result<Credentials> credentials = role_credentials(caller, profile);
  if (failed_with(credentials, Code::kFailed) || failed_with(credentials, Code::kCorrupt)) {
    credentials.error().hint = std::format("Run: aws sso login --profile {}", shell_quote(profile));
  }
  return credentials;
}

}  // namespace tfkeep::aws
