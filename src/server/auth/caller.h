#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "json/fields.h"

namespace tfkeep::server {

// What someone may do with a workspace. Each includes those before it.
enum class Role : std::uint8_t { kNone, kOutputs, kRead, kPlan, kWrite, kAdmin };
std::string_view to_string(Role role);
Result<Role> parse_role(std::string_view text);

inline constexpr std::string_view kEveryOrganization = "*";

// A name that grants are made to: user:NAME, group:NAME, ci:RULE, or workspace:NAME for its runs.
struct Membership {
  std::string organization;
  std::string subject;

  bool operator==(const Membership&) const = default;
};
TFKEEP_FIELDS(Membership, organization, subject)

// A grant that a token does not have, though its subject does.
struct Exclusion {
  std::string workspaces;
  std::string grant_id;
};
TFKEEP_FIELDS(Exclusion, workspaces, grant_id)

// Who a token stands for.
struct Identity {
  std::string name;  // For locks, history and the audit log.
  std::vector<Membership> memberships;
  bool is_operator = false;  // Runs the server, and may do anything.
  std::string pool;          // The id of the pool whose agents it is for. They can do nothing else.
  std::string cluster;       // Likewise for the collectors of a Kubernetes cluster.
  std::string job;           // Tells a CI job from others of the same name.
  std::vector<Exclusion> excluded;
  // With exclusions, this stands for its name's membership there. A release that would ignore them then gives it no
  // role.
  std::string member_of;
  std::set<std::string> barred;  // Not stored: the organizations in which the token has expired or been revoked.

  bool is_person_or_ci() const { return pool.empty() && cluster.empty(); }
};
TFKEEP_FIELDS(Identity, name, memberships, is_operator, pool, cluster, job, excluded, member_of)

// The people who answer for what a run does.
struct RunAuthors {
  std::string run;
  std::string started_by;
  std::string approved_by;  // Empty until it applies.
};
TFKEEP_FIELDS(RunAuthors, run, started_by, approved_by)

// Who is behind a request. All but the address are empty for a stranger.
struct Caller {
  Identity identity;
  std::string token_id;
  std::string address;
  RunAuthors authors;  // If a run is calling.
};

inline Caller the_server_itself() { return {.identity = {.name = "server"}}; }

inline constexpr std::size_t kLongestWorkspaceName = 90;
// For organizations, workspaces and rules, whose names go into keys, URLs and patterns as they are.
Result<> check_name(std::string_view what, std::string_view name, std::size_t longest);
Result<> check_workspace_pattern(std::string_view pattern);

}  // namespace tfkeep::server
