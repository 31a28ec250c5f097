#include "server/auth/people.h"

#include "base/text.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "server/auth/organizations.h"

namespace tfkeep::server {
namespace {

Result<Identity> identity_in(const Jwt& jwt, const Provider& provider) {
  const std::string name = "user:" + jwt.text_of(provider.name_claim);
  if (!check_subject(name)) {
    return fail(Code::kUnidentified, std::format("the provider gave no usable \"{}\"", provider.name_claim),
                "The server's operator can choose another claim with --oidc-name-claim.");
  }
  if (provider.name_claim == "email" && jwt.text_of("email_verified") == "false") {
    return fail(Code::kUnidentified, "the provider has not verified your email address",
                "Verify it there, and sign in again.");
  }
  const std::string everywhere(kEveryOrganization);
  Member member{.memberships = {{everywhere, name}}};
  for (const Message& group : jwt.claims.value(provider.groups_claim, Message())) {
    if (group.is_string()) member.memberships.push_back({everywhere, "group:" + group.get<std::string>()});
  }
  return Identity{.name = name, .kind = std::move(member)};
}

// A client names itself in one way only. Okta refuses a request that does so in two.
Result<Message> trade_code(Issuers& issuers, const Provider& provider, const Attempt& attempt,
                           const std::string& code) {
  net::Call call{.method = "POST",
                 .headers = {{"content-type", "application/x-www-form-urlencoded"}},
                 .max_response_size = 1 << 20};
  call.url = TRY(issuers.endpoint(provider.issuer, "token_endpoint"));
  net::Form form = {{"grant_type", "authorization_code"},
                    {"code", code},
                    {"redirect_uri", attempt.callback},
                    {"code_verifier", attempt.verifier}};
  if (provider.client_secret.empty() || TRY(issuers.wants_secret_in_body(provider.issuer))) {
    form["client_id"] = provider.client_id;
    if (!provider.client_secret.empty()) form["client_secret"] = provider.client_secret.expose();
  } else {
    const std::string pair = percent_encode(provider.client_id) + ':' + percent_encode(provider.client_secret.expose());
    call.headers["authorization"] = "Basic " + crypto::to_base64(pair);
  }
  const Secret body(net::to_text(form));
  call.body = body.expose();
  return issuers.ask(call);
}

// A provider need not put a name or groups in the ID token (OIDC Core 5.4). What the token does say stands.
Result<> add_user_info(Jwt& jwt, Issuers& issuers, const Provider& provider, const std::string& access_token) {
  const bool has_name = !jwt.text_of(provider.name_claim).empty();
  const Result<std::string> url = issuers.endpoint(provider.issuer, "userinfo_endpoint");
  if ((has_name && jwt.claims.contains(provider.groups_claim)) || !url || access_token.empty()) return {};
  const Result<Message> answer = issuers.ask(
      {.url = *url, .headers = {{"authorization", "Bearer " + access_token}}, .max_response_size = 1 << 20});
  if (!answer && has_name) return {};  // Some refuse every such request. Without groups, the person only has less.
  if (!answer) {
    return fail(Code::kUnidentified, answer.error().message,
                "Start again. If it persists, the server's operator can choose another claim with --oidc-name-claim.");
  }
  if (jwt.text_of("sub").empty() || answer->value("sub", Message()) != jwt.claims.at("sub"))
    return fail(Code::kUnidentified, "the provider's UserInfo is about someone else", "Start again.");

  // Whether an address is verified counts only from the place that gave the address.
  if (!has_name) {
    for (const std::string& claim : {provider.name_claim, std::string("email_verified")}) {
      if (answer->contains(claim)) jwt.claims[claim] = answer->at(claim);
    }
  }
  jwt.claims.emplace(provider.groups_claim, answer->value(provider.groups_claim, Message()));
  return {};
}

}  // namespace

std::string challenge_for(std::string_view verifier) { return crypto::to_base64url(crypto::sha256(verifier)); }

Result<std::string> sign_in_url(Issuers& issuers, const Provider& provider, const Attempt& attempt) {
  const std::string endpoint = TRY(issuers.endpoint(provider.issuer, "authorization_endpoint"));
  return endpoint + (endpoint.contains('?') ? '&' : '?') +
         net::to_text({{"response_type", "code"},
                       {"client_id", provider.client_id},
                       {"redirect_uri", attempt.callback},
                       {"scope", provider.scopes},
                       {"state", attempt.state},
                       {"nonce", challenge_for(attempt.state + attempt.verifier)},
                       {"code_challenge", challenge_for(attempt.verifier)},
                       {"code_challenge_method", "S256"}});
}

Result<Identity> finish_sign_in(Issuers& issuers, const Provider& provider, const Attempt& attempt,
                                const std::string& code) {
  const Result<Message> answer = trade_code(issuers, provider, attempt, code);
  if (!answer) {
    return fail(Code::kUnidentified, answer.error().message,
                "Start again. If it persists, the server's operator should check its client id and secret.");
  }

  Jwt jwt = TRY(Jwt::parse(answer->value("id_token", "")));
  TRY(issuers.verify(provider.issuer, jwt));
  if (!jwt.is_for(provider.client_id) || jwt.text_of("nonce") != challenge_for(attempt.state + attempt.verifier)) {
    return fail(Code::kUnidentified, "the provider's answer is for another sign-in", "Start again.");
  }
  TRY(add_user_info(jwt, issuers, provider, answer->value("access_token", "")));
  return identity_in(jwt, provider);
}

}  // namespace tfkeep::server
