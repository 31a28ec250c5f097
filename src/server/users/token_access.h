#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/auth/organizations.h"
#include "server/auth/tokens.h"

namespace tfkeep::server {

// A caller, and the organization that their request names. Its name is empty if the request names none.
struct Requester {
  const Caller& caller;
  const Organization& organization;
};

// Whether the organization's admins see the token.
bool counts_in(const Token& token, const Organization& organization);

struct NamedToken {
  std::string name;
  std::string description;
  Duration lifetime{};
  // If both are given, the name is granted this role, and the token gets none of the name's other present grants.
  std::string role;
  std::string workspaces;
};

// What a caller may do with tokens. They govern their own. An admin also governs every token that counts in their
// organization, but only there: what they see and revoke of it is that organization's part.
class TokenAccess {
 public:
  TokenAccess(Organizations& organizations, Tokens& tokens) : organizations_(organizations), tokens_(tokens) {}

  // Oldest first. A token that counts in several of the caller's organizations is there once for each.
  Result<std::vector<Token>> list(Requester by);
  // If the request names an organization, this is the token as that one sees it.
  Result<Token> get(Requester by, std::string_view id);
  Result<> revoke(Requester by, std::string_view id);
  // Ends the token in `organization`, and altogether if it counts in no other.
  Result<> revoke_in(Requester by, const Token& token, const std::string& organization);
  // For a user of the request's organization or, if it names none, for an operator.
  Result<Tokens::Issued> issue(Requester by, NamedToken wanted);

 private:
  // A token, and the organizations in which the caller governs it.
  struct Governed {
    Token whole;
    bool is_own = false;
    std::vector<std::string> organizations;
  };

  Result<std::vector<Organization>> administered_by(Requester by);
  Result<Governed> find_governed(Requester by, std::string_view id);
  Result<std::vector<Exclusion>> grant_for_token(Requester by, const Grant& wanted);

  Organizations& organizations_;
  Tokens& tokens_;
};

}  // namespace tfkeep::server
