#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/secret.h"
#include "server/auth/audit.h"

namespace tfkeep::server {

// What one organization has decided about a token that counts in several: a person's, or a CI job's.
struct TokenTerms {
  Time expires;  // If not set, when the token does.
  bool is_revoked = false;
};
TFKEEP_FIELDS(TokenTerms, expires, is_revoked)

struct Token {
  std::string id;
  std::string hash;
  Identity identity;
  std::string organization;  // The only one in which it counts. Empty if it may count in several.
  std::string description;
  Time created;
  Time expires;
  bool is_revoked = false;
  std::map<std::string, TokenTerms> terms;  // By organization.
  std::string creator;                      // Empty if an earlier release made it.
  std::string created_with;                 // The id of the creator's token.

  // The token as that organization's admins see it.
  Token seen_from(const std::string& one_organization) const;
  // "active", "revoked" or "expired".
  std::string_view status(Time now) const;
};
TFKEEP_FIELDS(Token, id, hash, identity, organization, description, created, expires, is_revoked, terms, creator,
              created_with)

// Only hashes are stored. Nothing is cached, so a revocation holds on every server at once.
class Tokens {
 public:
  static constexpr std::string_view kPrefix = "tfk_";
  static constexpr std::chrono::days kLongestLife{731};

  Tokens(Documents& documents, Audit& audit, Clock& clock) : documents_(documents), audit_(audit), clock_(clock) {}

  struct Issued {
    Token token;
    Secret text;
  };
  static Result<> check_request(std::string_view description, Duration lifetime);
  // Fills in the id, the hash, the times and the creator.
  Result<Issued> issue(const Caller& caller, Token token, Duration lifetime);
  // Makes another issuer's token one of ours, under `token.id`, unless that is taken.
  Result<> adopt(std::string_view text, Token token);

  // Each is kUnidentified unless the token is good now. `check` gives none if the id is unknown.
  Result<std::optional<Token>> check(std::string_view id, std::string_view text);
  Result<Token> check_id(std::string_view id);

  Result<std::optional<Token>> find(std::string_view id);
  Result<std::vector<Token>> list();
  Result<> revoke(const Caller& caller, const Token& token);
  // Leaves it as it is in every other organization.
  Result<> revoke_in(const Caller& caller, const Token& token, const std::string& organization);
  // Takes `membership` from every token, so that none gets what is granted to a later subject of that name.
  Result<> end_membership(const Membership& membership);

  // For a value that may be used once, until it expires by itself. kUnidentified the second time.
  Result<> spend(const std::string& nonce);
  Result<bool> is_spent(const std::string& nonce);
  // Forgets what expired more than a day ago.
  Result<> sweep();

 private:
  // Also fills in where the token is barred.
  Result<> check_is_live(Token& token) const;
  Result<> change(std::string_view id, const std::function<void(Token&)>& edit);

  Documents& documents_;
  Audit& audit_;
  Clock& clock_;
};

}  // namespace tfkeep::server
