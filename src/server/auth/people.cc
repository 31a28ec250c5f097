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
  const std::string form = net::to_text({{"grant_type", "authorization_code"},
                                         {"code", code},
                                         {"client_id", provider.client_id},
                                         {"redirect_uri", attempt.callback},
                                         {"code_verifier", attempt.verifier}});
  auto endpoint = TRY(issuers.endpoint(provider.issuer, "token_endpoint"));
  net::Call call{.method = "POST",
                 .url = std::move(endpoint),
                 .headers = {{"content-type", "application/x-www-form-urlencoded"}},
                 .body = form,
                 .max_response_size = 1 << 20};
  if (!provider.client_secret.empty()) {
    const std::string pair = percent_encode(provider.client_id) + ':' + percent_encode(provider.client_secret.expose());
    call.headers["authorization"] = "Basic " + crypto::to_base64(pair);
  }
  const Result<Message> answer = issuers.ask(call);
  if (!answer) return fail(Code::kUnidentified, answer.error().message, "Start again.");

  const Jwt jwt = TRY(Jwt::parse(answer->value("id_token", "")));
  TRY(issuers.verify(provider.issuer, jwt));
  if (!jwt.is_for(provider.client_id) || jwt.text_of("nonce") != challenge_for(attempt.state + attempt.verifier)) {
    return fail(Code::kUnidentified, "the provider's answer is for another sign-in", "Start again.");
  }
  return identity_in(jwt, provider);
}

}  // namespace tfkeep::server
