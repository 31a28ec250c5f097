#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.h"
#include "json/fields.h"
#include "json/message.h"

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

// What decides who has a role in a workspace. One that is yet to be made has no id.
struct Place {
  std::string name;
  std::string id;
  std::string project;                    // Its id.
  bool shares_with_organization = false;  // The runs of every workspace there may read its outputs.
  bool shares_with_project = false;
};

// A person, a CI job or a run, whose roles come from grants.
struct Member {
  std::vector<Membership> memberships;
  std::string job;  // Tells a CI job from others of the same name.
  std::vector<Exclusion> excluded;
  // With exclusions, this stands for its name's membership there. A release that would ignore them then gives it no
  // role.
  std::string member_of;
  Place workspace;  // Of a run. This is not stored.
};

// Runs the server, and may do anything.
struct Operator {};

// Takes the jobs of one pool, and can do nothing else.
struct PoolAgent {
  std::string pool;  // Its id.
};

// Reports on one Kubernetes cluster, and can do nothing else.
struct ClusterCollector {
  std::string cluster;
};

// Who a token stands for.
struct Identity {
  std::string name;  // For locks, history and the audit log.
  std::variant<Member, Operator, PoolAgent, ClusterCollector> kind;
  std::set<std::string> barred;  // Not stored: the organizations in which the token has expired or been revoked.

  bool is_operator() const { return std::holds_alternative<Operator>(kind); }
  bool is_person_or_ci() const { return std::holds_alternative<Member>(kind) || is_operator(); }
  // Each of these is empty for an identity of another kind.
  const Member& member() const;
  std::string pool() const;
  std::string cluster() const;
  // The names that a grant in `organization` can be made to. A CI job has one for each rule that it matches.
  std::vector<std::string> subjects_in(std::string_view organization) const;
  // Those names, as the subject of a sentence.
  std::string called_in(std::string_view organization) const;
};
void to_json(Message& message, const Identity& identity);
void from_json(const Message& message, Identity& identity);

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
