#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/web/call.h"

// What a caller may do with tokens. They govern their own. An admin also governs every token that counts in their
// organization, but only there: what they see and revoke of it is that organization's part.
namespace tfkeep::server {

// Whether the organization's admins see the token.
bool counts_in(const Token& token, const Organization& organization);

// Oldest first. A token that counts in several of the caller's organizations is there once for each.
Result<std::vector<Token>> governed_tokens(const Call& call);
// If the call has an organization, the token as that sees it.
Result<Token> governed_token(const Call& call, std::string_view id);
Result<> revoke_governed_token(const Call& call, std::string_view id);
// Ends the token in `organization`, and altogether if it counts in no other.
Result<> revoke_in_organization(const Call& call, const Token& token, const std::string& organization);

struct NamedToken {
  std::string name;
  std::string description;
  Duration lifetime{};
  // If both are given, the name is granted this role, and the token gets none of the name's other present grants.
  std::string role;
  std::string workspaces;
};
// For a user of the call's organization or, if the call has none, for an operator.
Result<Tokens::Issued> issue_named_token(const Call& call, NamedToken wanted);

}  // namespace tfkeep::server
