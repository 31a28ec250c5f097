#include <format>

#include "base/text.h"
#include "cloud/aws/identity/sources.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "crypto/key_pair.h"

namespace tfkeep::aws {
namespace {

// RFC 9449: shows that we hold the key to which the refresh token is bound.
Result<std::string> proof_of_key(const Secret& key, const std::string& url, Time now) {
  const auto part = [](const Message& message) { return crypto::to_base64url(json::to_text(message)); };
  const auto [x, y] = TRY(crypto::public_point_of(key));
  const Message public_key = {
      {"kty", "EC"}, {"crv", "P-256"}, {"x", crypto::to_base64url(x)}, {"y", crypto::to_base64url(y)}};
  const std::string id =
      std::format("{}-{}-4{}-8{}-{}", crypto::random_hex(4), crypto::random_hex(2), crypto::random_hex(2).substr(1),
                  crypto::random_hex(2).substr(1), crypto::random_hex(6));
  const std::string claims =
      part({{"typ", "dpop+jwt"}, {"alg", "ES256"}, {"jwk", public_key}}) + '.' +
      part({{"htm", "POST"}, {"htu", url}, {"iat", std::chrono::system_clock::to_time_t(now)}, {"jti", id}});
  return claims + '.' + crypto::to_base64url(TRY(crypto::sign_es256(key, claims)));
}

// The old refresh token is then spent, so the result is written back.
Result<> renew_login(const Caller& caller, const Path& file, Message& cache) {
  const std::string body = json::to_text(
      {{"grantType", "refresh_token"}, {"clientId", cache.at("clientId")}, {"refreshToken", cache.at("refreshToken")}});
  net::Call call{.method = "POST", .headers = {{"content-type", "application/json"}}, .body = body};
  call.url = caller.endpoint("signin", TRY(caller.region())) + "/v1/token";
  call.headers["dpop"] = TRY(proof_of_key(Secret(cache.at("dpopKey").get<std::string>()), call.url, caller.now()));
  const Reply reply = TRY(caller.send("signin", call, nullptr));
  if (!reply.error.empty()) return fail_refused("the login session has ended", reply);
  return json::decode(reply.response.body, "the renewed login", [&](const Message& renewed) -> Result<> {
    Message& keys = cache.at("accessToken");
    for (const char* name : {"accessKeyId", "secretAccessKey", "sessionToken"})
      keys[name] = renewed.at("accessToken").at(name);
    keys["expiresAt"] = to_the_second(caller.now() + std::chrono::seconds(renewed.at("expiresIn").get<int>()));
    cache["refreshToken"] = renewed.at("refreshToken");
    best_effort(write_file(file, json::to_text(cache)));  // At worst, the user logs in again.
    return {};
  });
}

Result<Credentials> cached_login(const Caller& caller, const std::string& session) {
  const Path file = aws_path(caller.environment(), "login/cache", "AWS_LOGIN_CACHE_DIRECTORY") /
                    (crypto::sha256_hex(session) + ".json");
  const Secret text(TRY(read_file_if_present(file)).value_or(""));
  if (text.empty()) return fail(Code::kFailed, "you are not logged in");
  return json::decode(text.expose(), file.string(), [&](Message cache) -> Result<Credentials> {
    const auto expiry = [&] { return parse_time(cache.at("accessToken").at("expiresAt").get<std::string>()); };
    if (expiry() <= caller.now() + kRenewalMargin) {
      const Result<> renewed = renew_login(caller, file, cache);
      if (expiry() <= caller.now() + 1min) TRY(renewed);
    }
    const Message& keys = cache.at("accessToken");
    return Credentials{.key_id = keys.at("accessKeyId"),
                       .secret = Secret(keys.at("secretAccessKey").get<std::string>()),
                       .token = Secret(keys.at("sessionToken").get<std::string>()),
                       .expires = expiry()};
  });
}

}  // namespace

Result<Credentials> login_credentials(const Caller& caller, const std::string& profile) {
  Result<Credentials> credentials = cached_login(caller, *caller.profiles().get(profile, "login_session"));
  if (failed_with(credentials, Code::kFailed) || failed_with(credentials, Code::kCorrupt))
    credentials.error().hint = std::format("Run: aws login --profile {}", shell_quote(profile));
  return credentials;
}

}  // namespace tfkeep::aws
