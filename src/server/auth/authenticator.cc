#include "server/auth/authenticator.h"

#include <algorithm>

#include "base/text.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"

namespace tfkeep::server {
namespace {

constexpr std::size_t kMaxFailingAddresses = 500;

bool fits(const CiRule& rule, const Jwt& jwt) {
  return jwt.text_of("iss") == rule.issuer && jwt.is_for(rule.audience) &&
         std::ranges::all_of(rule.claims, [&](const auto& claim) {
           const std::string value = jwt.text_of(claim.first);
           return !value.empty() && matches(claim.second, value);
         });
}

// A job may ask its issuer for a token at each step. Those differ only in the claims that are left out here.
std::string job_of(const Jwt& jwt) {
  std::map<std::string, std::string> claims;
  for (const auto& [name, value] : jwt.claims.items()) claims[name] = json::to_text(value);
  for (const char* name : {"jti", "iat", "nbf", "exp"}) claims.erase(name);
  return crypto::sha256_hex(json::to_text(claims)).substr(0, 32);
}

}  // namespace

Result<Caller> Authenticator::identify(std::string_view credential, const std::string& address) {
  Caller caller{.address = address};
  std::optional<Jwt> jwt;
  if (credential.starts_with(Tokens::kPrefix)) {
    caller.token_id = split(credential, '_').at(1);
  } else {
    // The signature is left out of the id: ECDSA allows a second one, which must not get round a revocation.
    jwt = TRY(Jwt::parse(credential));
    caller.token_id = crypto::to_hex(crypto::sha256(jwt->signed_part).substr(0, 8));
  }
  std::optional<Token> token = TRY(tokens_.check(caller.token_id, credential));
  if (!token && jwt) {
    TRY(admit_job(*jwt, credential, caller));
    token = TRY(tokens_.check(caller.token_id, credential));
  }
  if (!token)
    return fail(Code::kUnidentified, "the token is not valid",
                "Check that it was copied whole, and is for this server.");
  caller.identity = std::move(token->identity);
  return caller;
}

Result<> Authenticator::admit_job(const Jwt& jwt, std::string_view text, const Caller& caller) {
  Token token{.id = caller.token_id,
              .identity = {.name = "ci:" + jwt.text_of("sub").substr(0, 256), .kind = Member{.job = job_of(jwt)}},
              .description = jwt.text_of("iss"),
              .created = clock_.now()};
  std::vector<Membership>& memberships = std::get<Member>(token.identity.kind).memberships;
  for (const Organization& organization : TRY(organizations_.list())) {
    for (const CiRule& rule : organization.ci_rules) {
      if (!fits(rule, jwt)) continue;
      memberships.push_back({organization.name, "ci:" + rule.name});
      Time& expires = token.terms[organization.name].expires;
      expires = std::max(expires, token.created + std::chrono::seconds(rule.lifetime_seconds));
    }
  }
  if (memberships.empty())
    return fail(Code::kUnidentified, "no CI rule matches the token's issuer, audience and claims",
                "Compare the job's claims with: tfkeep admin ci list");
  const Time own_expiry = TRY(issuers_.verify(jwt.text_of("iss"), jwt));
  for (auto& [organization, terms] : token.terms) {
    terms.expires = std::max(terms.expires, own_expiry);
    token.expires = std::max(token.expires, terms.expires);
  }
  if (token.terms.size() == 1) token.organization = token.terms.begin()->first;

  for (const Membership& membership : memberships) {
    TRY(audit_.require({token.identity, token.id, caller.address},
                       {"sign-in", membership.organization, "", {{"method", "ci"}, {"subject", membership.subject}}}));
  }
  return tokens_.adopt(text, std::move(token));
}

bool Authenticator::note_failure(const std::string& address, const Error& cause) {
  {
    const std::scoped_lock lock(mutex_);
    if (const SteadyTime now = clock_.steady_now(); now >= minute_ + std::chrono::minutes(1)) {
      minute_ = now;
      failures_.clear();
    }
    if (failures_.size() >= kMaxFailingAddresses || failures_[address] >= kFailuresPerMinute) return false;
    ++failures_[address];
  }
  audit_.record({.address = address}, {"sign-in.failed", "", "", {{"reason", cause.message}}});
  return true;
}

}  // namespace tfkeep::server
