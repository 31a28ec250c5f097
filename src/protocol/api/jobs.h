#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "json/fields.h"
#include "protocol/api/workload_identity.h"
#include "secrets/masker.h"

// What a server and its agents tell each other. An agent polls for an Offer, claims it and gets a Job; from then on it
// uses the job's own token. Every call may be repeated.
//
// Agents and servers are upgraded apart. So a message only ever gains members, a reader passes over those that it does
// not know, and a member that is missing must mean what it did before it existed.
namespace tfkeep::api {

inline constexpr std::string_view kPlan = "plan";
inline constexpr std::string_view kApply = "apply";

inline constexpr std::string_view kModuleRegistry = "/api/registry/v1/modules/";

inline constexpr std::size_t kMaxLogChunk = std::size_t{30} << 10;
inline constexpr std::size_t kMaxLog = std::size_t{64} << 20;  // Of one job.
inline constexpr std::size_t kMaxFile = std::size_t{1} << 30;

// The files of a job. A plan gets kConfiguration and gives all the others. An apply gets kFolder and kPlan.
namespace file {
inline constexpr std::string_view kConfiguration = "configuration";
inline constexpr std::string_view kFolder = "folder";  // As the plan left it, with its modules and what it generated.
inline constexpr std::string_view kPlan = "plan";
inline constexpr std::string_view kPlanJson = "plan-json";
inline constexpr std::string_view kPlanToRender = "plan-to-render";  // What `show` draws a saved plan from.
inline constexpr std::string_view kReview = "review";
}  // namespace file

struct AgentStatus {
  std::string name;
  std::vector<std::string> accepts;  // kPlan, kApply.
  std::string run;                   // Empty while idle.
  std::int64_t within_seconds = 60;  // It will be heard from again by then.
};
TFKEEP_FIELDS(AgentStatus, name, accepts, run, within_seconds)

struct Offer {
  std::string run;
  std::string phase;
};
TFKEEP_FIELDS(Offer, run, phase)

struct Claim {
  Offer offer;
  std::string attempt;  // Random, so that a claim whose answer was lost can be told from a rival's.
  std::string agent;
  std::vector<std::string> abilities;  // What it can do that an agent of the first release would silently leave undone.
};
TFKEEP_FIELDS(Claim, offer, attempt, agent, abilities)

struct Variable {
  std::string key;
  std::string value;
  bool hcl = false;
  bool sensitive = false;

  void add_to(secrets::Masker& masker) const {
    if (sensitive) masker.add_variable(value, hcl);
  }
};
TFKEEP_FIELDS(Variable, key, value, hcl, sensitive)

// What the user asked for.
struct Request {
  bool is_destroy = false;
  bool refresh = true;
  bool refresh_only = false;
  std::vector<std::string> targets;
  std::vector<std::string> replacements;
  std::vector<Variable> variables;  // These win over the workspace's.
  std::string engine;               // The client's own.
  std::string host;                 // The server, as the client knows it.
  std::string version;              // Of the engine, in place of the workspace's.

  // For a later run of the same configuration, which covers all of it.
  Request to_repeat() const { return {.variables = variables, .engine = engine, .host = host}; }
};
TFKEEP_FIELDS(Request, is_destroy, refresh, refresh_only, targets, replacements, variables, engine, host, version)

struct Job {
  Offer offer;
  std::string token;         // For the agent's calls about this job.
  std::string engine_token;  // For the engine. It can only read, and only what the workspace has been granted.
  std::string recipient;     // To encrypt a state to while the server is away.
  std::int64_t heartbeat_milliseconds = 0;
  std::string organization;
  std::string workspace;
  std::string working_directory;
  std::string engine;
  std::string version;
  bool is_saved = false;  // `plan -out`.
  bool may_be_applied = false;
  Request request;
  std::vector<Variable> variables;
  std::vector<Variable> environment;
  std::vector<Variable> former_secrets;  // Only to be masked.
  std::vector<std::string> changed_since_plan;
  std::string project;
  std::vector<std::string> notes;  // For the top of the log.
  std::vector<WorkloadIdentity> identities;
};
TFKEEP_FIELDS(Job, offer, token, engine_token, recipient, heartbeat_milliseconds, organization, workspace,
              working_directory, engine, version, is_saved, may_be_applied, request, variables, environment,
              former_secrets, changed_since_plan, project, notes, identities)

// In place of the changes since a plan, if a server of an earlier release began it.
inline constexpr std::string_view kInputsUnknown = "its inputs were not recorded";
// Two sentences for whoever approves a run, or watches its apply.
inline std::string about_changes(const std::vector<std::string>& changes) {
  if (std::ranges::contains(changes, kInputsUnknown)) {
    return "An earlier release made this plan, and did not record its inputs. The apply uses the present ones.";
  }
  return "Since this plan began, " + join(changes, "; ") + ". The apply uses what the plan had.";
}

// The answer to a heartbeat.
struct Instruction {
  bool interrupt = false;
};
TFKEEP_FIELDS(Instruction, interrupt)

enum class Ending : std::uint8_t {
  kFailed,
  kSucceeded,
  kAbandoned,  // The agent could not see it through. A plan is for another to make; an apply may have unsaved state.
};
NLOHMANN_JSON_SERIALIZE_ENUM(Ending, {{Ending::kFailed, "failed"},
                                      {Ending::kSucceeded, "succeeded"},
                                      {Ending::kAbandoned, "abandoned"}})

// What a plan came to.
struct Planned {
  bool has_changes = false;
  std::string verdict;
  std::size_t add = 0;
  std::size_t change = 0;
  std::size_t destroy = 0;
  std::string engine;  // With the exact version, which the apply needs too.
  std::string version;
};
TFKEEP_FIELDS(Planned, has_changes, verdict, add, change, destroy, engine, version)

struct Outcome {
  Ending ending = Ending::kFailed;
  Planned planned;
};
TFKEEP_FIELDS(Outcome, ending, planned)

}  // namespace tfkeep::api
