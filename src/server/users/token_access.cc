#include "server/users/token_access.h"

#include <algorithm>

namespace tfkeep::server {
namespace {

// Any admin can make a token of any name, so a namesake is oneself only within one organization. CI jobs choose their
// names, so each has only its one token.
bool is_own(const Token& own, const Token& token) {
  if (own.identity.is_operator || own.id == token.id) return true;
  return is_same_subject(token.identity.name, own.identity.name) && token.organization == own.organization &&
         own.identity.name.starts_with("user:");
}

Result<std::vector<Organization>> administered_by(const Call& call) {
  std::vector<Organization> all = TRY(call.services.organizations.list());
  std::erase_if(
      all, [&](const Organization& one) { return Rights(call.caller.identity, one).everywhere() != Role::kAdmin; });
  return all;
}

// A token, and the organizations in which the caller governs it.
struct Governed {
  Token whole;
  bool is_own = false;
  std::vector<std::string> organizations;
};

Result<Governed> find_governed(const Call& call, std::string_view id) {
  if (std::optional<Token> token = TRY(call.services.tokens.find(id))) {
    const Token own = TRY(call.services.tokens.check_id(call.caller.token_id));
    Governed governed{.whole = *std::move(token)};
    governed.is_own = is_own(own, governed.whole);
    for (const Organization& one : TRY(administered_by(call))) {
      const bool is_meant = call.organization.name.empty() || call.organization.name == one.name;
      if (is_meant && counts_in(governed.whole, one)) governed.organizations.push_back(one.name);
    }
    if (governed.is_own || !governed.organizations.empty()) return governed;
  }
  return fail(Code::kDenied, "there is no token with that id that you may revoke", "See: tfkeep admin token list");
}

// Gives the name's other grants.
Result<std::vector<Exclusion>> grant_for_token(const Call& call, const Grant& wanted) {
  const auto is_wanted = [&](const Grant& one) {
    return is_same_subject(one.subject, wanted.subject) && one.workspaces == wanted.workspaces &&
           one.role == to_lower(wanted.role);
  };
  if (std::ranges::none_of(call.organization.grants, is_wanted)) {
    TRY(call.services.organizations.grant(call.caller, call.organization.name, wanted));
  }
  std::vector<Exclusion> others;
  for (const Grant& one : call.organization.grants) {
    if (is_same_subject(one.subject, wanted.subject) && one.workspaces != wanted.workspaces)
      others.push_back({one.workspaces, one.id});
  }
  return others;
}

}  // namespace

bool counts_in(const Token& token, const Organization& organization) {
  if (token.identity.is_operator) return false;
  return token.organization == organization.name || token.terms.contains(organization.name) ||
         std::ranges::contains(token.identity.memberships, organization.name, &Membership::organization) ||
         Rights(token.identity, organization).has_any();
}

Result<std::vector<Token>> governed_tokens(const Call& call) {
  const Token own = TRY(call.services.tokens.check_id(call.caller.token_id));
  const std::vector<Organization> administered = TRY(administered_by(call));
  std::vector<Token> governed;
  for (Token& token : TRY(call.services.tokens.list())) {
    if (is_own(own, token)) {
      governed.push_back(std::move(token));
      continue;
    }
    for (const Organization& one : administered) {
      if (counts_in(token, one)) governed.push_back(token.seen_from(one.name));
    }
  }
  std::ranges::stable_sort(governed, {}, &Token::created);
  return governed;
}

Result<Token> governed_token(const Call& call, std::string_view id) {
  const Governed governed = TRY(find_governed(call, id));
  return governed.is_own ? governed.whole : governed.whole.seen_from(governed.organizations.front());
}

Result<> revoke_governed_token(const Call& call, std::string_view id) {
  const Governed governed = TRY(find_governed(call, id));
  if (governed.is_own) return call.services.tokens.revoke(call.caller, governed.whole);
  for (const std::string& organization : governed.organizations) {
    TRY(revoke_in_organization(call, TRY(call.services.tokens.find(id)).value_or(governed.whole), organization));
  }
  return {};
}

Result<> revoke_in_organization(const Call& call, const Token& token, const std::string& organization) {
  Tokens& tokens = call.services.tokens;
  for (const Organization& other : TRY(call.services.organizations.list())) {
    if (other.name != organization && counts_in(token, other) && !token.seen_from(other.name).is_revoked) {
      return tokens.revoke_in(call.caller, token, organization);
    }
  }
  if (token.organization.empty()) TRY(tokens.revoke_in(call.caller, token, organization));  // So that it stays listed.
  return tokens.revoke(call.caller, token);
}

Result<Tokens::Issued> issue_named_token(const Call& call, NamedToken wanted) {
  TRY(check_subject("user:" + wanted.name));
  TRY(Tokens::check_request(wanted.description, wanted.lifetime));
  const std::string& organization = call.organization.name;
  if (wanted.role.empty() != wanted.workspaces.empty()) {
    return fail(Code::kInvalid, "a role and its workspaces go together", "For every workspace, write *.");
  }
  if (organization.empty() && !wanted.role.empty())
    return fail(Code::kInvalid, "an operator's token has every role already");

  Token token{.identity = {.name = (organization.empty() ? "operator:" : "user:") + wanted.name},
              .organization = organization,
              .description = std::move(wanted.description)};
  token.identity.is_operator = organization.empty();
  if (!wanted.role.empty()) {
    token.identity.excluded = TRY(grant_for_token(call, {token.identity.name, wanted.role, wanted.workspaces}));
  }
  if (!token.identity.excluded.empty()) {
    token.identity.member_of = organization;
  } else if (!organization.empty()) {
    token.identity.memberships = {{organization, token.identity.name}};
  }
  return call.services.tokens.issue(call.caller, std::move(token), wanted.lifetime);
}

}  // namespace tfkeep::server
