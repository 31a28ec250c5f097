#include "server/auth/organizations.h"

#include <algorithm>

#include "base/input.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "net/http.h"

namespace tfkeep::server {
namespace {

constexpr std::string_view kOrganizations = "organizations/";
constexpr std::size_t kLongestName = 40;
constexpr std::size_t kLongestText = 256;

std::string organization_key(std::string_view name) { return std::format("{}{}", kOrganizations, name); }

auto same_place_as(const Grant& grant) {
  return [&](const Grant& other) {
    return is_same_subject(other.subject, grant.subject) && other.workspaces == grant.workspaces;
  };
}

// A subject is one name, and never a pattern or a list.
Result<> check_can_match(std::string_view subject) {
  const auto [kind, name] = std::pair(subject.substr(0, subject.find(':')), subject.substr(subject.find(':') + 1));
  const bool is_list = name.contains(kind == "group" ? ",group:" : ",");
  if (name.contains('*') || is_list || trim(name) != name) {
    return fail(Code::kInvalid, std::format("\"{}\" would match nobody, because a subject is one exact name", subject),
                "Add a grant for each name. For many people, grant the role to their group.");
  }
  return kind == "workspace" ? check_name("a workspace", name, kLongestWorkspaceName) : Result<>{};
}

bool is_excluded(const Identity& identity, const Grant& grant) {
  return std::ranges::any_of(identity.member().excluded, [&](const Exclusion& one) {
    return one.workspaces == grant.workspaces && (grant.id.empty() || one.grant_id == grant.id);
  });
}

Result<> check_rule(const CiRule& rule, const Identity& author) {
  TRY(check_name("a rule", rule.name, kLongestName));
  const bool is_local = net::is_loopback(net::host_and_port(rule.issuer).host);
  if (is_local && !author.is_operator())
    return fail(Code::kDenied, "only an operator may name an issuer on the server's host",
                "Ask an operator to add the rule.");
  if (!rule.issuer.starts_with("https://") && !(is_local && rule.issuer.starts_with("http://"))) {
    return fail(Code::kInvalid, "the issuer must be an https:// URL", "Copy the `iss` claim of one of its tokens.");
  }
  if (rule.audience.empty()) return fail(Code::kInvalid, "a rule needs an audience", "Use this server's URL.");
  for (const auto& [claim, pattern] : rule.claims) {
    if (!claim.empty() && !pattern.empty() && trim(claim) == claim) continue;
    return fail(Code::kInvalid, std::format("no token could match the claim \"{}={}\"", claim, pattern),
                "Write NAME=PATTERN.");
  }
  const auto narrows = [](const auto& claim) {
    return claim.first != "iss" && claim.first != "aud" && claim.second.find_first_not_of('*') != std::string::npos;
  };
  if (std::ranges::none_of(rule.claims, narrows)) {
    return fail(Code::kInvalid, "with no claim to match, every customer of the issuer could sign in",
                "Add one, such as repository=OWNER/NAME.");
  }
  if (rule.lifetime_seconds >= 1 && rule.lifetime_seconds <= std::int64_t{24} * 3600) return {};
  return fail(Code::kInvalid, "a CI job's lifetime is at most 24 hours");
}

}  // namespace

Result<> check_subject(std::string_view subject) {
  const bool has_kind = subject.starts_with("user:") || subject.starts_with("group:") || subject.starts_with("ci:") ||
                        subject.starts_with("workspace:");
  if (has_kind && !subject.ends_with(':') && subject.size() <= kLongestText && printable(subject) == subject &&
      trim(subject) == subject) {
    return {};
  }
  return fail(Code::kInvalid, std::format("\"{}\" is not a subject", subject.substr(0, kLongestText)),
              "Write user:NAME, group:NAME, ci:RULE or workspace:NAME.");
}

bool is_same_subject(std::string_view one, std::string_view other) {
  return one == other || (one.starts_with("user:") && one.contains('@') && to_lower(one) == to_lower(other));
}

bool Organization::has_removed(std::string_view user) const {
  return std::ranges::any_of(removed, [&](const std::string& one) { return is_same_subject(one, user); });
}

bool holds(const Identity& identity, const Organization& organization, const Grant& grant) {
  const bool is_member = std::ranges::any_of(identity.member().memberships, [&](const Membership& membership) {
    return is_same_subject(membership.subject, grant.subject) &&
           (membership.organization == organization.name || membership.organization == kEveryOrganization);
  });
  const bool is_named =
      identity.member().member_of == organization.name && is_same_subject(identity.name, grant.subject);
  return (is_member || is_named) && !identity.barred.contains(organization.name) && !is_excluded(identity, grant) &&
         !(grant.subject.starts_with("group:") && organization.has_removed(identity.name));
}

Rights::Rights(const Identity& identity, const Organization& organization) {
  if (identity.is_operator()) grants_.emplace_back("*", Role::kAdmin);
  for (const Grant& grant : organization.grants) {
    if (!holds(identity, organization, grant)) continue;
    grants_.emplace_back(grant.workspaces, parse_role(grant.role).value_or(Role::kNone));
  }
  for (const auto& [pattern, role] : grants_) {
    if (pattern == "*") everywhere_ = std::max(everywhere_, role);
  }
}

Role Rights::in(std::string_view workspace) const {
  Role best = everywhere_;
  for (const auto& [pattern, role] : grants_) {
    if (role > best && matches(pattern, workspace)) best = role;
  }
  return best;
}

Result<std::optional<Organization>> Organizations::find(std::string_view name) {
  if (!check_name("an organization", name, kLongestName)) return std::nullopt;
  return documents_.get_as<Organization>(organization_key(name));
}

Result<std::vector<Organization>> Organizations::list() { return documents_.list_as<Organization>(kOrganizations); }

Result<std::vector<Organization>> Organizations::open_to(const Identity& identity) {
  std::vector<Organization> all = TRY(list());
  std::erase_if(all, [&](const Organization& one) { return !Rights(identity, one).has_any(); });
  return all;
}

Result<Organization> Organizations::create(const Caller& caller, const std::string& name) {
  TRY(check_name("an organization", name, kLongestName));
  TRY(documents_.update(organization_key(name), [&](Message& stored) -> Result<> {
    if (!stored.is_null())
      return fail(Code::kConflict, std::format("there is an organization {} already", name), "Choose another name.");
    stored = Organization{.name = name};
    return {};
  }));
  audit_.record(caller, {"organization.create", name});
  return Organization{.name = name};
}

Result<> Organizations::change(const Caller& caller, AuditEvent event,
                               const std::function<Result<>(Organization&)>& edit) {
  TRY(documents_.update_as<Organization>(organization_key(event.organization),
                                         [&](std::optional<Organization>& stored) { return edit(stored.value()); }));
  audit_.record(caller, std::move(event));
  return {};
}

Result<> Organizations::grant(const Caller& caller, const std::string& organization, Grant grant) {
  TRY(of_input("subject", check_subject(grant.subject)));
  TRY(of_input("subject", check_can_match(grant.subject)));
  grant.id = crypto::random_hex(8);
  grant.role = to_string(TRY(parse_role(grant.role)));
  if (grant.subject.starts_with("workspace:") && TRY(parse_role(grant.role)) > Role::kRead) {
    return fail_input("role", "a workspace's runs may only read other workspaces", "Grant outputs or read.");
  }
  TRY(of_input("workspaces", check_workspace_pattern(grant.workspaces)));
  return change(caller, {"grant.add", organization, "", grant}, [&](Organization& stored) -> Result<> {
    if (grant.subject.starts_with("ci:") &&
        !std::ranges::contains(stored.ci_rules, grant.subject.substr(3), &CiRule::name)) {
      return fail_input("subject", std::format("there is no rule for {}", grant.subject),
                        "See: tfkeep admin ci add --help");
    }
    std::erase_if(stored.grants, same_place_as(grant));
    stored.grants.push_back(grant);
    return {};
  });
}

Result<> Organizations::revoke(const Caller& caller, const std::string& organization, const Grant& grant) {
  return change(caller, {"grant.remove", organization, "", grant}, [&](Organization& stored) -> Result<> {
    if (std::erase_if(stored.grants, same_place_as(grant)) > 0) return {};
    return fail(Code::kNotFound, "there is no such grant", "See: tfkeep admin grant list");
  });
}

Result<> Organizations::revoke_of_workspace(const Caller& caller, const std::string& organization,
                                            const std::string& workspace, bool only_earlier) {
  for (const Grant& grant : TRY(find(organization)).value_or(Organization()).grants) {
    if (grant.subject != "workspace:" + workspace || (only_earlier && !grant.id.empty())) continue;
    const Result<> revoked = revoke(caller, organization, grant);
    if (!failed_with(revoked, Code::kNotFound)) TRY(revoked);
  }
  return {};
}

Result<> Organizations::remove_user(const Caller& caller, const std::string& organization, const std::string& user) {
  return change(caller, {"user.remove", organization, "", {{"name", user}}}, [&](Organization& stored) -> Result<> {
    std::erase_if(stored.grants, [&](const Grant& grant) { return is_same_subject(grant.subject, user); });
    if (!stored.has_removed(user)) stored.removed.push_back(user);
    return {};
  });
}

Result<> Organizations::readmit_user(const Caller& caller, const std::string& organization, const std::string& user) {
  return change(caller, {"user.readmit", organization, "", {{"name", user}}}, [&](Organization& stored) -> Result<> {
    if (std::erase_if(stored.removed, [&](const std::string& one) { return is_same_subject(one, user); }) > 0)
      return {};
    return fail(Code::kNotFound, std::format("{} has not been removed", user), "See: tfkeep admin user list");
  });
}

Result<> Organizations::set_ci_rule(const Caller& caller, const std::string& organization, const CiRule& rule) {
  TRY(check_rule(rule, caller.identity));
  return change(caller, {"ci.add", organization, "", rule}, [&](Organization& stored) -> Result<> {
    std::erase_if(stored.ci_rules, [&](const CiRule& other) { return other.name == rule.name; });
    stored.ci_rules.push_back(rule);
    return {};
  });
}

Result<> Organizations::remove_ci_rule(const Caller& caller, const std::string& organization, const std::string& name) {
  return change(caller, {"ci.remove", organization, "", {{"name", name}}}, [&](Organization& stored) -> Result<> {
    std::erase_if(stored.grants, [&](const Grant& grant) { return grant.subject == "ci:" + name; });
    if (std::erase_if(stored.ci_rules, [&](const CiRule& rule) { return rule.name == name; }) > 0) return {};
    return fail(Code::kNotFound, "there is no such rule", "See: tfkeep admin ci list");
  });
}

}  // namespace tfkeep::server
