#pragma once

#include <algorithm>
#include <map>
#include <ranges>
#include <string>
#include <vector>

#include "server/auth/audit.h"

namespace tfkeep::server {

struct Grant {
  std::string subject;
  std::string role;
  std::string workspaces;  // A pattern.
  std::string id;          // New each time it is granted. Empty if an earlier release has written it.
};
TFKEEP_FIELDS(Grant, subject, role, workspaces, id)

// Makes the bearer of a matching OIDC token the subject ci:NAME.
struct CiRule {
  std::string name;
  std::string issuer;
  std::string audience;
  std::map<std::string, std::string> claims;  // Patterns, all of which must match.
  std::int64_t lifetime_seconds = std::int64_t{3} * 3600;
};
TFKEEP_FIELDS(CiRule, name, issuer, audience, claims, lifetime_seconds)

struct Organization {
  std::string name;
  std::vector<Grant> grants;
  std::vector<CiRule> ci_rules;
  std::vector<std::string> removed;  // Users whose groups give them no role here.

  bool has_removed(std::string_view user) const;
};
TFKEEP_FIELDS(Organization, name, grants, ci_rules, removed)

// An email address is the same in any letter case.
bool is_same_subject(std::string_view one, std::string_view other);

bool holds(const Identity& identity, const Organization& organization, const Grant& grant);

// What one identity may do in one organization. With no grant, that is nothing.
class Rights {
 public:
  Rights() = default;
  Rights(const Identity& identity, const Organization& organization);

  bool has_any() const { return !grants_.empty(); }
  Role in(std::string_view workspace) const;
  // The role that holds for every workspace. An admin of them all administers the organization.
  Role everywhere() const { return everywhere_; }
  // The highest that it has for any name.
  Role anywhere() const { return grants_.empty() ? Role::kNone : std::ranges::max(grants_ | std::views::values); }

 private:
  std::vector<std::pair<std::string, Role>> grants_;
  Role everywhere_ = Role::kNone;
};

// Checks no permission: a route says who may call it.
class Organizations {
 public:
  Organizations(Documents& documents, Audit& audit) : documents_(documents), audit_(audit) {}

  Result<std::optional<Organization>> find(std::string_view name);
  Result<std::vector<Organization>> list();
  // Those in which `identity` has a role.
  Result<std::vector<Organization>> open_to(const Identity& identity);
  Result<Organization> create(const Caller& caller, const std::string& name);

  // Replaces any grant with the same subject and pattern.
  Result<> grant(const Caller& caller, const std::string& organization, Grant grant);
  Result<> revoke(const Caller& caller, const std::string& organization, const Grant& grant);

  // Those of a workspace's runs. With `only_earlier`, just those that an earlier release has left.
  Result<> revoke_of_workspace(const Caller& caller, const std::string& organization, const std::string& workspace,
                               bool only_earlier);

  // Takes away the user's own grants, and keeps those of their groups from counting until they are readmitted.
  Result<> remove_user(const Caller& caller, const std::string& organization, const std::string& user);
  Result<> readmit_user(const Caller& caller, const std::string& organization, const std::string& user);

  Result<> set_ci_rule(const Caller& caller, const std::string& organization, const CiRule& rule);
  // Its grants go with it, so the tokens that it has let in can do nothing more.
  Result<> remove_ci_rule(const Caller& caller, const std::string& organization, const std::string& name);

 private:
  Result<> change(const Caller& caller, AuditEvent event, const std::function<Result<>(Organization&)>& edit);

  Documents& documents_;
  Audit& audit_;
};

Result<> check_subject(std::string_view subject);

}  // namespace tfkeep::server
