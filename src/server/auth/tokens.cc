#include "server/auth/tokens.h"

#include <algorithm>

#include "base/input.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"

namespace tfkeep::server {
namespace {

constexpr std::string_view kTokens = "tokens/";
constexpr std::string_view kSpent = "spent/";
constexpr std::size_t kIdSize = 8;

std::string token_key(std::string_view id) { return std::format("{}{}", kTokens, id); }

// A token is too long to guess, so a slow hash would add nothing.
std::string token_hash(std::string_view text) { return crypto::sha256_hex(text); }

}  // namespace

Token Token::seen_from(const std::string& one_organization) const {
  Token seen = *this;
  seen.organization = one_organization;
  if (const auto found = terms.find(one_organization); found != terms.end()) {
    if (found->second.expires != Time()) seen.expires = found->second.expires;
    seen.is_revoked = is_revoked || found->second.is_revoked;
  }
  return seen;
}

std::string_view Token::status(Time now) const {
  if (is_revoked) return "revoked";
  return now < expires ? "active" : "expired";
}

Result<> Tokens::check_request(std::string_view description, Duration lifetime) {
  if (lifetime < 1s || lifetime > kLongestLife) {
    return fail_input("days", "a token lives for at least a second and at most two years");
  }
  return description.size() <= 1024 ? Result<>{} : fail(Code::kInvalid, "a description is at most 1,024 bytes");
}

Result<Tokens::Issued> Tokens::issue(const Caller& caller, Token token, Duration lifetime) {
  TRY(check_request(token.description, lifetime));
  token.id = crypto::random_hex(kIdSize);
  token.created = clock_.now();
  token.expires = token.created + lifetime;
  token.creator = caller.identity.name;
  token.created_with = caller.token_id;
  Secret text(std::format("{}{}_{}", kPrefix, token.id, crypto::random_hex(24)));
  TRY(audit_.require(caller, {"token.create",
                              token.organization,
                              "",
                              {{"id", token.id},
                               {"name", token.identity.name},
                               {"operator", token.identity.is_operator()},
                               {"expires", token.expires}}}));
  TRY(adopt(text.expose(), token));
  return Issued{.token = std::move(token), .text = std::move(text)};
}

Result<> Tokens::adopt(std::string_view text, Token token) {
  token.hash = token_hash(text);
  TRY(documents_.insert(token_key(token.id), [&](Message& stored) -> Result<> {
    if (stored.is_null()) stored = token;
    return {};
  }));
  return {};
}

Result<std::optional<Token>> Tokens::find(std::string_view id) {
  if (id.size() != 2 * kIdSize || !crypto::from_hex(id)) return std::nullopt;
  return documents_.get_as<Token>(token_key(id));
}

Result<> Tokens::check_is_live(Token& token) const {
  const Time now = clock_.now();
  for (const auto& [organization, terms] : token.terms) {
    if (token.seen_from(organization).status(now) != "active") token.identity.barred.insert(organization);
  }
  const std::string_view status = token.status(now);
  if (status == "active") return {};
  return fail(Code::kUnidentified, std::format("token {} is {}", token.id, status),
              "Sign in again, or ask an admin for a new one.");
}

Result<std::optional<Token>> Tokens::check(std::string_view id, std::string_view text) {
  std::optional<Token> token = TRY(find(id));
  if (!token) return token;
  if (!crypto::equal_in_constant_time(token->hash, token_hash(text)))
    return fail(Code::kUnidentified, "the token is not valid",
                "Check that it was copied whole, and is for this server.");
  TRY(check_is_live(*token));
  return token;
}

Result<Token> Tokens::check_id(std::string_view id) {
  std::optional<Token> token = TRY(find(id));
  if (!token)
    return fail(Code::kUnidentified, "the token is not valid",
                "Check that it was copied whole, and is for this server.");
  TRY(check_is_live(*token));
  return *std::move(token);
}

Result<std::vector<Token>> Tokens::list() { return documents_.list_as<Token>(kTokens); }

Result<> Tokens::change(std::string_view id, const std::function<void(Token&)>& edit) {
  TRY(documents_.update_as<Token>(token_key(id), [&](std::optional<Token>& stored) -> Result<> {
    if (stored) edit(*stored);
    return {};
  }));
  return {};
}

Result<> Tokens::revoke(const Caller& caller, const Token& token) {
  TRY(change(token.id, [](Token& stored) { stored.is_revoked = true; }));
  audit_.record(caller, {"token.revoke", token.organization, "", {{"id", token.id}, {"name", token.identity.name}}});
  return {};
}

Result<> Tokens::revoke_in(const Caller& caller, const Token& token, const std::string& organization) {
  TRY(change(token.id, [&](Token& stored) { stored.terms[organization].is_revoked = true; }));
  audit_.record(caller, {"token.revoke", organization, "", {{"id", token.id}, {"name", token.identity.name}}});
  return {};
}

Result<> Tokens::end_membership(const Membership& membership) {
  for (const Token& token : TRY(list())) {
    if (token.status(clock_.now()) != "active" ||
        !std::ranges::contains(token.identity.member().memberships, membership))
      continue;
    TRY(change(token.id,
               [&](Token& stored) { std::erase(std::get<Member>(stored.identity.kind).memberships, membership); }));
  }
  return {};
}

Result<> Tokens::spend(const std::string& nonce) {
  TRY(documents_.insert(std::string(kSpent) + nonce, [&](Message& stored) -> Result<> {
    if (!stored.is_null()) return fail(Code::kUnidentified, "this has been used already", "Start again.");
    stored = {{"id", nonce}, {"expires", clock_.now()}};
    return {};
  }));
  return {};
}

Result<bool> Tokens::is_spent(const std::string& nonce) {
  return !TRY(documents_.get(std::string(kSpent) + nonce)).is_null();
}

Result<> Tokens::sweep() {
  for (const std::string_view folder : {kTokens, kSpent}) {
    for (const Message& one : TRY(documents_.list(folder))) {
      if (one.at("expires").get<Time>() + 24h > clock_.now()) continue;
      TRY(documents_.remove(std::string(folder) + one.at("id").get<std::string>()));
    }
  }
  return {};
}

}  // namespace tfkeep::server
