#include "server/auth/caller.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "net/address.h"

namespace tfkeep::server {
namespace {

constexpr std::array<std::string_view, 6> kRoles = {"none", "outputs", "read", "plan", "write", "admin"};

}  // namespace

std::string_view to_string(Role role) { return kRoles.at(std::to_underlying(role)); }

Result<Role> parse_role(std::string_view text) {
  const auto* const found = std::find(kRoles.begin() + 1, kRoles.end(), to_lower(text));
  if (found != kRoles.end()) return static_cast<Role>(found - kRoles.begin());
  return fail(Code::kInvalid, std::format("\"{}\" is not a role", text), "Use outputs, read, plan, write or admin.");
}

Result<> check_name(std::string_view what, std::string_view name, std::size_t longest) {
  if (name.size() <= longest && net::is_made_of(name, "-_.") && !name.starts_with('.')) return {};
  return fail(
      Code::kInvalid, std::format("\"{}\" cannot be the name of {}", name.substr(0, longest + 1), what),
      std::format("Use at most {} letters, digits, hyphens, underscores and dots, with no dot first.", longest));
}

Result<> check_workspace_pattern(std::string_view pattern) {
  const bool fits_a_name =
      !pattern.starts_with('.') && pattern.size() - std::ranges::count(pattern, '*') <= kLongestWorkspaceName;
  if (pattern.size() <= 256 && net::is_made_of(pattern, "-_.*") && fits_a_name) return {};
  return fail(Code::kInvalid, "that is not a pattern of workspaces", "Write a name, with * for any text: 'prod-*'");
}

const Member& Identity::member() const {
  static const Member kNobody;
  return std::holds_alternative<Member>(kind) ? std::get<Member>(kind) : kNobody;
}

std::string Identity::pool() const {
  return std::holds_alternative<PoolAgent>(kind) ? std::get<PoolAgent>(kind).pool : "";
}

std::string Identity::cluster() const {
  return std::holds_alternative<ClusterCollector>(kind) ? std::get<ClusterCollector>(kind).cluster : "";
}

std::vector<std::string> Identity::subjects_in(std::string_view organization) const {
  if (name.starts_with("user:")) return {name};
  std::vector<std::string> subjects;
  for (const Membership& membership : member().memberships) {
    if (membership.organization == organization) subjects.push_back(membership.subject);
  }
  if (subjects.empty()) subjects.push_back(name.starts_with("ci:") ? "this CI job" : name);
  return subjects;
}

std::string Identity::called_in(std::string_view organization) const {
  const std::vector<std::string> subjects = subjects_in(organization);
  return subjects.size() == 1 ? subjects.front() : std::format("this job of {}", join(subjects, " and "));
}

// The stored form has the members of every kind side by side.
TFKEEP_FIELDS(Member, memberships, job, excluded, member_of)

void to_json(Message& message, const Identity& identity) {
  message = identity.member();
  message.update({{"name", identity.name},
                  {"is_operator", identity.is_operator()},
                  {"pool", identity.pool()},
                  {"cluster", identity.cluster()}});
}

void from_json(const Message& message, Identity& identity) {
  identity = {.name = message.value("name", ""), .kind = message.get<Member>()};
  if (message.value("is_operator", false)) identity.kind = Operator();
  if (const std::string pool = message.value("pool", ""); !pool.empty()) identity.kind = PoolAgent{pool};
  if (const std::string cluster = message.value("cluster", ""); !cluster.empty())
    identity.kind = ClusterCollector{cluster};
}

}  // namespace tfkeep::server
