#include "server/users/token_access.h"

#include <algorithm>

#include "base/input.h"
#include "base/text.h"

namespace tfkeep::server {
namespace {

// Any admin can make a token of any name, so a namesake is oneself only within one organization. CI jobs choose their
// names, so each has only its one token.
bool is_own(const Token& own, const Token& token) {
  if (own.identity.is_operator() || own.id == token.id) return true;
  return is_same_subject(token.identity.name, own.identity.name) && token.organization == own.organization &&
         own.identity.name.starts_with("user:");
}

}  // namespace

Result<std::vector<Organization>> TokenAccess::administered_by(Requester by) {
  std::vector<Organization> all = TRY(organizations_.list());
  std::erase_if(all,
                [&](const Organization& one) { return Rights(by.caller.identity, one).everywhere() != Role::kAdmin; });
  return all;
}

Result<TokenAccess::Governed> TokenAccess::find_governed(Requester by, std::string_view id) {
  if (std::optional<Token> token = TRY(tokens_.find(id))) {
    const Token own = TRY(tokens_.check_id(by.caller.token_id));
    Governed governed{.whole = *std::move(token)};
    governed.is_own = is_own(own, governed.whole);
    for (const Organization& one : TRY(administered_by(by))) {
      const bool is_meant = by.organization.name.empty() || by.organization.name == one.name;
      if (is_meant && counts_in(governed.whole, one)) governed.organizations.push_back(one.name);
    }
    if (governed.is_own || !governed.organizations.empty()) return governed;
  }
  return fail(Code::kDenied, "there is no token with that id that you may revoke", "See: tfkeep admin token list");
}

// Gives the name's other grants.
Result<std::vector<Exclusion>> TokenAccess::grant_for_token(Requester by, const Grant& wanted) {
  const auto is_wanted = [&](const Grant& one) {
    const bool is_same_place = wanted.is_for_project() ? to_lower(one.workspaces) == to_lower(wanted.workspaces)
                                                       : one.workspaces == wanted.workspaces;
    return is_same_subject(one.subject, wanted.subject) && is_same_place &&
           (one.is_maintainer ? "maintain" : one.role) == to_lower(wanted.role);
  };
  Organization organization = by.organization;
  if (std::ranges::none_of(organization.grants, is_wanted)) {
    TRY(organizations_.grant(by.caller, organization.name, wanted));
    organization = TRY(organizations_.find(organization.name)).value_or(organization);
  }
  const Identity name{.name = wanted.subject, .kind = Member{{{organization.name, wanted.subject}}}};
  std::vector<Exclusion> others;
  for (const Grant& one : grants_held_by(name, organization)) {
    if (!is_wanted(one)) others.push_back(one.as_exclusion());
  }
  return others;
}

bool counts_in(const Token& token, const Organization& organization) {
  if (token.identity.is_operator()) return false;
  return token.organization == organization.name || token.terms.contains(organization.name) ||
         std::ranges::contains(token.identity.member().memberships, organization.name, &Membership::organization) ||
         Rights(token.identity, organization).has_any();
}

Result<std::vector<Token>> TokenAccess::list(Requester by) {
  const Token own = TRY(tokens_.check_id(by.caller.token_id));
  const std::vector<Organization> administered = TRY(administered_by(by));
  std::vector<Token> governed;
  for (Token& token : TRY(tokens_.list())) {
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

Result<Token> TokenAccess::get(Requester by, std::string_view id) {
  const Governed governed = TRY(find_governed(by, id));
  return governed.is_own ? governed.whole : governed.whole.seen_from(governed.organizations.front());
}

Result<> TokenAccess::revoke(Requester by, std::string_view id) {
  const Governed governed = TRY(find_governed(by, id));
  if (governed.is_own) return tokens_.revoke(by.caller, governed.whole);
  for (const std::string& organization : governed.organizations) {
    TRY(revoke_in(by, TRY(tokens_.find(id)).value_or(governed.whole), organization));
  }
  return {};
}

Result<> TokenAccess::revoke_in(Requester by, const Token& token, const std::string& organization) {
  for (const Organization& other : TRY(organizations_.list())) {
    if (other.name != organization && counts_in(token, other) && !token.seen_from(other.name).is_revoked) {
      return tokens_.revoke_in(by.caller, token, organization);
    }
  }
  if (token.organization.empty()) TRY(tokens_.revoke_in(by.caller, token, organization));  // So that it stays listed.
  return tokens_.revoke(by.caller, token);
}

Result<Tokens::Issued> TokenAccess::issue(Requester by, NamedToken wanted) {
  TRY(of_input("name", check_subject("user:" + wanted.name)));
  TRY(Tokens::check_request(wanted.description, wanted.lifetime));
  const std::string& organization = by.organization.name;
  if (wanted.role.empty() != wanted.workspaces.empty()) {
    return fail_input("workspaces", "a role and its workspaces go together", "For every workspace, write *.");
  }
  if (organization.empty() && !wanted.role.empty())
    return fail(Code::kInvalid, "an operator's token has every role already");

  Token token{.identity = {.name = (organization.empty() ? "operator:" : "user:") + wanted.name},
              .organization = organization,
              .description = std::move(wanted.description)};
  Member member;
  if (!wanted.role.empty()) {
    member.excluded = TRY(grant_for_token(by, {token.identity.name, wanted.role, wanted.workspaces}));
  }
  if (member.excluded.empty()) member.memberships = {{organization, token.identity.name}};
  if (!member.excluded.empty()) member.member_of = organization;
  token.identity.kind = member;
  if (organization.empty()) token.identity.kind = Operator();
  return tokens_.issue(by.caller, std::move(token), wanted.lifetime);
}

}  // namespace tfkeep::server
